"""Arguments that the functions of this package share."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import PIL.ImageColor
from numpy.typing import NDArray

from .. import _core
from .._arrays.layouts import array_result, labelled
from .._arrays.plain import detached, has_channels_last, in_framework_of
from .._frameworks import torch as _torch
from .._support.errors import ValidationError
from .._tensor import Tensor

Color: TypeAlias = str | tuple[int, ...]
Colors: TypeAlias = Color | Sequence[Color]

_PALETTE_STEPS = (2**25 - 1, 2**15 - 1, 2**21 - 1)


def like_input(image: Any, planes: _core.Tensor) -> Any:
    """[C, H, W] pixels in the framework, layout and device of `image`."""
    if has_channels_last(image):
        return array_result(planes.move_axis(0, 2).clone(), image)
    if isinstance(image, np.ndarray) and image.ndim > 2:
        return array_result(planes, image)
    result = in_framework_of(image, planes)
    return result.to(image.device) if _torch.is_tensor(image) else labelled(result, "CHW")


def numbers_of(op: str, name: str, value: Any) -> NDArray[Any]:
    """Coordinates or flags, from any array or nested list."""
    try:
        native = Tensor(detached(value))
    except (TypeError, ValueError):
        raise TypeError(f"[{op}] {name} must be an array of numbers, got {value!r}") from None
    if native._native.dtype is _core.DType.bfloat16:
        return (native._bits().astype(np.uint32) << 16).view(np.float32)
    return native.numpy()


def whole_pixels(op: str, name: str, coordinates: NDArray[Any]) -> NDArray[np.int64]:
    """Truncated. Pillow would take very long over a shape that lies absurdly far away."""
    farthest = 2**24
    if not (np.abs(coordinates.astype(np.float64)) <= farthest).all():
        raise ValidationError(f"[{op}] {name} must be finite and within {farthest} pixels")
    return coordinates.astype(np.int64)


def colors_for(op: str, colors: Colors | None, count: int) -> list[tuple[int, ...]]:
    """One colour for each of `count` objects, from none, one or a list."""
    if colors is None:
        return [tuple(index * step % 255 for step in _PALETTE_STEPS) for index in range(count)]
    if not isinstance(colors, list):
        if isinstance(colors, tuple) and len(colors) != 3:
            raise ValidationError(f"[{op}] a colour is (red, green, blue), got {colors!r}")
        return [_levels_of(op, colors)] * count
    if len(colors) < count:
        raise ValidationError(f"[{op}] there are {count} objects, but only {len(colors)} colours")
    return [_levels_of(op, color) for color in colors[:count]]


def _levels_of(op: str, color: Any) -> tuple[int, ...]:
    try:
        levels = PIL.ImageColor.getrgb(color) if isinstance(color, str) else tuple(map(int, color))
    except (TypeError, ValueError):
        levels = ()
    if len(levels) not in (3, 4) or not all(0 <= level <= 255 for level in levels):
        raise ValidationError(
            f"[{op}] {color!r} is not a colour's name, or (red, green, blue) from 0 to 255"
        )
    return levels
