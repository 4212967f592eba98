"""Between users' boxes and key points and native ones."""

from typing import Any

import numpy as np

from . import _core, tv_tensors
from ._errors import ValidationError
from ._tensor import Tensor, new_tensor, share
from .tv_tensors._annotations import FormatLike, box_format, checked_clamping_mode
from .tv_tensors._base import untyped


def native_format(op: str, format: FormatLike) -> _core.BoxFormat:
    return _core.BoxFormat[box_format(op, format).name]


def native_clamping(op: str, mode: str | None) -> _core.Clamping:
    return _core.Clamping[checked_clamping_mode(op, mode) or "none"]


def native_canvas(op: str, canvas_size: Any) -> tuple[int, int]:
    try:
        height, width = canvas_size
        if all(side == int(side) and 0 < side < 2**31 for side in (height, width)):
            return int(height), int(width)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValidationError(
        f"[{op}] canvas_size must be (height, width) in whole pixels, got {canvas_size!r}"
    )


def boxes_of(
    op: str, rows: Any, format: FormatLike, canvas_size: Any, clamping_mode: str | None = None
) -> _core.Boxes:
    return _core.Boxes(
        share(untyped(rows)),
        native_format(op, format),
        native_canvas(op, canvas_size),
        native_clamping(op, clamping_mode),
    )


def points_of(op: str, points: Any, canvas_size: Any) -> _core.KeyPoints:
    return _core.KeyPoints(share(untyped(points)), native_canvas(op, canvas_size))


def native_boxes(boxes: Any) -> _core.Boxes:
    return boxes_of("BoundingBoxes", boxes, boxes.format, boxes.canvas_size, boxes.clamping_mode)


def native_points(points: Any) -> _core.KeyPoints:
    return points_of("KeyPoints", points, points.canvas_size)


def array_like(values: _core.Tensor, like: Any) -> Any:
    """A plain array in the framework of `like`. Lists give NumPy arrays."""
    if isinstance(like, np.ndarray | list | tuple):
        return Tensor._over(values).numpy()
    return new_tensor(values, like)


def present(native: _core.Boxes | _core.KeyPoints, like: Any) -> Any:
    """What was made from `like`, as its type."""
    values = array_like(native.tensor(), like)
    if not isinstance(like, tv_tensors.TVTensor):
        return values
    if isinstance(native, _core.KeyPoints):
        return tv_tensors.wrap(values, like=like, canvas_size=native.canvas)
    return tv_tensors.wrap(
        values,
        like=like,
        canvas_size=native.canvas,
        format=native.format.name,
        clamping_mode=None if native.clamping is _core.Clamping.none else native.clamping.name,
    )
