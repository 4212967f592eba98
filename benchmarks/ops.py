"""The detection ops against torchvision's, torch's and OpenCV's, on torch tensors."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import cv2
import floors
import torch
import torchvision
from harness import OURS, Contender, Row, race

from pyflame_vision import ops


def _scattered(count: int) -> Any:
    """Sides of 10 to 110 in an image of 1000x800; NMS keeps most of them."""
    corners = torch.rand(count, 2) * torch.tensor([1000, 800])
    return torch.cat([corners, corners + 10 + torch.rand(count, 2) * 100], 1)


def _clustered(count: int) -> Any:
    """Fifty guesses at each object, as a detector makes."""
    objects = _scattered(count // 50).repeat(50, 1)
    return objects + torch.randn(count, 4) * 0.1 * (objects[:, 2:] - objects[:, :2]).repeat(1, 2)


def _race(
    work: str, name: str, *arguments: Any, goal: float = 1, opencv: Callable[[], Any] | None = None
) -> Row:
    peer = getattr(torchvision.ops, name, None) or getattr(torch.nn.functional, name)
    contenders = [
        Contender(OURS, lambda given: getattr(ops, name)(*given), [arguments]),
        Contender("torch", lambda given: peer(*given), [arguments]),
    ]
    if opencv is not None:
        contenders.append(Contender("OpenCV", lambda call: call(), [opencv]))
    if goal > 1:
        read = sum(given.nbytes for given in arguments if torch.is_tensor(given))
        contenders.append(floors.moving_once(read, peer(*arguments).nbytes))
    row = race(f"{name}, {work}", contenders, goal, rounds=7, seconds_per_turn=0.01)
    return replace(row, is_headline=goal > 1)


def _nms(work: str, boxes: Any, goal: float) -> Row:
    scores = torch.rand(len(boxes))
    sides = ops.box_convert(boxes, "xyxy", "xywh").double().numpy()
    opencv = functools.partial(cv2.dnn.NMSBoxes, sides, scores.numpy(), 0, 0.5)
    return _race(work, "nms", boxes, scores, 0.5, goal=goal, opencv=opencv)


def _rois(count: int) -> Any:
    corners = torch.rand(count, 2) * torch.tensor([700, 500])
    return torch.cat([torch.zeros(count, 1), corners, corners + 20 + torch.rand(count, 2) * 280], 1)


def rows() -> Iterator[Row]:
    torch.manual_seed(0)
    yield _nms("10,000 scattered boxes", _scattered(10_000), 1)
    yield _nms("10,000 clustered boxes", _clustered(10_000), 25)
    yield _nms("100 boxes", _clustered(100), 1)
    for count in (10_000, 100):
        inputs = _clustered(count), torch.rand(count), torch.randint(20, (count,))
        yield _race(f"{count:,} boxes, 20 classes", "batched_nms", *inputs, 0.5)

    features, pyramid_base = torch.randn(1, 256, 50, 64), torch.randn(1, 256, 200, 256)
    yield _race("300 on 256x50x64", "roi_align", features, _rois(300), 7, 1 / 16, 2, goal=10)
    yield _race("the same, adaptive", "roi_align", features, _rois(300), 7, 1 / 16)
    yield _race("100 on 256x200x256", "roi_align", pyramid_base, _rois(100), 7, 1 / 4, 2)
    yield _race("5 on 256x200x256", "roi_align", pyramid_base, _rois(5), 7, 1 / 4, 2)
    yield _race(
        "100 on one mask, to 28x28", "roi_align", torch.rand(1, 1, 800, 1024), _rois(100), 28
    )
    yield _race("300 on 256x50x64", "roi_pool", features, _rois(300), 7, 1 / 16)

    image, theta = torch.rand(1, 3, 512, 512), torch.tensor([[[0.95, 0.2, 0], [-0.2, 0.95, 0]]])
    turned, noise = ops.affine_grid(theta, image.shape), torch.rand(1, 512, 512, 2) * 2 - 1
    for work, grid, mode, padding, goal in (
        ("3x512x512, turned", turned, "bilinear", "zeros", 3),
        ("the same, at random", noise, "bilinear", "zeros", 1),
        ("turned, reflection", turned, "bilinear", "reflection", 1),
        ("turned, nearest", turned, "nearest", "zeros", 1),
        ("turned, bicubic", turned, "bicubic", "zeros", 1),
    ):
        yield _race(work, "grid_sample", image, grid, mode, padding, False, goal=goal)
    yield _race("512x512", "affine_grid", theta, image.shape, False)

    boxes = _scattered(100)
    yield _race("1,000 x 1,000", "box_iou", _scattered(1000), _scattered(1000))
    for name in ("box_iou", "generalized_box_iou", "distance_box_iou", "complete_box_iou"):
        yield _race("100 x 100", name, boxes, boxes)
    yield _race("100 boxes", "box_area", boxes)
    yield _race("100 boxes", "box_convert", boxes, "cxcywh", "xyxy")
    yield _race("10,000 boxes", "box_convert", _scattered(10_000), "cxcywh", "xyxy")
    yield _race("100 boxes", "clip_boxes_to_image", boxes, (800, 1000))
    yield _race("100 boxes", "remove_small_boxes", boxes, 30)
    masks = torch.zeros(100, 200, 256, dtype=torch.bool)
    masks[:, 50:120, 80:150] = True
    yield _race("100 of 200x256", "masks_to_boxes", masks)
