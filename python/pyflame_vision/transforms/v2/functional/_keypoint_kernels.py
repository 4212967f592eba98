"""torchvision's kernels for key points, which take plain tensors and their metadata."""

from collections.abc import Sequence
from typing import Any

from ...._support.typing import ImageT
from ..._steps.arguments import SizeLike
from ..._steps.warps import Point, Points, Range
from ._geometry import center_crop, crop, horizontal_flip, pad, resize, resized_crop, vertical_flip
from ._plain import NO_CANVAS, as_points, plain_rows, rows_and_canvas
from ._warps import affine, elastic, perspective, rotate

__all__ = [
    "affine_keypoints",
    "center_crop_keypoints",
    "crop_keypoints",
    "elastic_keypoints",
    "horizontal_flip_keypoints",
    "pad_keypoints",
    "perspective_keypoints",
    "resize_keypoints",
    "resized_crop_keypoints",
    "rotate_keypoints",
    "vertical_flip_keypoints",
]


def affine_keypoints(
    keypoints: ImageT,
    canvas_size: Sequence[int],
    angle: float,
    translate: Sequence[float],
    scale: float,
    shear: Range,
    center: Point = None,
) -> tuple[ImageT, tuple[int, int]]:
    """`affine` of plain key points, with their new canvas size."""
    points = as_points(keypoints, canvas_size)
    return rows_and_canvas(keypoints, affine(points, angle, translate, scale, shear, center=center))


def center_crop_keypoints(
    inpt: ImageT, canvas_size: Sequence[int], output_size: SizeLike
) -> tuple[ImageT, tuple[int, int]]:
    """`center_crop` of plain key points, with their new canvas size."""
    points = as_points(inpt, canvas_size)
    return rows_and_canvas(inpt, center_crop(points, output_size))


def crop_keypoints(
    keypoints: ImageT, top: int, left: int, height: int, width: int
) -> tuple[ImageT, tuple[int, int]]:
    """`crop` of plain key points, with their new canvas size."""
    points = as_points(keypoints, NO_CANVAS)
    return rows_and_canvas(keypoints, crop(points, top, left, height, width))


def elastic_keypoints(keypoints: ImageT, canvas_size: Sequence[int], displacement: Any) -> ImageT:
    """`elastic` of plain key points."""
    points = as_points(keypoints, canvas_size)
    return plain_rows(keypoints, elastic(points, displacement))


def horizontal_flip_keypoints(keypoints: ImageT, canvas_size: Sequence[int]) -> ImageT:
    """`horizontal_flip` of plain key points."""
    points = as_points(keypoints, canvas_size)
    return plain_rows(keypoints, horizontal_flip(points))


def pad_keypoints(
    keypoints: ImageT, canvas_size: Sequence[int], padding: SizeLike, padding_mode: str = "constant"
) -> tuple[ImageT, tuple[int, int]]:
    """`pad` of plain key points, with their new canvas size."""
    points = as_points(keypoints, canvas_size)
    return rows_and_canvas(keypoints, pad(points, padding, padding_mode=padding_mode))


def perspective_keypoints(
    keypoints: ImageT,
    canvas_size: Sequence[int],
    startpoints: Points | None,
    endpoints: Points | None,
    coefficients: Sequence[float] | None = None,
) -> ImageT:
    """`perspective` of plain key points."""
    points = as_points(keypoints, canvas_size)
    return plain_rows(
        keypoints, perspective(points, startpoints, endpoints, coefficients=coefficients)
    )


def resize_keypoints(
    keypoints: ImageT,
    size: SizeLike | None,
    canvas_size: Sequence[int],
    max_size: int | None = None,
) -> tuple[ImageT, tuple[int, int]]:
    """`resize` of plain key points, with their new canvas size."""
    points = as_points(keypoints, canvas_size)
    return rows_and_canvas(keypoints, resize(points, size, max_size=max_size))


def resized_crop_keypoints(
    keypoints: ImageT, top: int, left: int, height: int, width: int, size: SizeLike
) -> tuple[ImageT, tuple[int, int]]:
    """`resized_crop` of plain key points, with their new canvas size."""
    points = as_points(keypoints, NO_CANVAS)
    return rows_and_canvas(keypoints, resized_crop(points, top, left, height, width, size))


def rotate_keypoints(
    keypoints: ImageT,
    canvas_size: Sequence[int],
    angle: float,
    expand: bool = False,
    center: Point = None,
) -> tuple[ImageT, tuple[int, int]]:
    """`rotate` of plain key points, with their new canvas size."""
    points = as_points(keypoints, canvas_size)
    return rows_and_canvas(keypoints, rotate(points, angle, expand=expand, center=center))


def vertical_flip_keypoints(keypoints: ImageT, canvas_size: Sequence[int]) -> ImageT:
    """`vertical_flip` of plain key points."""
    points = as_points(keypoints, canvas_size)
    return plain_rows(keypoints, vertical_flip(points))
