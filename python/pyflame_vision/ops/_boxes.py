"""Functions of boxes. They are [..., 4], as (x1, y1, x2, y2) unless a format is given."""

from collections.abc import Sequence
from typing import Any

from .. import _core
from .._arrays.plain import in_framework_of, shared_array, shared_values
from .._arrays.sharing import share_on_cpu
from .._samples.annotations import native_format
from .._support.typing import AnyArray
from ..transforms._steps import arguments as parse


def box_convert(boxes: Any, in_fmt: str, out_fmt: str) -> AnyArray:
    """Between "xyxy", "xywh" and "cxcywh", or the rotated "xywhr", "cxcywhr" and "xyxyxyxy"."""
    op = "box_convert"
    formats = native_format(op, in_fmt), native_format(op, out_fmt)
    return in_framework_of(boxes, _core.box_convert(shared_array(op, boxes), *formats))


def box_area(boxes: Any, fmt: str = "xyxy") -> AnyArray:
    """Width times height."""
    op = "box_area"
    return in_framework_of(boxes, _core.box_area(shared_array(op, boxes), native_format(op, fmt)))


def clip_boxes_to_image(boxes: Any, size: Sequence[int]) -> AnyArray:
    """The boxes, cut to an image of (height, width)."""
    op = "clip_boxes_to_image"
    height, width = parse.two(op, "size", size)
    return in_framework_of(boxes, _core.clip_boxes_to_image(shared_array(op, boxes), height, width))


def remove_small_boxes(boxes: Any, min_size: float) -> AnyArray:
    """The indices of the boxes whose sides are both at least `min_size`."""
    op = "remove_small_boxes"
    least = parse.number(op, "min_size", min_size)
    return in_framework_of(boxes, _core.remove_small_boxes(shared_values(op, boxes), least))


def masks_to_boxes(masks: Any) -> AnyArray:
    """The first and last nonzero columns and rows of [N, H, W] masks; zeros for an empty one."""
    return in_framework_of(
        masks, _core.masks_to_boxes(share_on_cpu(shared_values("masks_to_boxes", masks)))
    )


def _pairwise(op: str, boxes1: Any, boxes2: Any, *options: Any) -> Any:
    ratios = getattr(_core, op)(shared_array(op, boxes1), shared_array(op, boxes2), *options)
    return in_framework_of(boxes1, ratios)


def box_iou(boxes1: Any, boxes2: Any, fmt: str = "xyxy") -> AnyArray:
    """Intersection over union of [..., N] boxes with [..., M], as [..., N, M].

    `fmt` is any format of `box_convert`. Two boxes without area give 0.
    """
    return _pairwise("box_iou", boxes1, boxes2, native_format("box_iou", fmt))


def generalized_box_iou(boxes1: Any, boxes2: Any) -> AnyArray:
    """IoU, less the share of the enclosing box that neither covers."""
    return _pairwise("generalized_box_iou", boxes1, boxes2)


def distance_box_iou(boxes1: Any, boxes2: Any, eps: float = 1e-7) -> AnyArray:
    """IoU, less the square of the centres' distance over the enclosing box's diagonal."""
    op = "distance_box_iou"
    return _pairwise(op, boxes1, boxes2, parse.number(op, "eps", eps))


def complete_box_iou(boxes1: Any, boxes2: Any, eps: float = 1e-7) -> AnyArray:
    """`distance_box_iou`, less a penalty for differing aspect ratios."""
    op = "complete_box_iou"
    return _pairwise(op, boxes1, boxes2, parse.number(op, "eps", eps))
