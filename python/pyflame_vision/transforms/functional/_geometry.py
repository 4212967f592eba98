"""Resizing, cropping, padding and flipping."""

from typing import Any

from ... import _core
from ..._enums import InterpolationMode
from .. import _steps
from .._arguments import FillLike, InterpolationLike, SizeLike
from .._run import apply_function

V1 = _core.Api.V1


def resize(
    img: Any,
    size: SizeLike,
    interpolation: InterpolationLike = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Any:
    """Resize to (height, width), or bring the shorter edge to `size`."""
    return apply_function(_steps.resize(V1, size, interpolation, max_size, antialias), img)


def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    """Crop. What lies outside the image is zero."""
    return apply_function(_steps.crop(V1, top, left, height, width), img)


def center_crop(img: Any, output_size: SizeLike) -> Any:
    """Crop the centre. An image that is too small is padded with zeros."""
    return apply_function(_steps.center_crop(V1, output_size), img)


def resized_crop(
    img: Any,
    top: int,
    left: int,
    height: int,
    width: int,
    size: SizeLike,
    interpolation: InterpolationLike = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
) -> Any:
    """Crop, then resize, in one pass."""
    step = _steps.resized_crop(V1, (top, left, height, width), size, interpolation, antialias)
    return apply_function(step, img)


def pad(img: Any, padding: SizeLike, fill: FillLike = 0, padding_mode: str = "constant") -> Any:
    """Pad all sides, (left and right, top and bottom), or (left, top, right, bottom)."""
    return apply_function(_steps.pad(V1, padding, fill, padding_mode), img)


def hflip(img: Any) -> Any:
    """Mirror left to right."""
    return apply_function(_core.HorizontalFlip(V1), img)


def vflip(img: Any) -> Any:
    """Mirror top to bottom."""
    return apply_function(_core.VerticalFlip(V1), img)
