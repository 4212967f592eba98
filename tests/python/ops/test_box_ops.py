import itertools
import math

import numpy as np
import pytest
import torch
from ops_support import assert_near, both_precisions, every_target, rand, scattered
from torchvision import ops as oracle

import pyflame_vision
from pyflame_vision import ValidationError, ops

OVERLAPS = ["box_iou", "generalized_box_iou", "distance_box_iou", "complete_box_iou"]
UPRIGHT, ROTATED = ["xyxy", "xywh", "cxcywh"], ["xywhr", "cxcywhr", "xyxyxyxy"]
DTYPES = [torch.float32, torch.float64, torch.int16, torch.int64]


def sized(count, dtype=torch.float32, seed=0):
    return (scattered(count, seed=seed, dtype=torch.float64) + torch.tensor([0, 0, 2, 2])).to(dtype)


@every_target
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", OVERLAPS)
def test_overlaps(name, dtype):
    for rows, columns in ((0, 3), (3, 0), (1, 1), (5, 17), (400, 333)):
        first, second = sized(rows, dtype), sized(columns, dtype, seed=1)
        assert_near(getattr(ops, name)(first, second), getattr(oracle, name)(first, second))


@pytest.mark.parametrize("name", OVERLAPS)
def test_leading_axes_broadcast(name):
    first, second = sized(24).reshape(2, 1, 12, 4), sized(15, seed=1).reshape(3, 5, 4)
    want = [[getattr(oracle, name)(a[0], b) for b in second] for a in first]
    assert_near(getattr(ops, name)(first, second), torch.stack(list(map(torch.stack, want))))


@pytest.mark.parametrize("name", OVERLAPS)
def test_boxes_without_area_give_zero_and_nan_gives_nan(name):
    boxes = np.array([[3, 3, 3, 3], [0, 0, math.nan, 1]], np.float32)
    ratios = getattr(ops, name)(boxes, boxes)
    assert ratios[0, 0] == 0
    assert np.isnan(ratios.flatten()[1:]).all()


def test_inverted_boxes_overlap_nothing():
    boxes = torch.tensor([[9.0, 9, 0, 0], [9, 0, 0, 5], [0, 0, 8, 8]])
    assert ops.box_iou(boxes, boxes).equal(oracle.box_iou(boxes, boxes))


def in_format(boxes, format):
    if format in UPRIGHT:
        return oracle.box_convert(boxes, "xyxy", format)
    angles = rand(len(boxes), 1, dtype=boxes.dtype) * 360 - 180
    return oracle.box_convert(torch.cat([in_format(boxes, "xywh"), angles], 1), "xywhr", format)


@pytest.mark.parametrize("format", UPRIGHT + ROTATED)
def test_iou_in_each_format(format):
    first, second = in_format(sized(60), format), in_format(sized(70, seed=1), format)
    want = oracle.box_iou(first.double(), second.double(), format).float()
    assert (want > 0).sum() > 100
    assert_near(ops.box_iou(first, second, format), want)
    assert_near(ops.box_iou(first, first, format).diag(), torch.ones(60))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(
    ("source", "target"),
    [*itertools.product(UPRIGHT, UPRIGHT), *itertools.permutations(ROTATED, 2)],
)
def test_convert(source, target, dtype):
    boxes = in_format(sized(30, torch.float64), source).to(dtype).reshape(2, 15, -1)
    if source in ROTATED and not dtype.is_floating_point:
        want = oracle.box_convert(boxes.float(), source, target)
    else:
        want = oracle.box_convert(boxes, source, target)
    assert_near(ops.box_convert(boxes, source, target), want, 180)


@pytest.mark.parametrize("dtype", [*DTYPES, torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("count", [0, 50])
def test_area_clip_and_small(count, dtype):
    boxes = torch.cat([sized(count, dtype).round()] * 2, 1)[:, 4:]
    for name, *arguments in (
        ("box_area",),
        ("box_area", "xywh"),
        ("box_area", "cxcywh"),
        ("clip_boxes_to_image", (40, 55)),
        ("remove_small_boxes", 12),
    ):
        got, want = (getattr(library, name)(boxes, *arguments) for library in (ops, oracle))
        torch.testing.assert_close(got, want, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.float16, *DTYPES], ids=str)
def test_masks_to_boxes(dtype):
    masks = (rand(9, 21, 70) < 0.002).to(dtype)
    masks[0] = -0.0
    for view in (masks, masks.transpose(1, 2), masks[:0], masks[:, 3:, 5:]):
        assert_near(ops.masks_to_boxes(view), oracle.masks_to_boxes(view), 0)


@both_precisions
def test_results_are_in_the_inputs_framework(dtype):
    boxes = sized(3, dtype)
    for given in (boxes, boxes.numpy()[::-1], pyflame_vision.Tensor(boxes)):
        assert type(ops.box_iou(given, boxes)) is type(given)
        assert type(ops.nms(given, given[:, 0], 0.5)) is type(given)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.box_iou(rand(4), rand(2, 4)), r"\[..., N, 4\], got"),
        (lambda: ops.box_iou(rand(2, 1, 4), rand(3, 1, 4)), "do not broadcast"),
        (lambda: ops.box_convert(rand(2, 4), "xyxy", "xywhr"), "only one of them is rotated"),
        (lambda: ops.box_convert(rand(2, 4), "xyxy", "yolo"), "'yolo'"),
        (lambda: ops.box_area(rand(2, 5)), r"\[..., 4\]"),
        (lambda: ops.masks_to_boxes(rand(2, 5)), r"\[N, H, W\]"),
        (lambda: ops.clip_boxes_to_image(rand(2, 4), (-1, 3)), "negative"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValidationError, match=message):
        call()


@pytest.mark.parametrize("name", OVERLAPS)
@pytest.mark.parametrize("dtype", [torch.int32, torch.int64], ids=str)
def test_integer_boxes_keep_their_overlap_far_from_the_origin(name, dtype):
    boxes = sized(20, dtype)
    far = boxes + 10**8
    assert_near(getattr(ops, name)(far, far), getattr(oracle, name)(boxes, boxes))


def test_integer_boxes_are_clipped_to_a_fractional_size():
    boxes, size = sized(20, torch.int64), (50.5, 60.25)
    assert_near(ops.clip_boxes_to_image(boxes, size), oracle.clip_boxes_to_image(boxes, size), 0)


def test_a_tensor_made_of_an_empty_list_holds_no_boxes():
    none, some = torch.tensor([]), sized(3)
    assert ops.box_convert(none, "xywhr", "xyxyxyxy").shape == (0, 8)
    assert ops.clip_boxes_to_image(none, (4, 4)).shape == (0, 4)
    assert ops.box_area(none).shape == ops.remove_small_boxes(none, 1).shape == (0,)
    assert ops.box_iou(none, none, "cxcywhr").shape == (0, 0)
    for name in OVERLAPS:
        assert getattr(ops, name)(some, none).shape == (3, 0)
    assert ops.nms(none, none, 0.5).shape == ops.soft_nms(none, none)[0].shape == (0,)
    assert ops.batched_nms(none, none, none, 0.5).shape == (0,)
    assert ops.roi_pool(rand(2, 1, 9, 9), none, 2).shape == (0, 1, 2, 2)
    assert ops.roi_align(rand(2, 1, 9, 9), [none, some], 2).shape == (3, 1, 2, 2)
