"""PyFlame's tensors, with a stand-in, and with the real framework where PYFLAME_DIR names it."""

import importlib
import os
import random
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from support import APIS, run_python
from transform_table import CLASSES, FUNCTIONS

import pyflame_vision
from pyflame_vision import F, Tensor, ValidationError, io, lazy, ops, pipe, tv_tensors
from pyflame_vision._frameworks import pyflame as _pyflame
from pyflame_vision.transforms import v2

STAND_IN = Path(__file__).parents[1] / "stand_ins"
REAL = os.environ.get("PYFLAME_DIR")
CASES = CLASSES | FUNCTIONS


def forget_pyflame():
    _pyflame.search.cache_clear()
    names = [name for name in sys.modules if name.partition(".")[0] == "pyflame"]
    return {name: sys.modules.pop(name) for name in names}


@pytest.fixture
def unsearched(monkeypatch):
    monkeypatch.delenv("PYFLAME_DIR", raising=False)
    monkeypatch.delenv("PYFLAME_VISION_STANDALONE", raising=False)
    imported = forget_pyflame()
    yield
    forget_pyflame()
    sys.modules.update(imported)


@pytest.fixture(scope="module", params=["stand-in", "real"])
def pyflame(request):
    if request.param == "real" and not REAL:
        pytest.skip("PYFLAME_DIR does not name a built PyFlame")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYFLAME_DIR", REAL if request.param == "real" else str(STAND_IN))
        forget_pyflame()
        assert pyflame_vision.HAS_PYFLAME, _pyflame.search().detail
    yield sys.modules["pyflame"]
    forget_pyflame()


