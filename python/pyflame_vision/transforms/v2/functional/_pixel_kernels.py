"""torchvision's kernels for images and videos, which take and give plain tensors."""

import inspect
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Protocol

from ...._support.typing import ImageT
from ....tv_tensors._base import untyped
from ..._steps.arguments import SizeLike
from . import _color, _conversion, _geometry, _video, _warps

__all__ = [
    "adjust_brightness_image",
    "adjust_brightness_video",
    "adjust_contrast_image",
    "adjust_contrast_video",
    "adjust_gamma_image",
    "adjust_gamma_video",
    "adjust_hue_image",
    "adjust_hue_video",
    "adjust_saturation_image",
    "adjust_saturation_video",
    "adjust_sharpness_image",
    "adjust_sharpness_video",
    "affine_image",
    "affine_video",
    "autocontrast_image",
    "autocontrast_video",
    "center_crop_image",
    "center_crop_video",
    "crop_image",
    "crop_video",
    "elastic_image",
    "elastic_video",
    "equalize_image",
    "equalize_video",
    "erase_image",
    "erase_video",
    "five_crop_image",
    "five_crop_video",
    "gaussian_blur_image",
    "gaussian_blur_video",
    "gaussian_noise_image",
    "gaussian_noise_video",
    "grayscale_to_rgb_image",
    "horizontal_flip_image",
    "horizontal_flip_video",
    "invert_image",
    "invert_video",
    "jpeg_image",
    "jpeg_video",
    "normalize_image",
    "normalize_video",
    "pad_image",
    "pad_video",
    "permute_channels_image",
    "permute_channels_video",
    "perspective_image",
    "perspective_video",
    "posterize_image",
    "posterize_video",
    "resize_image",
    "resize_video",
    "resized_crop_image",
    "resized_crop_video",
    "rgb_to_grayscale_image",
    "rotate_image",
    "rotate_video",
    "solarize_image",
    "solarize_video",
    "ten_crop_image",
    "ten_crop_video",
    "to_dtype_image",
    "to_dtype_video",
    "uniform_temporal_subsample_video",
    "vertical_flip_image",
    "vertical_flip_video",
]

_P = ParamSpec("_P")


class _ImageKernel(Protocol[_P]):
    def __call__(self, image: ImageT, *args: _P.args, **kwargs: _P.kwargs) -> ImageT: ...


class _VideoKernel(Protocol[_P]):
    def __call__(self, video: ImageT, *args: _P.args, **kwargs: _P.kwargs) -> ImageT: ...


def _described(kernel: Any, functional: Callable[..., Any], kind: str) -> Any:
    signature = inspect.signature(functional)
    first, *rest = signature.parameters.values()
    kernel.__signature__ = signature.replace(parameters=[first.replace(name=kind), *rest])
    kernel.__name__ = kernel.__qualname__ = f"{functional.__name__}_{kind}"
    kernel.__doc__ = f"`{functional.__name__}` of a plain {kind}. {functional.__doc__}"
    return kernel


def _for_images(functional: Callable[Concatenate[Any, _P], Any]) -> _ImageKernel[_P]:
    def kernel(image: Any, *args: _P.args, **kwargs: _P.kwargs) -> Any:
        return functional(untyped(image), *args, **kwargs)

    return _described(kernel, functional, "image")


def _for_videos(functional: Callable[Concatenate[Any, _P], Any]) -> _VideoKernel[_P]:
    def kernel(video: Any, *args: _P.args, **kwargs: _P.kwargs) -> Any:
        return functional(untyped(video), *args, **kwargs)

    return _described(kernel, functional, "video")


