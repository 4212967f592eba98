"""An image's type, dtype, range and size."""

from collections.abc import Sequence
from typing import Any

import PIL.Image

from ... import _core
from ..._arrays.dtypes import DTypeLike, float32
from ..._samples.leaves import dimensions_of
from ..._support.typing import AnyTensor, ImageT
from .._engine.run import apply_function, apply_in_place
from .._steps import basic as _steps

V1 = _core.Api.V1


def to_tensor(pic: Any) -> AnyTensor:
    """A PIL image, NumPy array or opened file as a [C, H, W] tensor; uint8 becomes 0..1 floats."""
    return apply_function(_core.ToTensor(V1), pic)


def pil_to_tensor(pic: Any) -> AnyTensor:
    """A PIL image or opened file as a [C, H, W] tensor with the same values."""
    return apply_function(_core.PILToTensor(V1), pic)


def to_pil_image(pic: Any, mode: str | None = None) -> PIL.Image.Image:
    """A [C, H, W] tensor or an [H, W, C] array as a PIL image. Floats are read as 0..1."""
    return apply_function(_core.ToPILImage(V1, mode), pic)


def convert_image_dtype(image: ImageT, dtype: DTypeLike = float32) -> ImageT:
    """Change the dtype, and bring the values to its range."""
    return apply_function(_steps.to_dtype(V1, dtype, scale=True), image)


def normalize(
    tensor: ImageT,
    mean: float | Sequence[float],
    std: float | Sequence[float],
    inplace: bool = False,
) -> ImageT:
    """(x - mean) / std on a float image."""
    return (apply_in_place if inplace else apply_function)(_steps.normalize(V1, mean, std), tensor)


def get_dimensions(img: Any) -> list[int]:
    """[channels, height, width]"""
    return list(dimensions_of("get_dimensions", img))


def get_image_size(img: Any) -> list[int]:
    """[width, height]"""
    _, height, width = dimensions_of("get_image_size", img)
    return [width, height]


def get_image_num_channels(img: Any) -> int:
    """The number of channels."""
    return dimensions_of("get_image_num_channels", img)[0]
