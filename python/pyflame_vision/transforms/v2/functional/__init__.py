"""The v2 transforms as functions. Each evaluates at once, unless its input is lazy."""

from ...._enums import InterpolationMode
from ..._base import publish
from ...functional import get_image_size, pil_to_tensor, to_pil_image
from . import _detection
from ._conversion import (
    convert_image_dtype,
    get_dimensions,
    get_image_num_channels,
    get_num_channels,
    get_size,
    is_pure_tensor,
    normalize,
    to_dtype,
    to_image,
    to_tensor,
)
from ._detection import *  # noqa: F403
from ._geometry import (
    center_crop,
    crop,
    hflip,
    horizontal_flip,
    pad,
    resize,
    resized_crop,
    vertical_flip,
    vflip,
)

__all__ = [
    "InterpolationMode",
    "center_crop",
    "convert_image_dtype",
    "crop",
    "get_dimensions",
    "get_image_num_channels",
    "get_image_size",
    "get_num_channels",
    "get_size",
    "hflip",
    "horizontal_flip",
    "is_pure_tensor",
    "normalize",
    "pad",
    "pil_to_tensor",
    "resize",
    "resized_crop",
    "to_dtype",
    "to_image",
    "to_pil_image",
    "to_tensor",
    "vertical_flip",
    "vflip",
]
__all__ += _detection.__all__
publish(globals())
