"""Typed tensors that hold coordinates on an image."""

from collections.abc import Sequence
from typing import Any, Literal, Self, TypeAlias

from .._arrays.dtypes import DTypeLike
from .._support.enums import MatchingEnum
from .._support.errors import ValidationError
from ._base import TVTensor, as_tensor, retyped
from ._twins import PACKAGE

ClampingMode: TypeAlias = Literal["soft", "hard"] | None


class BoundingBoxFormat(MatchingEnum):
    """What a box's numbers mean.

    X and Y are a corner, CX and CY the centre, and R the anticlockwise angle in degrees.
    """

    __module__ = PACKAGE

    XYXY = "XYXY"
    XYWH = "XYWH"
    CXCYWH = "CXCYWH"
    XYWHR = "XYWHR"
    CXCYWHR = "CXCYWHR"
    XYXYXYXY = "XYXYXYXY"


FormatLike: TypeAlias = BoundingBoxFormat | str
_FORMATS: dict[Any, BoundingBoxFormat] = {
    key: member for member in BoundingBoxFormat for key in (member, member.name)
}


def box_format(op: str, value: FormatLike) -> BoundingBoxFormat:
    try:
        return _FORMATS[value.upper() if isinstance(value, str) else value]
    except (KeyError, TypeError):
        names = ", ".join(BoundingBoxFormat.__members__)
        raise ValidationError(f"[{op}] format {value!r} is not one of {names}") from None


def checked_clamping_mode(op: str, value: Any) -> Any:
    if value not in (None, "soft", "hard"):
        raise ValidationError(f"[{op}] clamping_mode {value!r} is not 'soft', 'hard' or None")
    return value


def is_rotated_bounding_format(format: FormatLike) -> bool:
    """Whether boxes of this format have an angle."""
    return box_format("is_rotated_bounding_format", format).name in ("XYWHR", "CXCYWHR", "XYXYXYXY")


def _box_rows(tensor: Any) -> Any:
    if tensor.ndim not in (1, 2):
        raise ValidationError(
            f"[BoundingBoxes] it takes one box or a row for each, got shape {tuple(tensor.shape)}"
        )
    return tensor[None] if tensor.ndim == 1 else tensor


def _point_rows(tensor: Any) -> Any:
    if tensor.ndim == 1:
        return tensor[None]
    if tensor.shape[-1:] != (2,):
        raise ValidationError(f"[KeyPoints] it takes shape [..., 2], got {tuple(tensor.shape)}")
    return tensor


class BoundingBoxes(TVTensor):
    """Boxes, a row for each, on an image of `canvas_size` (height, width).

    After moving them, transforms keep them on the canvas unless `clamping_mode` is None. "soft"
    lets the corners of a rotated box stick out where "hard" would cut off part of the object.
    """

    __module__ = PACKAGE

    format: BoundingBoxFormat
    canvas_size: tuple[int, int]
    clamping_mode: ClampingMode

    def __new__(
        cls,
        data: Any,
        *,
        format: FormatLike,
        canvas_size: Sequence[int],
        clamping_mode: ClampingMode = "soft",
        dtype: DTypeLike = None,
        device: Any = None,
        requires_grad: bool | None = None,
    ) -> Self:
        tensor = as_tensor(data, dtype, device, requires_grad)
        format = box_format("BoundingBoxes", format)
        if is_rotated_bounding_format(format) and "float" not in str(tensor.dtype):
            raise ValidationError(
                f"[BoundingBoxes] rotated boxes must be floating point, got {tensor.dtype}"
            )
        return cls._holding(
            _box_rows(tensor),
            format=format,
            canvas_size=canvas_size,
            clamping_mode=checked_clamping_mode("BoundingBoxes", clamping_mode),
        )

    @classmethod
    def wrap(cls, tensor: Any, like: Any, **kwargs: Any) -> Any:
        """`tensor` as boxes with the format, canvas and clamping of `like`, or those given."""
        if "format" in kwargs:  # torchvision's boxes need the member of torchvision's enum.
            members: Any = BoundingBoxFormat if isinstance(like.format, str) else type(like.format)
            kwargs["format"] = members[box_format("wrap", kwargs["format"]).name]
        checked_clamping_mode("wrap", kwargs.get("clamping_mode"))
        return retyped(_box_rows(tensor), like, kwargs)


class KeyPoints(TVTensor):
    """Points (x, y), [..., 2], on an image of `canvas_size` (height, width)."""

    __module__ = PACKAGE

    canvas_size: tuple[int, int]

    def __new__(
        cls,
        data: Any,
        *,
        canvas_size: Sequence[int],
        dtype: DTypeLike = None,
        device: Any = None,
        requires_grad: bool | None = None,
    ) -> Self:
        tensor = as_tensor(data, dtype, device, requires_grad)
        return cls._holding(_point_rows(tensor), canvas_size=canvas_size)

    @classmethod
    def wrap(cls, tensor: Any, like: Any, **kwargs: Any) -> Any:
        """`tensor` as points on the canvas of `like`, or the one given."""
        return retyped(_point_rows(tensor), like, kwargs)
