"""Where an array's channels are: by its shape, or by a label that we or the user gave it.

`pipe` reads arrays as HWC and transforms read tensors as CHW, so a result of one could be misread
by the other. A label holds for the labelled object, and for views that keep its last three axes.
"""

import weakref
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._frameworks import pyflame as _pyflame
from .._frameworks import torch as _torch
from .._support.errors import ValidationError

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
        return tuple(map(abs, array.strides[-3:]))
    return array.stride()[-3:] if hasattr(array, "stride") else ()  # PyFlame's have no views.


def _remember(array: Any, layout: Layout) -> None:
    key, forget = id(array), labels.pop
    watcher = weakref.ref(array, lambda _: forget(key, None))
    labels[key] = _Label(layout, _image_strides(array), watcher)


def _base_of(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        return array.base
    if not _torch.is_tensor(array):
        return None
    with _torch.module._C.DisableTorchFunctionSubclass():  # A subclass's hook takes microseconds.
        return array._base


def _recall(array: Any) -> Layout | None:
    label = labels.get(id(array)) or labels.get(id(_base_of(array)))
    return label.layout if label and label.strides == _image_strides(array) else None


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


def require_layout(op: str, value: Any, wanted: Literal["CHW"]) -> None:
    """Refuse an array that is known to have its channels elsewhere."""
    if layout_of(value) not in (None, wanted):
        raise ValidationError(
            f"[{op}] this array of shape {tuple(value.shape)} has its channels last, but it would "
            "be read as [..., C, H, W]; end the pipe in to_planar(), or move the channel axis"
        )


def _looks_channels_first(shape: tuple[int, ...]) -> bool:
    return len(shape) >= 3 and shape[-3] <= MOST_CHANNELS < shape[-2] and shape[-1] > MOST_CHANNELS


def channels_come_first(array: Any) -> bool:
    """How a NumPy array is read: by its label, or else by its shape."""
    known = _recall(array)
    return _looks_channels_first(array.shape) if known is None else known == "CHW"


def is_guessed_channels_first(value: Any) -> bool:
    return (
        isinstance(value, np.ndarray) and _looks_channels_first(value.shape) and not _recall(value)
    )


def array_result(pixels: _core.Tensor, like: Any) -> Any:
    """Pixels that are laid out as `like` is, as a NumPy array that is read so again."""
    if pixels.dtype is _core.DType.bfloat16:
        raise TypeError("NumPy has no bfloat16; pass a tensor, or convert to another dtype")
    array = pixels.numpy()
    if not isinstance(like, np.ndarray) or array.ndim < like.ndim:  # Patches have no channels.
        return array
    known = _recall(like)
    if known is None:
        is_planar = _looks_channels_first(like.shape)
        if is_planar == _looks_channels_first(array.shape):
            return array
        known = "CHW" if is_planar else "HWC"
    return labelled(array, known)


def with_layout(array: NDArray[Any], layout: Layout) -> NDArray[Any]:
    """A view of a NumPy array that is read as "CHW" or as "HWC", whatever its shape.

    That also holds for the results of transforms, and for slices that keep its last three axes.
    It does not hold for a copy.
    """
    if layout not in ("HWC", "CHW"):
        raise ValidationError(f"[with_layout] layout {layout!r} is not 'HWC' or 'CHW'")
    if not isinstance(array, np.ndarray):
        raise TypeError(f"[with_layout] it takes a NumPy array, got {type(array).__name__}")
    if array.ndim < 3:
        raise ValidationError(f"[with_layout] shape {array.shape} has no axis of channels")
    # Slices name the last array in their chain of bases, so the chain must end at this view.
    return labelled(np.asarray(memoryview(array)), layout)  # type: ignore[arg-type]
