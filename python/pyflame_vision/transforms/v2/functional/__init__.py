"""The v2 transforms as functions. Each evaluates at once, unless its input is lazy."""

from ...._frameworks.compiling import keep_uncompiled
from ...._support.enums import InterpolationMode
from ...._support.naming import publish
from ...functional import pil_to_tensor, to_pil_image
from . import (
    _box_kernels,
    _detection,
    _keypoint_kernels,
    _mask_kernels,
    _pixel_kernels,
    _size_kernels,
)
from ._box_kernels import *  # noqa: F403
from ._color import (
    adjust_brightness,
    adjust_contrast,
    adjust_gamma,
    adjust_hue,
    adjust_saturation,
    adjust_sharpness,
    autocontrast,
    equalize,
    erase,
    gaussian_blur,
    gaussian_noise,
    grayscale_to_rgb,
    invert,
    jpeg,
    permute_channels,
    posterize,
    rgb_to_grayscale,
    solarize,
    to_grayscale,
)
from ._conversion import (
    convert_image_dtype,
    get_dimensions,
    get_image_num_channels,
    get_image_size,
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
from ._keypoint_kernels import *  # noqa: F403
from ._mask_kernels import *  # noqa: F403
from ._pixel_kernels import *  # noqa: F403
from ._size_kernels import *  # noqa: F403
from ._video import get_num_frames, uniform_temporal_subsample
from ._warps import affine, elastic, elastic_transform, five_crop, perspective, rotate, ten_crop

__all__ = [
    "InterpolationMode",
    "adjust_brightness",
    "adjust_contrast",
    "adjust_gamma",
    "adjust_hue",
    "adjust_saturation",
    "adjust_sharpness",
    "affine",
    "autocontrast",
    "center_crop",
    "convert_image_dtype",
    "crop",
    "elastic",
    "elastic_transform",
    "equalize",
    "erase",
    "five_crop",
    "gaussian_blur",
    "gaussian_noise",
    "get_dimensions",
    "get_image_num_channels",
    "get_image_size",
    "get_num_channels",
    "get_num_frames",
    "get_size",
    "grayscale_to_rgb",
    "hflip",
    "horizontal_flip",
    "invert",
    "is_pure_tensor",
    "jpeg",
    "normalize",
    "pad",
    "permute_channels",
    "perspective",
    "pil_to_tensor",
    "posterize",
    "resize",
    "resized_crop",
    "rgb_to_grayscale",
    "rotate",
    "solarize",
    "ten_crop",
    "to_dtype",
    "to_grayscale",
    "to_image",
    "to_pil_image",
    "to_tensor",
    "uniform_temporal_subsample",
    "vertical_flip",
    "vflip",
]
__all__ += _detection.__all__
__all__ += _box_kernels.__all__
__all__ += _keypoint_kernels.__all__
__all__ += _mask_kernels.__all__
__all__ += _pixel_kernels.__all__
__all__ += _size_kernels.__all__
publish(globals())
_detection.PUBLIC.update((name, globals()[name]) for name in __all__)
keep_uncompiled(globals()[name] for name in __all__)
