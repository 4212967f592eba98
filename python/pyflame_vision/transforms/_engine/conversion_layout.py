"""`ToTensor` and its kin read a NumPy array as [H, W, C], even one that looks channels-first."""

from typing import Any

import numpy as np

from ... import _core
from ..._arrays.layouts import is_guessed_channels_first, with_layout
from ..._samples import values as _values
from ..._samples.lazy import LazyImage, lazy
from ..._support.errors import ValidationError

_ARRAY = _core.Kind.ARRAY
_ARRAYS = (np.ndarray, LazyImage)


def first_conversion(steps: list[_core.Transform]) -> int | None:
    return next((i for i, step in enumerate(steps) if step.name in _values.CONVERSIONS), None)


def _is_guessed(leaf: Any) -> bool:
    """Whether only its shape says that a NumPy array, lazy or not, has its channels first."""
    if type(leaf) is LazyImage:
        return leaf._image.kind is _ARRAY and is_guessed_channels_first(leaf._like)
    return is_guessed_channels_first(leaf)


def read_as_by_torchvision(leaf: Any) -> Any:
    if not _is_guessed(leaf):
        return leaf
    if type(leaf) is not LazyImage:
        return with_layout(leaf, "HWC")
    return lazy(read_as_by_torchvision(leaf.eval()))


def refuse_guessed_conversion(given: Any, made: _core.Image | None) -> None:
    if made is not None and made.kind is not _ARRAY and _is_guessed(given):
        raise ValidationError(
            f"[transforms] an array of shape {given.shape} is [C, H, W] to most steps, but "
            "[H, W, C] to ToTensor, ToImage and ToPILImage; where those are in a fused container, "
            "say which it is with pyflame_vision.with_layout"
        )


def holds_guesses(leaves: list[Any]) -> bool:
    for leaf in leaves:  # noqa: SIM110 (a generator costs more than the test does)
        if isinstance(leaf, _ARRAYS) and _is_guessed(leaf):
            return True
    return False