adjust_brightness_image = _for_images(_color.adjust_brightness)
adjust_brightness_video = _for_videos(_color.adjust_brightness)
adjust_contrast_image = _for_images(_color.adjust_contrast)
adjust_contrast_video = _for_videos(_color.adjust_contrast)
adjust_gamma_image = _for_images(_color.adjust_gamma)
adjust_gamma_video = _for_videos(_color.adjust_gamma)
adjust_hue_image = _for_images(_color.adjust_hue)
adjust_hue_video = _for_videos(_color.adjust_hue)
adjust_saturation_image = _for_images(_color.adjust_saturation)
adjust_saturation_video = _for_videos(_color.adjust_saturation)
adjust_sharpness_image = _for_images(_color.adjust_sharpness)
adjust_sharpness_video = _for_videos(_color.adjust_sharpness)
autocontrast_image = _for_images(_color.autocontrast)
autocontrast_video = _for_videos(_color.autocontrast)
equalize_image = _for_images(_color.equalize)
equalize_video = _for_videos(_color.equalize)
erase_image = _for_images(_color.erase)
erase_video = _for_videos(_color.erase)
gaussian_blur_image = _for_images(_color.gaussian_blur)
gaussian_blur_video = _for_videos(_color.gaussian_blur)
gaussian_noise_image = _for_images(_color.gaussian_noise)
gaussian_noise_video = _for_videos(_color.gaussian_noise)
grayscale_to_rgb_image = _for_images(_color.grayscale_to_rgb)
invert_image = _for_images(_color.invert)
invert_video = _for_videos(_color.invert)
jpeg_image = _for_images(_color.jpeg)
jpeg_video = _for_videos(_color.jpeg)
permute_channels_image = _for_images(_color.permute_channels)
permute_channels_video = _for_videos(_color.permute_channels)
posterize_image = _for_images(_color.posterize)
posterize_video = _for_videos(_color.posterize)
rgb_to_grayscale_image = _for_images(_color.rgb_to_grayscale)
solarize_image = _for_images(_color.solarize)
solarize_video = _for_videos(_color.solarize)

center_crop_image = _for_images(_geometry.center_crop)
center_crop_video = _for_videos(_geometry.center_crop)
crop_image = _for_images(_geometry.crop)
crop_video = _for_videos(_geometry.crop)
horizontal_flip_image = _for_images(_geometry.horizontal_flip)
horizontal_flip_video = _for_videos(_geometry.horizontal_flip)
pad_image = _for_images(_geometry.pad)
pad_video = _for_videos(_geometry.pad)
resize_image = _for_images(_geometry.resize)
resize_video = _for_videos(_geometry.resize)
resized_crop_image = _for_images(_geometry.resized_crop)
resized_crop_video = _for_videos(_geometry.resized_crop)
vertical_flip_image = _for_images(_geometry.vertical_flip)
vertical_flip_video = _for_videos(_geometry.vertical_flip)

affine_image = _for_images(_warps.affine)
affine_video = _for_videos(_warps.affine)
elastic_image = _for_images(_warps.elastic)
elastic_video = _for_videos(_warps.elastic)
perspective_image = _for_images(_warps.perspective)
perspective_video = _for_videos(_warps.perspective)
rotate_image = _for_images(_warps.rotate)
rotate_video = _for_videos(_warps.rotate)

normalize_image = _for_images(_conversion.normalize)
normalize_video = _for_videos(_conversion.normalize)
to_dtype_image = _for_images(_conversion.to_dtype)
to_dtype_video = _for_videos(_conversion.to_dtype)
uniform_temporal_subsample_video = _for_videos(_video.uniform_temporal_subsample)


def five_crop_image(image: ImageT, size: SizeLike) -> tuple[ImageT, ...]:
    """`five_crop` of a plain image."""
    return _warps.five_crop(untyped(image), size)


def ten_crop_image(
    image: ImageT, size: SizeLike, vertical_flip: bool = False
) -> tuple[ImageT, ...]:
    """`ten_crop` of a plain image."""
    return _warps.ten_crop(untyped(image), size, vertical_flip)


def five_crop_video(video: ImageT, size: SizeLike) -> tuple[ImageT, ...]:
    """`five_crop` of a plain video."""
    return _warps.five_crop(untyped(video), size)


def ten_crop_video(
    video: ImageT, size: SizeLike, vertical_flip: bool = False
) -> tuple[ImageT, ...]:
    """`ten_crop` of a plain video."""
    return _warps.ten_crop(untyped(video), size, vertical_flip)
