"""Resizing, cropping, padding and flipping."""

from .... import _core
from ...._support.enums import InterpolationMode
from ...._support.typing import ImageT
from ..._engine.kernels import dispatching
from ..._engine.run import apply_function
from ..._steps import basic as _steps
from ..._steps.arguments import FillLike, InterpolationLike, SizeLike

V2 = _core.Api.V2


@dispatching
def resize(
    inpt: ImageT,
    size: SizeLike | None,
    interpolation: InterpolationLike = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> ImageT:
    """Resize to (height, width), or bring the shorter edge to `size`."""
    return apply_function(_steps.resize(V2, size, interpolation, max_size, antialias), inpt)


@dispatching
def crop(inpt: ImageT, top: int, left: int, height: int, width: int) -> ImageT:
    """Crop. What lies outside the image is zero."""
    return apply_function(_steps.crop(V2, top, left, height, width), inpt)


@dispatching
def center_crop(inpt: ImageT, output_size: SizeLike) -> ImageT:
    """Crop the centre. An image that is too small is padded with zeros."""
    return apply_function(_steps.center_crop(V2, output_size), inpt)


@dispatching
def resized_crop(
    inpt: ImageT,
    top: int,
    left: int,
    height: int,
    width: int,
    size: SizeLike,
    interpolation: InterpolationLike = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
) -> ImageT:
    """Crop, then resize, in one pass."""
    step = _steps.resized_crop(V2, (top, left, height, width), size, interpolation, antialias)
    return apply_function(step, inpt)


@dispatching
def pad(
    inpt: ImageT, padding: SizeLike, fill: FillLike = None, padding_mode: str = "constant"
) -> ImageT:
    """Pad all sides, (left and right, top and bottom), or (left, top, right, bottom)."""
    return apply_function(_steps.pad(V2, padding, fill, padding_mode), inpt)


@dispatching
def horizontal_flip(inpt: ImageT) -> ImageT:
    """Mirror left to right."""
    return apply_function(_core.HorizontalFlip(V2), inpt)


@dispatching
def vertical_flip(inpt: ImageT) -> ImageT:
    """Mirror top to bottom."""
    return apply_function(_core.VerticalFlip(V2), inpt)


hflip = horizontal_flip
vflip = vertical_flip
