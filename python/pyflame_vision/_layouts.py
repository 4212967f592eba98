"""Remembers where the channels are in the other libraries' arrays that we made.

`pipe` reads arrays as HWC and transforms read tensors as CHW, so a result of one could be misread
by the other. A label holds for the labelled object, and for views that keep its last three axes.
"""

import weakref
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from . import _core, _pyflame, _torch
from ._errors import ValidationError

Layout: TypeAlias = Literal["HWC", "CHW"]
_Array = TypeVar("_Array")

MOST_CHANNELS = 4
"""A longer last axis is not taken for channels unless it is known to be that."""


class _Label(NamedTuple):
    layout: Layout
    strides: tuple[int, ...]
    watcher: weakref.ref[Any]


labels: dict[int, _Label] = {}


def _image_strides(array: Any) -> tuple[int, ...]:
    if isinstance(array, np.ndarray):
        return array.strides[-3:]
    return array.stride()[-3:] if hasattr(array, "stride") else ()  # PyFlame's have no views.


def _remember(array: Any, layout: Layout) -> None:
    key, forget = id(array), labels.pop
    watcher = weakref.ref(array, lambda _: forget(key, None))
    labels[key] = _Label(layout, _image_strides(array), watcher)


def _recall(array: Any) -> Layout | None:
    if not labels:
        return None
    label = labels.get(id(array))
    if label is None:
        base = array.base if isinstance(array, np.ndarray) else getattr(array, "_base", None)
        label = labels.get(id(base))
    return label.layout if label and label.strides == _image_strides(array) else None


def _mismatch(op: str, array: Any, known: Layout) -> ValidationError:
    shape = tuple(array.shape)
    if known == "HWC":
        return ValidationError(
            f"[{op}] this array of shape {shape} has its channels last, but it would be read as "
            "[..., C, H, W]; end the pipe in to_planar(), or move the channel axis"
        )
    return ValidationError(
        f"[{op}] this NumPy array of shape {shape} has its channels first, but it would be read "
        "as [..., H, W, C]; wrap it in pyflame_vision.Tensor, or move the channel axis"
    )


def layout_of(value: Any) -> Layout | None:
    """Where the channels of an array are, if that is known."""
    return value._layout if isinstance(value, _core.BufferBase) else _recall(value)


def labelled(value: _Array, layout: Layout | None) -> _Array:
    """`value`, now known to have `layout`."""
    array: Any = value
    if layout is not None and getattr(array, "ndim", 0) >= 3:
        if isinstance(array, _core.BufferBase):
            array._layout = layout
        elif (
            isinstance(array, np.ndarray) or _torch.is_tensor(array) or type(array) in _pyflame.met
        ):
            _remember(array, layout)
    return value


def require_layout(op: str, value: Any, wanted: Layout) -> None:
    """Refuse an array that is known to have its channels elsewhere."""
    known = layout_of(value)
    if known is not None and known != wanted:
        raise _mismatch(op, value, known)
