"""An image's type, dtype, range and size."""

from collections.abc import Sequence
from typing import Any

from .... import _core
from ...._arrays.dtypes import DTypeLike, float32
from ...._samples import values as _values
from ...._samples.leaves import dimensions_of, size_of
from ...._support.typing import AnyTensor, ImageT
from ..._engine.kernels import dispatching
from ..._engine.run import apply_function, apply_in_place
from ..._steps import basic as _steps

V2 = _core.Api.V2


@dispatching
def to_image(inpt: Any) -> AnyTensor:
    """A PIL image, NumPy array or tensor as a `tv_tensors.Image`, with the same values."""
    return apply_function(_core.ToImage(V2), inpt)


@dispatching
def to_tensor(inpt: Any) -> AnyTensor:
    """A PIL image or NumPy array as a [C, H, W] tensor; uint8 becomes 0..1 floats."""
    return apply_function(_core.ToTensor(_core.Api.V1), inpt)


@dispatching
def to_dtype(inpt: ImageT, dtype: DTypeLike = float32, scale: bool = False) -> ImageT:
    """Change the dtype; with `scale`, bring an image's values to its range."""
    keeps_values = _values.kind_of_type(type(inpt)) in (_core.Kind.MASK, *_values.ANNOTATION_KINDS)
    step = _steps.to_dtype(V2, {"others": dtype} if keeps_values else dtype, scale)
    return apply_function(step, inpt)


@dispatching
def convert_image_dtype(image: ImageT, dtype: DTypeLike = float32) -> ImageT:
    """The older spelling of `to_dtype(image, dtype, scale=True)`."""
    return to_dtype(image, dtype, scale=True)


@dispatching
def normalize(
    inpt: ImageT, mean: Sequence[float], std: Sequence[float], inplace: bool = False
) -> ImageT:
    """(x - mean) / std on a float image."""
    return (apply_in_place if inplace else apply_function)(_steps.normalize(V2, mean, std), inpt)


@dispatching
def get_dimensions(inpt: Any) -> list[int]:
    """[channels, height, width]"""
    return list(dimensions_of("get_dimensions", inpt))


@dispatching
def get_size(inpt: Any) -> list[int]:
    """[height, width]"""
    return list(size_of("get_size", inpt))


@dispatching
def get_image_size(inpt: Any) -> list[int]:
    """[width, height]"""
    return get_size(inpt)[::-1]


@dispatching
def get_num_channels(inpt: Any) -> int:
    """The number of channels."""
    return dimensions_of("get_num_channels", inpt)[0]


get_image_num_channels = get_num_channels


def is_pure_tensor(inpt: Any) -> bool:
    """Whether it is a tensor, and not one of the `tv_tensors`."""
    return _values.kind_of_type(type(inpt)) is _core.Kind.TENSOR
