"""Warps, and many crops at once."""

from collections.abc import Sequence
from typing import Any

from ... import _core
from ..._support.enums import InterpolationMode
from ..._support.typing import ImageT
from .._engine.run import apply_function
from .._steps import multi_crop as _multi_crop
from .._steps import warps as steps
from .._steps.arguments import FillLike, InterpolationLike, SizeLike
from .._steps.warps import Point, Points, Range

V1 = _core.Api.V1


def rotate(
    img: ImageT,
    angle: float,
    interpolation: InterpolationLike = InterpolationMode.NEAREST,
    expand: bool = False,
    center: Point = None,
    fill: FillLike = None,
) -> ImageT:
    """Turn counter-clockwise by degrees. `expand` grows the canvas to hold the whole image."""
    return apply_function(steps.rotate(V1, angle, interpolation, expand, center, fill), img)


def affine(
    img: ImageT,
    angle: float,
    translate: Sequence[float],
    scale: float,
    shear: Range,
    interpolation: InterpolationLike = InterpolationMode.NEAREST,
    fill: FillLike = None,
    center: Point = None,
) -> ImageT:
    """Shear, scale and turn clockwise about `center`, then translate. Angles are in degrees."""
    return apply_function(
        steps.affine(V1, angle, translate, scale, shear, interpolation, fill, center), img
    )


def elastic_transform(
    img: ImageT,
    displacement: Any,
    interpolation: InterpolationLike = InterpolationMode.BILINEAR,
    fill: FillLike = None,
) -> ImageT:
    """Sample each pixel at an (x, y) offset from [1, H, W, 2], where 2 is the whole side."""
    return apply_function(steps.elastic(V1, displacement, interpolation, fill), img)


def perspective(
    img: ImageT,
    startpoints: Points,
    endpoints: Points,
    interpolation: InterpolationLike = InterpolationMode.BILINEAR,
    fill: FillLike = None,
) -> ImageT:
    """Move the four `startpoints` to the `endpoints`."""
    return apply_function(
        steps.perspective(V1, steps.coefficients(startpoints, endpoints), interpolation, fill), img
    )


def five_crop(img: ImageT, size: SizeLike) -> tuple[ImageT, ...]:
    """The top left, top right, bottom left, bottom right and centre."""
    return _multi_crop.five_crop(V1, img, size)


def ten_crop(img: ImageT, size: SizeLike, vertical_flip: bool = False) -> tuple[ImageT, ...]:
    """The five crops of the image, then the five of its mirror image."""
    return _multi_crop.ten_crop(V1, img, size, vertical_flip)
