"""Typed tensors that hold pixels."""

from typing import Any, Self

from .._arrays.dtypes import DTypeLike
from .._support.errors import ValidationError
from ._base import TVTensor, as_tensor
from ._twins import PACKAGE


def _require_axes(name: str, tensor: Any, count: int) -> None:
    if tensor.ndim < count:
        raise ValidationError(f"[{name}] it needs {count} or more axes, got {tuple(tensor.shape)}")


class Image(TVTensor):
    """An image, [..., C, H, W]."""

    __module__ = PACKAGE

    def __new__(
        cls,
        data: Any,
        *,
        dtype: DTypeLike = None,
        device: Any = None,
        requires_grad: bool | None = None,
    ) -> Self:
        tensor = as_tensor(data, dtype, device, requires_grad)
        _require_axes("Image", tensor, 2)
        return cls._holding(tensor[None] if tensor.ndim == 2 else tensor)


class Video(TVTensor):
    """Frames, [..., T, C, H, W]. All of them get the same draws."""

    __module__ = PACKAGE

    def __new__(
        cls,
        data: Any,
        *,
        dtype: DTypeLike = None,
        device: Any = None,
        requires_grad: bool | None = None,
    ) -> Self:
        tensor = as_tensor(data, dtype, device, requires_grad)
        _require_axes("Video", tensor, 4)
        return cls._holding(tensor)


class Mask(TVTensor):
    """Labels per pixel, [..., H, W]. It moves with the image, and is never blended or coloured."""

    __module__ = PACKAGE

    def __new__(
        cls,
        data: Any,
        *,
        dtype: DTypeLike = None,
        device: Any = None,
        requires_grad: bool | None = None,
    ) -> Self:
        return cls._holding(as_tensor(data, dtype, device, requires_grad))
