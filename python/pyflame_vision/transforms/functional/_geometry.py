"""Resizing, cropping, padding and flipping."""

from ... import _core
from ..._support.enums import InterpolationMode
from ..._support.typing import ImageT
from .._engine.run import apply_function
from .._steps import basic as _steps
from .._steps.arguments import FillLike, InterpolationLike, SizeLike

V1 = _core.Api.V1


def resize(
    img: ImageT,
    size: SizeLike,
    interpolation: InterpolationLike = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> ImageT:
    """Resize to (height, width), or bring the shorter edge to `size`."""
    return apply_function(_steps.resize(V1, size, interpolation, max_size, antialias), img)


def crop(img: ImageT, top: int, left: int, height: int, width: int) -> ImageT:
    """Crop. What lies outside the image is zero."""
    return apply_function(_steps.crop(V1, top, left, height, width), img)


def center_crop(img: ImageT, output_size: SizeLike) -> ImageT:
    """Crop the centre. An image that is too small is padded with zeros."""
    return apply_function(_steps.center_crop(V1, output_size), img)


def resized_crop(
    img: ImageT,
    top: int,
    left: int,
    height: int,
    width: int,
    size: SizeLike,
    interpolation: InterpolationLike = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
) -> ImageT:
    """Crop, then resize, in one pass."""
    step = _steps.resized_crop(V1, (top, left, height, width), size, interpolation, antialias)
    return apply_function(step, img)


def pad(
    img: ImageT, padding: SizeLike, fill: FillLike = 0, padding_mode: str = "constant"
) -> ImageT:
    """Pad all sides, (left and right, top and bottom), or (left, top, right, bottom)."""
    return apply_function(_steps.pad(V1, padding, fill, padding_mode), img)


def hflip(img: ImageT) -> ImageT:
    """Mirror left to right."""
    return apply_function(_core.HorizontalFlip(V1), img)


def vflip(img: ImageT) -> ImageT:
    """Mirror top to bottom."""
    return apply_function(_core.VerticalFlip(V1), img)
