"""Warps, and many crops at once."""

from collections.abc import Sequence
from typing import Any

from .... import _core
from ...._support.enums import InterpolationMode
from ...._support.errors import ValidationError
from ...._support.typing import ImageT
from ..._engine.kernels import dispatching
from ..._engine.run import apply_function
from ..._steps import multi_crop as _multi_crop
from ..._steps import warps as steps
from ..._steps.arguments import FillLike, InterpolationLike, SizeLike
from ..._steps.warps import Point, Points, Range

V2 = _core.Api.V2


@dispatching
def rotate(
    inpt: ImageT,
    angle: float,
    interpolation: InterpolationLike = InterpolationMode.NEAREST,
    expand: bool = False,
    center: Point = None,
    fill: FillLike = None,
) -> ImageT:
    """Turn counter-clockwise by degrees. `expand` grows the canvas to hold the whole image."""
    return apply_function(steps.rotate(V2, angle, interpolation, expand, center, fill), inpt)


@dispatching
def affine(
    inpt: ImageT,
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
        steps.affine(V2, angle, translate, scale, shear, interpolation, fill, center), inpt
    )


@dispatching
def elastic(
    inpt: ImageT,
    displacement: Any,
    interpolation: InterpolationLike = InterpolationMode.BILINEAR,
    fill: FillLike = None,
) -> ImageT:
    """Sample each pixel at an (x, y) offset from [1, H, W, 2], where 2 is the whole side."""
    return apply_function(steps.elastic(V2, displacement, interpolation, fill), inpt)


elastic_transform = elastic


@dispatching
def perspective(
    inpt: ImageT,
    startpoints: Points | None,
    endpoints: Points | None,
    interpolation: InterpolationLike = InterpolationMode.BILINEAR,
    fill: FillLike = None,
    coefficients: Sequence[float] | None = None,
) -> ImageT:
    """Move the four `startpoints` to the `endpoints`, or apply the eight `coefficients`."""
    if coefficients is None:
        coefficients = steps.coefficients(startpoints, endpoints)
    elif startpoints is not None and endpoints is not None:
        raise ValidationError("[perspective] give the points or the coefficients, not both")
    return apply_function(steps.perspective(V2, coefficients, interpolation, fill), inpt)


@dispatching
def five_crop(inpt: ImageT, size: SizeLike) -> tuple[ImageT, ...]:
    """The top left, top right, bottom left, bottom right and centre."""
    return _multi_crop.five_crop(V2, inpt, size)


@dispatching
def ten_crop(inpt: ImageT, size: SizeLike, vertical_flip: bool = False) -> tuple[ImageT, ...]:
    """The five crops of the image, then the five of its mirror image."""
    return _multi_crop.ten_crop(V2, inpt, size, vertical_flip)