def floats(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def assert_as_for_our_tensors(pyflame, call, values):
    given = pyflame.from_numpy(values)
    results = []
    for image in (given, Tensor(values.copy())):
        random.seed(3)
        torch.manual_seed(3)
        result = call(image)
        results.append(result if isinstance(result, tuple) else (result,))
    for got, want in zip(*results, strict=True):
        assert type(got) is pyflame.Tensor
        np.testing.assert_array_equal(got.numpy(), want.numpy(), strict=True)
    np.testing.assert_array_equal(given.numpy(), values)


@pytest.mark.parametrize("api", APIS)
def test_every_transform_of_floats(pyflame, api):
    usable = [
        case
        for case in CASES.values()
        if api in case.apis and not {"float", f"{api} float"} & set(case.without)
    ]
    assert len(usable) > 60
    for case in usable:
        assert_as_for_our_tensors(pyflame, case.make(APIS[api][0]), floats(3, 45, 50))


def with_python_step(batch):
    return v2.Compose([v2.RandomCrop(5), v2.Lambda(lambda x: x)])(batch, per_sample=True)


CALLS = {
    "in place": lambda x: v2.Normalize([0.5], [2], inplace=True)(x),
    "erasing in place": lambda x: APIS["v1"][0].RandomErasing(1, inplace=True)(x),
    "nested": lambda x: v2.Resize(4)({"image": x, "name": "cat"})["image"],
    "per sample": lambda x: v2.RandomCrop(5)(x, per_sample=True),
    "per sample, in Python": with_python_step,
    "mixing": lambda x: v2.MixUp()(x, Tensor(floats(2, 4)))[0],
    "lazy": lambda x: v2.Resize(4)(lazy(x)).eval(),
    "pipe": lambda x: pipe(x, layout="CHW").resize((4, 5)).mul(2).run(),
    "patches": lambda x: ops.im2patch(x, 4),
    "grid": lambda x: pyflame_vision.utils.make_grid(x),
}


@pytest.mark.parametrize("name", CALLS)
def test_other_ways_in(pyflame, name):
    assert_as_for_our_tensors(pyflame, CALLS[name], floats(2, 3, 8, 12))


def test_labels_are_mixed(pyflame):
    images, labels = pyflame.from_numpy(floats(2, 3, 8, 8)), pyflame.from_numpy(np.float32([0, 2]))
    mix = v2.MixUp(num_classes=3)
    mixed, lam = mix(images, labels)[1].numpy(), mix.last_lam
    np.testing.assert_allclose(mixed, [[lam, 0, 1 - lam], [1 - lam, 0, lam]], atol=1e-6)


def test_a_pipes_result_is_not_misread(pyflame):
    assert_as_for_our_tensors(pyflame, lambda x: F.resize(x, (4, 5)), floats(8, 12, 3))
    with pytest.raises(ValidationError, match="channels last"):
        v2.Resize(2)(F.resize(pyflame.from_numpy(floats(8, 12, 3)), (4, 5)))


def test_what_it_cannot_hold_comes_in_the_usual_type(pyflame):
    values = floats(3, 8, 8)
    given, to_levels = pyflame.from_numpy(values), v2.ToDtype(torch.uint8, scale=True)
    want = to_levels(torch.from_numpy(values))
    assert torch.equal(to_levels(given), want)
    assert torch.equal(tv_tensors.Image(given), torch.from_numpy(values))
    typed = v2.ToImage()(given)
    assert isinstance(typed, tv_tensors.Image)
    np.testing.assert_array_equal(typed.numpy(), values)
    assert io.decode_image(io.encode_image(given)).shape == (3, 8, 8)


def test_dtypes_that_it_exports_wrongly_are_refused(pyflame):
    with pytest.raises(TypeError, match="must be float32, got int8"):
        v2.Resize(4)(pyflame.Tensor.zeros([3, 8, 8], pyflame.DType.int8))


@pytest.mark.usefixtures("unsearched")
class TestSearch:
    def test_it_waits_for_the_question(self, monkeypatch):
        monkeypatch.setenv("PYFLAME_DIR", str(STAND_IN))
        code = """
            import sys
            from pyflame_vision import *
            import pyflame_vision.transforms as T
            T.Resize(2)(Tensor.empty((1, 4, 4), "uint8"))
            print("pyflame" in sys.modules)
            from pyflame_vision import HAS_PYFLAME
            import pyflame
            print(HAS_PYFLAME)
        """
        assert run_python(code).split() == ["False", "True"]

    def test_an_install_on_the_path(self, monkeypatch):
        monkeypatch.syspath_prepend(STAND_IN)
        assert pyflame_vision.HAS_PYFLAME is True

    def test_a_checkouts_built_package_is_preferred(self, monkeypatch, tmp_path):
        shutil.copytree(STAND_IN, tmp_path / "python", ignore=shutil.ignore_patterns("_pyflame*"))
        monkeypatch.setenv("PYFLAME_DIR", str(tmp_path))
        assert "has no tensors" in _pyflame.search().detail
        forget_pyflame()
        shutil.copytree(STAND_IN, tmp_path / "build" / "python")
        importlib.invalidate_caches()
        path = list(sys.path)
        assert _pyflame.search() == (True, str(tmp_path / "build" / "python" / "pyflame"))
        assert sys.path == path

    @pytest.mark.parametrize(
        ("file", "text", "cause"),
        [
            ("__init__.py", "def profile(): ...", "has no tensors"),
            ("__init__.py", "raise SystemError('no device')", "no device"),
            ("_pyflame_cpp.py", "raise ImportError", "has no tensors"),
        ],
    )
    def test_what_does_not_work_does_not_count(self, monkeypatch, tmp_path, file, text, cause):
        shutil.copytree(STAND_IN, tmp_path, dirs_exist_ok=True)
        (tmp_path / "pyflame" / file).write_text(text)
        monkeypatch.syspath_prepend(tmp_path)
        assert pyflame_vision.HAS_PYFLAME is False
        assert cause in _pyflame.search().detail

    @pytest.mark.parametrize(("value", "found"), [("1", False), ("ON", False), ("0", True)])
    def test_standalone(self, monkeypatch, value, found):
        monkeypatch.setenv("PYFLAME_DIR", str(STAND_IN))
        monkeypatch.setenv("PYFLAME_VISION_STANDALONE", value)
        assert pyflame_vision.HAS_PYFLAME is found
        assert ("pyflame" in sys.modules) is found
