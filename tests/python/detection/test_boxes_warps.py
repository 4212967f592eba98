"""Boxes and key points through rotations, affine maps, perspectives and elastic warps."""

import numpy as np
import pytest
import torch
from detection_support import (
    CANVAS,
    ROTATED,
    TRIGONOMETRY,
    assert_follows,
    assert_same,
    every_layout,
    make_boxes,
    make_points,
    their_types,
    their_v2,
)
from support import noise, seeded

from pyflame_vision import ValidationError, tv_tensors
from pyflame_vision.transforms import v2

WARPS = {
    "rotate": lambda T: T.RandomRotation(170),
    "expand": lambda T: T.RandomRotation(170, expand=True),
    "expand_at_centre": lambda T: T.RandomRotation(
        80, expand=True, center=[CANVAS[1] / 2, CANVAS[0] / 2]
    ),
    "affine": lambda T: T.RandomAffine(40, (0.2, 0.1), (0.7, 1.3), (-9, 9, -15, 15)),
    "affine_off_centre": lambda T: T.RandomAffine(20, center=[9, 30]),
    "perspective": lambda T: T.RandomPerspective(0.4, p=1),
    "elastic": lambda T: T.ElasticTransform(40.0, 3.0),
}


@every_layout
@pytest.mark.parametrize("name", [name for name in WARPS if "expand" not in name])
def test_they_move_as_in_torchvision(name, format, dtype):
    assert_follows(
        WARPS[name],
        lambda types: [make_boxes(types, format, dtype), make_points(types, dtype)],
        TRIGONOMETRY if format in ROTATED else 1e-4,
        seeds=range(2),
    )


@every_layout
@pytest.mark.parametrize("name", ["expand", "expand_at_centre"])
def test_an_expanded_canvas_is_the_images(name, format, dtype):
    """torchvision's canvas can be a pixel off its own image, so it is compared unclamped."""
    marks = [make_boxes(their_types, format, dtype, mode=None), make_points(their_types, dtype)]
    for seed in range(2):
        got, want = (
            seeded(seed, WARPS[name](T), noise(1, *CANVAS), *marks)[0] for T in (v2, their_v2)
        )
        resized = [
            their_types.wrap(one, like=one, canvas_size=want[0].shape[1:]) for one in want[1:]
        ]
        assert_same(list(got[1:]), resized, TRIGONOMETRY if format in ROTATED else 1e-4)


@pytest.mark.parametrize("angle", [0, 90, 180, -90])
@pytest.mark.parametrize("expand", [False, True])
def test_right_angles_are_exact_on_integers(angle, expand):
    for value in (
        make_boxes(their_types, dtype=torch.int64),
        make_points(their_types, torch.int64),
    ):
        got, want = (T.functional.rotate(value, angle, expand=expand) for T in (v2, their_v2))
        assert_same(got, want)


@pytest.mark.parametrize("name", WARPS)
def test_empty_boxes_keep_the_images_canvas(name):
    image, boxes = WARPS[name](v2)(noise(3, *CANVAS), make_boxes(tv_tensors, count=0))
    assert (boxes.shape, boxes.canvas_size) == ((0, 4), image.shape[1:])


@pytest.mark.parametrize("name", WARPS)
def test_points_come_back(name):
    points = tv_tensors.KeyPoints(noise(20, 2, dtype=torch.float32) * 30 + 8, canvas_size=CANVAS)
    steps = v2.Compose([WARPS[name](v2), v2.RandomHorizontalFlip(1)])
    moved, record = seeded(0, v2.record, steps, points)[0]
    # An elastic warp takes a point from the corner of its pixel.
    assert_same(record.points_to_source(moved), points, 2 if name == "elastic" else 1e-4)
    assert_same(record.replay(points), moved)


def test_boxes_are_enclosed_once_on_the_way_back():
    turns = v2.Compose([v2.RandomRotation((30, 30)), v2.RandomRotation((-30, -30))])
    _, record = v2.record(turns, noise(3, *CANVAS))
    box = torch.tensor([[10.0, 12, 30, 20]])
    assert_same(record.boxes_to_source(box), box, 1e-4)


def test_a_displacement_must_cover_the_canvas():
    with pytest.raises(ValidationError, match="displacement"):
        v2.functional.elastic(make_boxes(tv_tensors), torch.zeros(1, 5, 5, 2))


@pytest.mark.parametrize("angle", [-140, 30, 89, 90, 180, 200])
@pytest.mark.parametrize("center", [[60, 100], [120, 50], [100, 110]])
def test_annotations_stay_on_their_mask_when_it_turns_about_any_point(angle, center):
    def turned(value):
        return np.asarray(v2.functional.rotate(value, angle, expand=True, center=center))

    ys, xs = np.mgrid[:160, :200]
    source_x, source_y = turned(tv_tensors.Mask(np.stack([xs + 1, ys + 1]).astype(np.int32))) - 1
    rows, columns = np.nonzero(source_x >= 0)
    row, column = rows[len(rows) // 2], columns[len(rows) // 2]
    x, y = float(source_x[row, column]) + 0.5, float(source_y[row, column]) + 0.5
    on = {"canvas_size": (160, 200)}
    for typed in (
        tv_tensors.KeyPoints([[x, y]], **on),
        tv_tensors.BoundingBoxes([[x, y, 4, 2]], format="CXCYWH", clamping_mode=None, **on),
        tv_tensors.BoundingBoxes([[x, y, 4, 2, 20]], format="CXCYWHR", clamping_mode=None, **on),
    ):
        assert np.abs(turned(typed)[0, :2] - (column + 0.5, row + 0.5)).max() < 0.75
