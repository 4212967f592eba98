"""The v1 transforms as functions. Each evaluates at once, unless its input is lazy."""

from ..._enums import InterpolationMode
from .._base import publish
from ._conversion import (
    convert_image_dtype,
    get_dimensions,
    get_image_num_channels,
    get_image_size,
    normalize,
    pil_to_tensor,
    to_pil_image,
    to_tensor,
)
from ._geometry import center_crop, crop, hflip, pad, resize, resized_crop, vflip

__all__ = [
    "InterpolationMode",
    "center_crop",
    "convert_image_dtype",
    "crop",
    "get_dimensions",
    "get_image_num_channels",
    "get_image_size",
    "hflip",
    "normalize",
    "pad",
    "pil_to_tensor",
    "resize",
    "resized_crop",
    "to_pil_image",
    "to_tensor",
    "vflip",
]
publish(globals())
