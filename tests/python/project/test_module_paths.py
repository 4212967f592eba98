"""The inner modules and the settings that programs written for torchvision use."""

import importlib

import pytest
import torchvision
from support import run_python

import pyflame_vision

PATHS = ("ops.boxes", "datasets.vision", "transforms.transforms", "io.image")


@pytest.mark.parametrize("path", PATHS)
def test_a_module_has_what_torchvisions_defines(path):
    ours, theirs = (
        importlib.import_module(f"{p}.{path}") for p in ("pyflame_vision", "torchvision")
    )
    package = importlib.import_module(ours.__package__)
    defined = {
        name
        for name, value in vars(theirs).items()
        if name[0] != "_" and getattr(value, "__module__", None) == theirs.__name__
    }
    assert defined - set(ours.__all__) <= {"decode_avif", "decode_heic", "RandomTransforms", "T_co"}
    for name in set(ours.__all__) - {"StandardTransform"}:
        assert getattr(ours, name) is getattr(package, name)


def test_they_are_attributes_of_their_packages():
    code = "import pyflame_vision as v\n" + "\n".join(f"print(v.{p}.__name__)" for p in PATHS)
    assert run_python(code).split() == [f"pyflame_vision.{path}" for path in PATHS]


def test_the_image_backend():
    pyflame_vision.set_image_backend("PIL")
    with pytest.raises(pyflame_vision.ValidationError, match="'accimage' is not supported"):
        pyflame_vision.set_image_backend("accimage")
    assert pyflame_vision.get_image_backend() == torchvision.get_image_backend()
