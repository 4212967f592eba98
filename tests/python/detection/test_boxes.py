"""The box and key point types, and the functions on them."""

import copy
import pickle

import numpy as np
import pytest
import torch
from detection_support import (
    CANVAS,
    ROTATED,
    TRIGONOMETRY,
    UPRIGHT,
    assert_follows,
    assert_same,
    every_layout,
    make_boxes,
    make_points,
    their_types,
    their_v2,
)
from support import run_python

from pyflame_vision import ValidationError, transforms, tv_tensors
from pyflame_vision.transforms.v2 import functional as F

THEIR_F = their_v2.functional


@pytest.mark.parametrize("make", [make_boxes, make_points])
def test_prints_copies_and_pickles_as_torchvision(make):
    ours, theirs = make(tv_tensors), make(their_types)
    assert isinstance(ours, torch.Tensor)
    assert isinstance(theirs, getattr(tv_tensors, type(theirs).__name__))
    assert repr(ours) == repr(theirs)
    assert type(ours + 1) is torch.Tensor
    for twin in (ours.clone(), copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))):
        assert_same(twin, theirs)
    with tv_tensors.set_return_type("TVTensor"):
        assert vars(ours[0]) == vars(ours)
        assert ours[0].shape == ours.shape[1:]


@pytest.mark.parametrize("types", [tv_tensors, their_types])
def test_wrap_replaces_metadata(types):
    like = make_boxes(types)
    boxes = tv_tensors.wrap(torch.ones(4), like=like, format="xywh", canvas_size=(3, 4))
    assert type(boxes) is type(like)
    assert boxes.shape == (1, 4)
    assert boxes.format is types.BoundingBoxFormat.XYWH
    assert (boxes.canvas_size, boxes.clamping_mode) == ((3, 4), "soft")


def test_formats_match_torchvisions():
    assert list(tv_tensors.BoundingBoxFormat) == list(their_types.BoundingBoxFormat)
    for format in their_types.BoundingBoxFormat:
        want = their_types.is_rotated_bounding_format(format)
        assert tv_tensors.is_rotated_bounding_format(format) is want
        assert tv_tensors.is_rotated_bounding_format(format.name) is want


@every_layout
def test_convert(format, dtype):
    for new in ROTATED if format in ROTATED else UPRIGHT:
        boxes = make_boxes(their_types, format, dtype, count=50)
        want = THEIR_F.convert_bounding_box_format(boxes, new_format=new)
        error = 1e-4 if format in ROTATED else 1e-5 * dtype.is_floating_point
        assert_same(F.convert_bounding_box_format(boxes, new_format=new), want, error)
        assert_same(F.convert_bounding_box_format(boxes + 0, format, new), want + 0, error)
        assert_follows(
            lambda T, new=new: T.ConvertBoundingBoxFormat(new),
            lambda types: make_boxes(types, format, dtype),
            error,
            seeds=[0],
        )


def test_convert_in_place_and_in_batches():
    rows = np.array([[[1, 2, 4, 8]], [[2, 2, 3, 3]]])
    assert F.convert_bounding_box_format(rows, "xyxy", "xywh", inplace=True) is rows
    assert rows.tolist() == [[[1, 2, 3, 6]], [[2, 2, 1, 1]]]
    boxes = tv_tensors.BoundingBoxes([1, 2, 4, 8], format="XYXY", canvas_size=CANVAS)
    result = F.convert_bounding_box_format(boxes, new_format="XYWH", inplace=True)
    assert (result.data_ptr(), result.format.name) == (boxes.data_ptr(), "XYWH")
    assert boxes.tolist() == [[1, 2, 3, 6]]


@every_layout
@pytest.mark.parametrize("mode", ["soft", "hard", None])
def test_clamp(format, dtype, mode):
    boxes = make_boxes(their_types, format, dtype, count=100, mode=mode)
    want = THEIR_F.clamp_bounding_boxes(boxes)
    error = TRIGONOMETRY if format in ROTATED else 1e-5
    assert_same(F.clamp_bounding_boxes(boxes), want, error)
    assert_same(F.clamp_bounding_boxes(boxes + 0, format, CANVAS, mode), want + 0, error)
    assert F.clamp_bounding_boxes(boxes).data_ptr() != boxes.data_ptr()


@pytest.mark.parametrize("angle", [0, 90, 180, -90])
def test_clamp_of_rotated_boxes_that_stand_upright(angle):
    rows = [
        [5, 5, 20, 14, angle],
        [60, 40, 20, 30, angle],
        [30, 20, 8, 6, angle],
        [-40, 5, 8, 6, angle],
    ]
    boxes = their_types.BoundingBoxes(
        rows, format="CXCYWHR", canvas_size=CANVAS, dtype=torch.float64
    )
    assert_same(F.clamp_bounding_boxes(boxes), THEIR_F.clamp_bounding_boxes(boxes), 1e-6)


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32, torch.float16])
@pytest.mark.parametrize("shape", [(20,), (9, 3), (0,), (4, 2, 2)])
def test_clamp_and_sanitize_points(dtype, shape):
    points = make_points(their_types, dtype, shape)
    for name in ("clamp_keypoints", "sanitize_keypoints"):
        ours, theirs = getattr(F, name), getattr(THEIR_F, name)
        assert_same(ours(points), theirs(points))
        assert_same(ours(points + 0, CANVAS), theirs(points + 0, CANVAS))


