"""The public names stay, explain themselves, and have types."""

import inspect

import pytest
from public_api import SNAPSHOT, broken_promises, members_of, public_values
from support import run_program

from pyflame_vision import ops
from pyflame_vision.transforms import v2
from pyflame_vision.transforms._engine.last_draw import LastDraw


def test_nothing_in_the_snapshot_has_gone_or_changed():
    """Additions pass. To record them, run tests/python/support/public_api.py."""
    assert broken_promises(SNAPSHOT.read_text()) == []


@pytest.mark.parametrize(
    ("nms", "breaks"),
    [
        (lambda boxes, scores, iou_threshold, most=None, *, soft=False: 0, False),
        (lambda boxes, scores, iou_threshold, most: 0, True),
        (lambda boxes, scores, threshold: 0, True),
        (lambda scores, boxes, iou_threshold: 0, True),
        (lambda boxes, scores, *, iou_threshold: 0, True),
    ],
)
def test_the_snapshot_sees_a_changed_signature(monkeypatch, nms, breaks):
    monkeypatch.setattr(ops, "nms", nms)
    want = ["ops.nms(boxes, scores, iou_threshold)"] * breaks
    assert broken_promises(SNAPSHOT.read_text()) == want


def test_the_snapshot_sees_a_removal(monkeypatch):
    monkeypatch.delattr(v2.RandomCrop, "last_crop")
    assert broken_promises(SNAPSHOT.read_text()) == ["transforms.v2.RandomCrop has last_crop"]


def explains_itself(value):
    """An inherited text does not count, nor the signature that a dataclass gets for one."""
    text = vars(value).get("__doc__") if isinstance(value, type) else value.__doc__
    return bool(text) and not text.startswith(f"{getattr(value, '__name__', '')}(")


def test_help_explains_every_public_name():
    values = public_values()
    for path, cls in list(values.items()):
        if isinstance(cls, type):
            values |= {f"{path}.{name}": member for name, member in members_of(cls).items()}
    kinds = type | property | staticmethod | classmethod | LastDraw
    documented = {
        path: explains_itself(value)
        for path, value in values.items()
        if inspect.ismodule(value) or inspect.isfunction(value) or isinstance(value, kinds)
    }
    assert len(documented) > 2000
    assert [path for path, is_documented in documented.items() if not is_documented] == []


def test_the_program_that_mypy_checks_also_runs(image_folder):
    assert run_program("typed_user.py", image_folder) == "done\n"


def test_public_classes_and_functions_pickle_under_public_names():
    values = public_values().items()
    named = {p: v for p, v in values if isinstance(v, type) or inspect.isfunction(v)}
    assert [path for path, value in named.items() if "._" in value.__module__] == []
