"""Between users' boxes and key points and native ones."""

from typing import Any

from .. import _core, tv_tensors
from .._arrays.plain import in_framework_of
from .._arrays.sharing import share_on_cpu
from .._support.errors import ValidationError
from .._tensor import Tensor
from ..tv_tensors._annotations import FormatLike, box_format, checked_clamping_mode
from ..tv_tensors._base import untyped

_FORMATS = {member: _core.BoxFormat[member.name] for member in tv_tensors.BoundingBoxFormat}
_FORMAT_NAMES = {native: member.name for member, native in _FORMATS.items()}
_CLAMPINGS = {None: _core.Clamping.none, "soft": _core.Clamping.soft, "hard": _core.Clamping.hard}
_CLAMPING_NAMES = {native: name for name, native in _CLAMPINGS.items()}


def native_format(op: str, format: FormatLike) -> _core.BoxFormat:
    return _FORMATS[box_format(op, format)]


def native_clamping(op: str, mode: str | None) -> _core.Clamping:
    return _CLAMPINGS[checked_clamping_mode(op, mode)]


def native_canvas(op: str, canvas_size: Any) -> tuple[int, int]:
    try:
        height, width = canvas_size
        if 0 < height == int(height) < 2**31 and 0 < width == int(width) < 2**31:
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
        share_on_cpu(untyped(rows)),
        native_format(op, format),
        native_canvas(op, canvas_size),
        native_clamping(op, clamping_mode),
    )


def points_of(op: str, points: Any, canvas_size: Any) -> _core.KeyPoints:
    return _core.KeyPoints(share_on_cpu(untyped(points)), native_canvas(op, canvas_size))


def native_boxes(boxes: Any) -> _core.Boxes:
    return boxes_of("BoundingBoxes", boxes, boxes.format, boxes.canvas_size, boxes.clamping_mode)


def native_points(points: Any) -> _core.KeyPoints:
    return points_of("KeyPoints", points, points.canvas_size)


def array_like(values: _core.Tensor, like: Any) -> Any:
    """A plain array in the framework of `like`. Lists give NumPy arrays."""
    if isinstance(like, list | tuple):
        return Tensor._over(values).numpy()
    return in_framework_of(like, values)


def present(native: _core.Boxes | _core.KeyPoints, like: Any) -> Any:
    """What was made from `like`, as its type."""
    values = array_like(native.tensor(), like)
    if not isinstance(like, tv_tensors.TVTensor):
        return values
    if isinstance(native, _core.KeyPoints):
        return tv_tensors.wrap(values, like=like, canvas_size=native.canvas)
    changes = {"canvas_size": native.canvas, "clamping_mode": _CLAMPING_NAMES[native.clamping]}
    return tv_tensors.wrap(values, like=like, format=_FORMAT_NAMES[native.format], **changes)
