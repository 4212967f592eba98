"""torchvision's kernels for boxes, which take plain tensors and their metadata."""

from collections.abc import Sequence
from typing import Any

from ...._support.typing import ImageT
from ....tv_tensors import BoundingBoxFormat
from ....tv_tensors._annotations import ClampingMode, FormatLike
from ..._steps.arguments import SizeLike
from ..._steps.warps import Point, Points, Range
from ._geometry import center_crop, crop, horizontal_flip, pad, resize, resized_crop, vertical_flip
from ._plain import NO_CANVAS, as_boxes, plain_rows, rows_and_canvas
from ._warps import affine, elastic, perspective, rotate

__all__ = [
    "affine_bounding_boxes",
    "center_crop_bounding_boxes",
    "crop_bounding_boxes",
    "elastic_bounding_boxes",
    "horizontal_flip_bounding_boxes",
    "pad_bounding_boxes",
    "perspective_bounding_boxes",
    "resize_bounding_boxes",
    "resized_crop_bounding_boxes",
    "rotate_bounding_boxes",
    "vertical_flip_bounding_boxes",
]


def affine_bounding_boxes(
    bounding_boxes: ImageT,
    format: FormatLike,
    canvas_size: Sequence[int],
    angle: float,
    translate: Sequence[float],
    scale: float,
    shear: Range,
    center: Point = None,
    clamping_mode: ClampingMode = "soft",
) -> ImageT:
    """`affine` of plain boxes."""
    boxes = as_boxes(bounding_boxes, format, canvas_size, clamping_mode)
    return plain_rows(bounding_boxes, affine(boxes, angle, translate, scale, shear, center=center))


def center_crop_bounding_boxes(
    bounding_boxes: ImageT,
    format: FormatLike,
    canvas_size: Sequence[int],
    output_size: SizeLike,
    clamping_mode: ClampingMode = "soft",
) -> tuple[ImageT, tuple[int, int]]:
    """`center_crop` of plain boxes, with their new canvas size."""
    boxes = as_boxes(bounding_boxes, format, canvas_size, clamping_mode)
    return rows_and_canvas(bounding_boxes, center_crop(boxes, output_size))


def crop_bounding_boxes(
    bounding_boxes: ImageT,
    format: FormatLike,
    top: int,
    left: int,
    height: int,
    width: int,
    clamping_mode: ClampingMode = "soft",
) -> tuple[ImageT, tuple[int, int]]:
    """`crop` of plain boxes, with their new canvas size."""
    boxes = as_boxes(bounding_boxes, format, NO_CANVAS, clamping_mode)
    return rows_and_canvas(bounding_boxes, crop(boxes, top, left, height, width))


def elastic_bounding_boxes(
    bounding_boxes: ImageT,
    format: FormatLike,
    canvas_size: Sequence[int],
    displacement: Any,
    clamping_mode: ClampingMode = "soft",
) -> ImageT:
    """`elastic` of plain boxes."""
    boxes = as_boxes(bounding_boxes, format, canvas_size, clamping_mode)
    return plain_rows(bounding_boxes, elastic(boxes, displacement))


def horizontal_flip_bounding_boxes(
    bounding_boxes: ImageT, format: FormatLike, canvas_size: Sequence[int]
) -> ImageT:
    """`horizontal_flip` of plain boxes."""
    boxes = as_boxes(bounding_boxes, format, canvas_size)
    return plain_rows(bounding_boxes, horizontal_flip(boxes))


def pad_bounding_boxes(
    bounding_boxes: ImageT,
    format: FormatLike,
    canvas_size: Sequence[int],
    padding: SizeLike,
    padding_mode: str = "constant",
    clamping_mode: ClampingMode = "soft",
) -> tuple[ImageT, tuple[int, int]]:
    """`pad` of plain boxes, with their new canvas size."""
    boxes = as_boxes(bounding_boxes, format, canvas_size, clamping_mode)
    return rows_and_canvas(bounding_boxes, pad(boxes, padding, padding_mode=padding_mode))


def perspective_bounding_boxes(
    bounding_boxes: ImageT,
    format: FormatLike,
    canvas_size: Sequence[int],
    startpoints: Points | None,
    endpoints: Points | None,
    coefficients: Sequence[float] | None = None,
    clamping_mode: ClampingMode = "soft",
) -> ImageT:
    """`perspective` of plain boxes."""
    boxes = as_boxes(bounding_boxes, format, canvas_size, clamping_mode)
    return plain_rows(
        bounding_boxes, perspective(boxes, startpoints, endpoints, coefficients=coefficients)
    )


def resize_bounding_boxes(
    bounding_boxes: ImageT,
    canvas_size: Sequence[int],
    size: SizeLike | None,
    max_size: int | None = None,
    format: FormatLike = BoundingBoxFormat.XYXY,
    clamping_mode: ClampingMode = "soft",
) -> tuple[ImageT, tuple[int, int]]:
    """`resize` of plain boxes, with their new canvas size."""
    boxes = as_boxes(bounding_boxes, format, canvas_size, clamping_mode)
    return rows_and_canvas(bounding_boxes, resize(boxes, size, max_size=max_size))


def resized_crop_bounding_boxes(
    bounding_boxes: ImageT,
    format: FormatLike,
    top: int,
    left: int,
    height: int,
    width: int,
    size: SizeLike,
    clamping_mode: ClampingMode = "soft",
) -> tuple[ImageT, tuple[int, int]]:
    """`resized_crop` of plain boxes, with their new canvas size."""
    boxes = as_boxes(bounding_boxes, format, NO_CANVAS, clamping_mode)
    return rows_and_canvas(bounding_boxes, resized_crop(boxes, top, left, height, width, size))


def rotate_bounding_boxes(
    bounding_boxes: ImageT,
    format: FormatLike,
    canvas_size: Sequence[int],
    angle: float,
    expand: bool = False,
    center: Point = None,
    clamping_mode: ClampingMode = "soft",
) -> tuple[ImageT, tuple[int, int]]:
    """`rotate` of plain boxes, with their new canvas size."""
    boxes = as_boxes(bounding_boxes, format, canvas_size, clamping_mode)
    return rows_and_canvas(bounding_boxes, rotate(boxes, angle, expand=expand, center=center))


def vertical_flip_bounding_boxes(
    bounding_boxes: ImageT, format: FormatLike, canvas_size: Sequence[int]
) -> ImageT:
    """`vertical_flip` of plain boxes."""
    boxes = as_boxes(bounding_boxes, format, canvas_size)
    return plain_rows(bounding_boxes, vertical_flip(boxes))
