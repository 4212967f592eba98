"""Functions of boxes and key points. Each takes a typed tensor, or a plain one and its metadata."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from .... import _core, tv_tensors
from ...._arrays.sharing import share, without_gradient
from ...._core import Kind
from ...._frameworks import torch as _torch
from ...._samples import annotations as _annotations
from ...._samples import values as _values
from ...._support.errors import ValidationError
from ...._support.typing import AnyArray, ImageT
from ....tv_tensors._annotations import FormatLike
from ....tv_tensors._base import untyped
from ..._engine.kernels import DISPATCHING, Kernel, add_kernel, dispatching, own_kernels

__all__ = [
    "clamp_bounding_boxes",
    "clamp_keypoints",
    "convert_bounding_box_format",
    "register_kernel",
    "sanitize_bounding_boxes",
    "sanitize_keypoints",
]

_K = TypeVar("_K", bound=Kernel)
_NO_CANVAS = (1, 1)


def _is_typed(op: str, value: Any, kind: Kind, **metadata: Any) -> bool:
    """A typed tensor brings its metadata, and a plain one needs all of it."""
    found = _values.kind_of_type(type(value))
    if found not in (kind, Kind.TENSOR, Kind.ARRAY):
        wanted = "BoundingBoxes" if kind is Kind.BOXES else "KeyPoints"
        raise TypeError(f"[{op}] it takes {wanted} or a plain tensor, got {type(value).__name__}")
    for name, given in metadata.items():
        if found is kind and given is not None:
            raise ValidationError(f"[{op}] leave {name} out: {type(value).__name__} have their own")
        if found is not kind and given is None:
            raise ValidationError(f"[{op}] a plain tensor needs {name}")
    return found is kind


def _boxes(op: str, value: Any, format: Any, canvas_size: Any) -> _core.Boxes:
    if _is_typed(op, value, Kind.BOXES, format=format, canvas_size=canvas_size):
        return _annotations.native_boxes(value)
    return _annotations.boxes_of(op, value, format, canvas_size)


def _points(op: str, value: Any, canvas_size: Any) -> _core.KeyPoints:
    if _is_typed(op, value, Kind.POINTS, canvas_size=canvas_size):
        return _annotations.native_points(value)
    return _annotations.points_of(op, value, canvas_size)


def rows_where(value: Any, valid: Any) -> Any:
    """The rows that a boolean array of any framework picks, with the type of `value`."""
    rows = untyped(value)
    if not (_torch.is_tensor(rows) and _torch.is_tensor(valid)):
        valid = _annotations.array_like(share(valid), rows)
    picked = rows[valid]
    return picked if rows is value else tv_tensors.wrap(picked, like=value)


def valid_boxes(op: str, boxes: _core.Boxes, like: Any, min_size: float, min_area: float) -> Any:
    valid = boxes.valid(float(min_size), float(min_area))
    if like.ndim != 2 or valid.shape[0] != len(like):
        raise ValidationError(f"[{op}] it takes a row for each box, got shape {tuple(like.shape)}")
    return _annotations.array_like(valid, like)


@dispatching
def convert_bounding_box_format(
    inpt: ImageT,
    old_format: FormatLike | None = None,
    new_format: FormatLike | None = None,
    inplace: bool = False,
) -> ImageT:
    """The same boxes in another format. Rotated formats convert only to rotated ones."""
    op = "convert_bounding_box_format"
    if new_format is None:
        raise TypeError(f"[{op}] new_format must be given")
    if _is_typed(op, inpt, Kind.BOXES, old_format=old_format):
        boxes = _annotations.native_boxes(inpt)
    else:
        boxes = _annotations.boxes_of(op, inpt, old_format or "", _NO_CANVAS)
    boxes.convert(_annotations.native_format(op, new_format))
    result = _annotations.present(boxes, inpt)
    rows = untyped(inpt)
    if not inplace or result.shape != rows.shape:
        return result
    rows[...] = untyped(result)
    return inpt if rows is inpt else tv_tensors.wrap(rows, like=result)


@dispatching
def clamp_bounding_boxes(
    inpt: ImageT,
    format: FormatLike | None = None,
    canvas_size: Sequence[int] | None = None,
    clamping_mode: str | None = "auto",
) -> ImageT:
    """Cut boxes down to the canvas. "auto" uses the `clamping_mode` that they carry."""
    op = "clamp_bounding_boxes"
    boxes = _boxes(op, inpt, format, canvas_size)
    if clamping_mode != "auto":
        boxes.clamp(_annotations.native_clamping(op, clamping_mode))
    elif format is None:
        boxes.clamp(boxes.clamping)
    else:
        raise ValidationError(f"[{op}] a plain tensor needs clamping_mode")
    return _annotations.present(boxes, inpt)


@dispatching
def clamp_keypoints(inpt: ImageT, canvas_size: Sequence[int] | None = None) -> ImageT:
    """Move the points that are off the canvas to its nearest pixel."""
    points = _points("clamp_keypoints", inpt, canvas_size)
    points.clamp()
    return _annotations.present(points, inpt)


@dispatching
def sanitize_bounding_boxes(
    bounding_boxes: Any,
    format: FormatLike | None = None,
    canvas_size: Sequence[int] | None = None,
    min_size: float = 1.0,
    min_area: float = 1.0,
) -> tuple[Any, AnyArray]:
    """The boxes that lie on the canvas and are large enough, and the mask that picked them."""
    op = "sanitize_bounding_boxes"
    boxes = _boxes(op, without_gradient(bounding_boxes), format, canvas_size)
    valid = valid_boxes(op, boxes, bounding_boxes, min_size, min_area)
    return rows_where(bounding_boxes, valid), valid


@dispatching
def sanitize_keypoints(
    key_points: Any, canvas_size: Sequence[int] | None = None
) -> tuple[Any, AnyArray]:
    """The points, or groups of points, that lie on the canvas, and the mask that picked them."""
    points = _points("sanitize_keypoints", without_gradient(key_points), canvas_size)
    valid = _annotations.array_like(points.valid(), key_points)
    return rows_where(key_points, valid), valid


PUBLIC: dict[str, Any] = {}
"""The package's exports, which it fills in."""


def register_kernel(functional: Kernel | str, tv_tensor_cls: type) -> Callable[[_K], _K]:
    """A decorator: the function stands in for `functional` on your own `TVTensor` subclass.

    It gets the value, and the functional's other arguments by name. The built-in classes call it
    too, and do not fuse for a sample that holds such a value.
    """
    target: Any = PUBLIC.get(functional) if isinstance(functional, str) else functional
    if target not in PUBLIC.values() or isinstance(target, type):
        raise ValidationError(f"[register_kernel] {functional!r} is not one of v2.functional")
    if target not in DISPATCHING:
        raise ValidationError(f"[register_kernel] {target.__name__} calls no kernels")
    if not (isinstance(tv_tensor_cls, type) and issubclass(tv_tensor_cls, tv_tensors.TVTensor)):
        raise ValidationError(f"[register_kernel] {tv_tensor_cls!r} is not a subclass of TVTensor")
    name = tv_tensor_cls.__name__
    if tv_tensor_cls.__module__.startswith(("pyflame_vision.", "torchvision.")):
        raise ValidationError(f"[register_kernel] {name} is built in; it takes your own classes")
    if target in own_kernels(tv_tensor_cls):
        raise ValidationError(f"[register_kernel] {name} already has one for {target.__name__}")

    def register(kernel: _K) -> _K:
        add_kernel(tv_tensor_cls, target, kernel)
        return kernel

    return register
