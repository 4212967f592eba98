"""Samples with boxes and key points, and their comparison with torchvision's results."""

import pickle

import pytest
import torch
import torchvision.transforms.v2 as their_v2
from support import assert_close, noise, seeded
from torch.utils._pytree import tree_flatten
from torchvision import tv_tensors as their_types

from pyflame_vision import tv_tensors
from pyflame_vision.transforms import v2

CANVAS = (47, 62)
UPRIGHT = ("XYXY", "XYWH", "CXCYWH")
ROTATED = ("XYWHR", "CXCYWHR", "XYXYXYXY")
LAYOUTS = [
    *((name, dtype) for name in UPRIGHT for dtype in (torch.float32, torch.float64, torch.int64)),
    *((name, dtype) for name in ROTATED for dtype in (torch.float32, torch.float64)),
]
every_layout = pytest.mark.parametrize(("format", "dtype"), LAYOUTS, ids=str)

# Sines and matrix products differ in the last bit, and a steep side's intercept magnifies that.
TRIGONOMETRY = 5e-3


def make_boxes(types, format="XYXY", dtype=torch.float32, count=12, seed=0, mode="soft"):
    """Some of them stick out of the canvas."""
    unit = noise(count, 5, dtype=torch.float64, seed=seed)
    rows = unit * torch.tensor([CANVAS[1], CANVAS[0], 25, 25, 360]) + torch.tensor(
        [0, 0, 3, 3, -180]
    )
    given = "CXCYWHR" if format in ROTATED else "CXCYWH"
    rows = rows if format in ROTATED else rows[:, :4]
    rows = their_v2.functional.convert_bounding_box_format(rows, given, format).to(dtype)
    return types.BoundingBoxes(rows, format=format, canvas_size=CANVAS, clamping_mode=mode)


def make_points(types, dtype=torch.float32, shape=(12, 3), seed=0):
    unit = noise(*shape, 2, dtype=torch.float64, seed=seed)
    return types.KeyPoints((unit * torch.tensor([70, 54]) - 4).to(dtype), canvas_size=CANVAS)


def make_sample(types, format="XYXY", dtype=torch.float32, count=12, seed=0):
    return types.Image(noise(3, *CANVAS)), {
        "boxes": make_boxes(types, format, dtype, count, seed),
        "points": make_points(types, dtype, (count, 3), seed),
        "masks": types.Mask(noise(count, *CANVAS) // 64),
        "labels": torch.arange(count),
        "name": "kitchen",
    }


def assert_same(got, want, error=0):
    """Leaf by leaf: type, dtype, metadata and values. Coordinates may be off by `error`."""
    (got, got_tree), (want, want_tree) = tree_flatten(got), tree_flatten(want)
    assert got_tree == want_tree
    for ours, theirs in zip(got, want, strict=True):
        if isinstance(theirs, str | int | float | None):
            assert ours == theirs
        elif isinstance(theirs, tv_tensors.BoundingBoxes | tv_tensors.KeyPoints):
            assert vars(ours) == vars(theirs)
            assert_close(ours, theirs, (error, error))
        elif isinstance(theirs, tv_tensors.Image) or not isinstance(theirs, torch.Tensor):
            assert_close(ours, theirs)
        else:
            assert_close(ours, theirs, (error, error))


def subclassed(transform):
    """The same transform as a user's subclass, which runs `make_params` and `transform`."""
    twin = pickle.loads(pickle.dumps(transform))
    twin.__class__ = type("Custom", (type(transform),), {})
    return twin


def assert_follows(make, sample_of, error=0, seeds=range(3)):
    """Fused and subclassed, on our types and torchvision's: its results and its draws."""
    ours = make(v2)
    for seed in seeds:
        want, their_state = seeded(seed, make(their_v2), sample_of(their_types))
        for transform, types in (
            (ours, tv_tensors),
            (ours, their_types),
            (subclassed(ours), tv_tensors),
        ):
            got, our_state = seeded(seed, transform, sample_of(types))
            assert_same(got, want, error)
            assert torch.equal(our_state, their_state)