@every_layout
def test_sanitize(format, dtype):
    boxes = make_boxes(their_types, format, dtype, count=40)
    if format in ROTATED:  # torchvision mismeasures those that stand on end; see the next test.
        angles = THEIR_F.convert_bounding_box_format(boxes, new_format="XYWHR")[:, 4]
        boxes = their_types.wrap(boxes[angles.deg2rad().cos().abs() > 0.3], like=boxes)
    limits = {} if format in ROTATED else {"min_size": 6, "min_area": 90}
    want = THEIR_F.sanitize_bounding_boxes(boxes, **limits)
    assert 0 < len(want[0]) < len(boxes)
    assert_same(F.sanitize_bounding_boxes(boxes, **limits), want)
    assert_same(
        F.sanitize_bounding_boxes(boxes + 0, format, CANVAS, **limits), (want[0] + 0, want[1])
    )


def test_sanitize_measures_the_true_sides_of_rotated_boxes():
    rows = [[30, 20, 10, 8, 90.0], [30, 20, 10, 0.5, 0], [float("nan"), 20, 10, 8, 0]]
    boxes = tv_tensors.BoundingBoxes(rows, format="CXCYWHR", canvas_size=CANVAS)
    assert F.sanitize_bounding_boxes(boxes)[1].tolist() == [True, False, False]


def boxes_with(rows=((1, 2, 3, 4),), **options):
    return tv_tensors.BoundingBoxes(rows, **{"format": "XYXY", "canvas_size": CANVAS, **options})


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda: boxes_with(format="LTRB"), "format 'LTRB' is not one of"),
        (lambda: boxes_with(clamping_mode="firm"), "clamping_mode 'firm'"),
        (lambda: boxes_with([[[1, 2, 3, 4]]]), "a row for each"),
        (lambda: boxes_with([1, 2, 3, 4, 5], format="XYWHR"), "must be floating point"),
        (lambda: tv_tensors.KeyPoints([[1, 2, 3]], canvas_size=CANVAS), r"shape \[..., 2\]"),
        (lambda: F.hflip(boxes_with([1, 2, 3])), "XYXY takes 4 numbers"),
        (lambda: F.hflip(boxes_with(canvas_size=(0, 5))), "canvas_size must be"),
        (lambda: F.hflip(boxes_with(canvas_size=(3, 4, 5))), "canvas_size must be"),
        (lambda: F.hflip(boxes_with(canvas_size=(2**30, 5))), "each side must be"),
        (lambda: F.pad(boxes_with(), 2, padding_mode="reflect"), "need padding_mode 'constant'"),
        (lambda: F.pad(boxes_with(), -40), r"\[pad\]"),
        (lambda: F.convert_bounding_box_format(boxes_with(), new_format="XYWHR"), "is rotated"),
        (lambda: F.convert_bounding_box_format(boxes_with(), "XYXY", "XYWH"), "leave old_format"),
        (lambda: F.clamp_bounding_boxes(torch.ones(1, 4), "XYXY", CANVAS), "needs clamping_mode"),
        (lambda: F.clamp_keypoints(torch.ones(1, 2)), "needs canvas_size"),
        (lambda: F.sanitize_bounding_boxes(torch.ones(4), "XYXY", CANVAS), "a row for each"),
    ],
)
def test_bad_values_are_named(call, text):
    with pytest.raises(ValidationError, match=text):
        call()


def test_wrong_types_are_named():
    with pytest.raises(TypeError, match="takes KeyPoints or a plain tensor, got BoundingBoxes"):
        F.clamp_keypoints(boxes_with())
    with pytest.raises(TypeError, match="got BoundingBoxes"):
        F.get_dimensions(boxes_with())
    with pytest.raises(TypeError, match="got BoundingBoxes"):
        transforms.Resize(8)(boxes_with())


def test_without_torch():
    printed = run_python("""
        import pickle, sys
        import numpy as np
        from pyflame_vision import tv_tensors
        from pyflame_vision.transforms import v2

        rows = [[0, 0, 10, 10], [35, 25, 35, 28]]
        boxes = tv_tensors.BoundingBoxes(rows, format="XYXY", canvas_size=(30, 40))
        points = tv_tensors.KeyPoints([[1.0, 2.0]], canvas_size=(30, 40))
        target = {"boxes": boxes, "labels": np.array([7, 8]), "points": points}
        steps = [v2.RandomHorizontalFlip(1), v2.Letterbox(80), v2.SanitizeBoundingBoxes()]
        image = np.zeros((30, 40, 3), np.uint8)
        (image, target), record = v2.record(v2.Compose(steps), image, target)
        print(image.shape, target["labels"], target["points"].tolist())
        print(pickle.loads(pickle.dumps(target["boxes"])))
        print(record.boxes_to_source(target["boxes"]).tolist())
        print(type(v2.ToPureTensor()(boxes)).__name__, "torch" in sys.modules)
    """)
    assert printed.splitlines() == [
        "(80, 80, 3) [7] [[76.0, 14.0]]",
        "BoundingBoxes([[60, 10, 80, 30]], dtype=int64, format=BoundingBoxFormat.XYXY, "
        "canvas_size=(80, 80), clamping_mode=soft)",
        "[[0, 0, 10, 10]]",
        "Tensor False",
    ]
