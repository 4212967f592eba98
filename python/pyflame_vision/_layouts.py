"""Remembers where the channels are in the other libraries' arrays that we made.

`pipe` reads arrays as HWC and transforms read tensors as CHW, so a result of one could be misread
by the other. A label holds for the labelled object, and for views that keep its last three axes.
"""

import weakref
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ._errors import ValidationError

Layout: TypeAlias = Literal["HWC", "CHW"]

MOST_CHANNELS = 4
"""A longer last axis is not taken for channels unless it is known to be that."""


class _Label(NamedTuple):
    layout: Layout
    strides: tuple[int, ...]
    watcher: weakref.ref[Any]


_labels: dict[int, _Label] = {}


def _image_strides(array: Any) -> tuple[int, ...]:
    if isinstance(array, np.ndarray):
        return array.strides[-3:]
    return array.stride()[-3:] if hasattr(array, "stride") else ()  # PyFlame's have no views.


def remember(array: Any, layout: Layout) -> None:
    key, forget = id(array), _labels.pop
    watcher = weakref.ref(array, lambda _: forget(key, None))
    _labels[key] = _Label(layout, _image_strides(array), watcher)


def recall(array: Any) -> Layout | None:
    if not _labels:
        return None
    label = _labels.get(id(array))
    if label is None:
        base = array.base if isinstance(array, np.ndarray) else getattr(array, "_base", None)
        label = _labels.get(id(base))
    return label.layout if label and label.strides == _image_strides(array) else None


def mismatch(op: str, array: Any, known: Layout) -> ValidationError:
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
