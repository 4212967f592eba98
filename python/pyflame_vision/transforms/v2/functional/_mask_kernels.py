"""torchvision's kernels for masks, [..., H, W], which take and give plain tensors."""

from collections.abc import Sequence
from typing import Any

from ...._support.enums import InterpolationMode
from ...._support.typing import ImageT
from ....tv_tensors import Mask
from ..._steps.arguments import FillLike, InterpolationLike, SizeLike
from ..._steps.warps import Point, Points, Range
from ._geometry import center_crop, crop, horizontal_flip, pad, resize, resized_crop, vertical_flip
from ._plain import plain_like
from ._warps import affine, elastic, perspective, rotate

__all__ = [
    "affine_mask",
    "center_crop_mask",
    "crop_mask",
    "elastic_mask",
    "horizontal_flip_mask",
    "pad_mask",
    "perspective_mask",
    "resize_mask",
    "resized_crop_mask",
    "rotate_mask",
    "vertical_flip_mask",
]


def affine_mask(
    mask: ImageT,
    angle: float,
    translate: Sequence[float],
    scale: float,
    shear: Range,
    fill: FillLike = None,
    center: Point = None,
) -> ImageT:
    """`affine` of a plain mask."""
    return plain_like(
        mask, affine(Mask(mask), angle, translate, scale, shear, fill=fill, center=center)
    )


def center_crop_mask(mask: ImageT, output_size: SizeLike) -> ImageT:
    """`center_crop` of a plain mask."""
    return plain_like(mask, center_crop(Mask(mask), output_size))


def crop_mask(mask: ImageT, top: int, left: int, height: int, width: int) -> ImageT:
    """`crop` of a plain mask."""
    return plain_like(mask, crop(Mask(mask), top, left, height, width))


def elastic_mask(mask: ImageT, displacement: Any, fill: FillLike = None) -> ImageT:
    """`elastic` of a plain mask."""
    return plain_like(mask, elastic(Mask(mask), displacement, fill=fill))


def horizontal_flip_mask(mask: ImageT) -> ImageT:
    """`horizontal_flip` of a plain mask."""
    return plain_like(mask, horizontal_flip(Mask(mask)))


def pad_mask(
    mask: ImageT, padding: SizeLike, fill: FillLike = None, padding_mode: str = "constant"
) -> ImageT:
    """`pad` of a plain mask."""
    return plain_like(mask, pad(Mask(mask), padding, fill, padding_mode))


def perspective_mask(
    mask: ImageT,
    startpoints: Points | None,
    endpoints: Points | None,
    fill: FillLike = None,
    coefficients: Sequence[float] | None = None,
) -> ImageT:
    """`perspective` of a plain mask."""
    return plain_like(
        mask, perspective(Mask(mask), startpoints, endpoints, fill=fill, coefficients=coefficients)
    )


def resize_mask(
    mask: ImageT,
    size: SizeLike | None,
    interpolation: InterpolationLike = InterpolationMode.BILINEAR,
    max_size: int | None = None,
) -> ImageT:
    """`resize` of a plain mask."""
    return plain_like(mask, resize(Mask(mask), size, interpolation, max_size))


def resized_crop_mask(
    mask: ImageT, top: int, left: int, height: int, width: int, size: SizeLike
) -> ImageT:
    """`resized_crop` of a plain mask."""
    return plain_like(mask, resized_crop(Mask(mask), top, left, height, width, size))


def rotate_mask(
    mask: ImageT, angle: float, expand: bool = False, center: Point = None, fill: FillLike = None
) -> ImageT:
    """`rotate` of a plain mask."""
    return plain_like(mask, rotate(Mask(mask), angle, expand=expand, center=center, fill=fill))


def vertical_flip_mask(mask: ImageT) -> ImageT:
    """`vertical_flip` of a plain mask."""
    return plain_like(mask, vertical_flip(Mask(mask)))
