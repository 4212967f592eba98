"""Typing a kernel's plain input for a functional, and making the result plain again."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .... import tv_tensors
from ...._arrays.plain import is_array
from ...._support.errors import ValidationError
from ...._support.typing import ImageT
from ....tv_tensors._annotations import ClampingMode, FormatLike
from ....tv_tensors._base import untyped

NO_CANVAS = (1, 1)
"""For a crop, whose result does not depend on the canvas that it starts from."""


def _rows(what: str, value: Any) -> Any:
    if not is_array(value):
        raise TypeError(f"{what} must be a tensor or a NumPy array, got {type(value).__name__}")
    if value.ndim == 0:
        raise ValidationError(f"{what} must have an axis of coordinates, got one number")
    return untyped(value).reshape(math.prod(value.shape[:-1]), value.shape[-1])


def as_boxes(
    boxes: Any, format: FormatLike, canvas_size: Sequence[int], clamping_mode: ClampingMode = "soft"
) -> Any:
    return tv_tensors.BoundingBoxes(
        _rows("boxes", boxes), format=format, canvas_size=canvas_size, clamping_mode=clamping_mode
    )


def as_points(points: Any, canvas_size: Sequence[int]) -> Any:
    return tv_tensors.KeyPoints(_rows("key points", points), canvas_size=canvas_size)


def plain_like(given: ImageT, result: Any) -> ImageT:
    plain: Any = untyped(result)
    return plain.numpy() if isinstance(given, np.ndarray) else plain


def plain_rows(given: Any, result: Any) -> Any:
    return plain_like(given, result).reshape(tuple(given.shape))


def rows_and_canvas(given: ImageT, result: Any) -> tuple[ImageT, tuple[int, int]]:
    height, width = result.canvas_size
    return plain_rows(given, result), (height, width)
