"""Colour, tone, blur and erasing."""

from collections.abc import Sequence
from typing import Any

from .... import _core
from ...._support.typing import ImageT
from ..._engine.kernels import dispatching
from ..._engine.run import apply_function, apply_in_place
from ..._steps import arguments as parse
from ..._steps import color as steps
from ..._steps.arguments import SizeLike
from ..._steps.color import Spread

V2 = _core.Api.V2


@dispatching
def adjust_brightness(inpt: ImageT, brightness_factor: float) -> ImageT:
    """0 gives black, 1 the same image, 2 twice as bright."""
    return apply_function(steps.adjust(V2, "brightness", brightness_factor), inpt)


@dispatching
def adjust_contrast(inpt: ImageT, contrast_factor: float) -> ImageT:
    """0 gives flat gray, 1 the same image, 2 twice the contrast."""
    return apply_function(steps.adjust(V2, "contrast", contrast_factor), inpt)


@dispatching
def adjust_saturation(inpt: ImageT, saturation_factor: float) -> ImageT:
    """0 gives gray, 1 the same image, 2 twice the saturation."""
    return apply_function(steps.adjust(V2, "saturation", saturation_factor), inpt)


@dispatching
def adjust_hue(inpt: ImageT, hue_factor: float) -> ImageT:
    """Shift the hue by -0.5 to 0.5 of a turn."""
    return apply_function(steps.adjust(V2, "hue", hue_factor), inpt)


@dispatching
def adjust_sharpness(inpt: ImageT, sharpness_factor: float) -> ImageT:
    """0 gives a smoothed image, 1 the same one, 2 a sharpened one."""
    return apply_function(steps.adjust(V2, "sharpness", sharpness_factor), inpt)


@dispatching
def adjust_gamma(inpt: ImageT, gamma: float, gain: float = 1) -> ImageT:
    """gain * x ** gamma, on a scale where white is 1."""
    return apply_function(steps.gamma(V2, gamma, gain), inpt)


@dispatching
def autocontrast(inpt: ImageT) -> ImageT:
    """Stretch each channel's range to the dtype's."""
    return apply_function(_core.Autocontrast(V2), inpt)


@dispatching
def equalize(inpt: ImageT) -> ImageT:
    """Flatten each channel's histogram."""
    return apply_function(_core.Equalize(V2), inpt)


@dispatching
def invert(inpt: ImageT) -> ImageT:
    """White minus each value."""
    return apply_function(_core.Invert(V2), inpt)


@dispatching
def posterize(inpt: ImageT, bits: int) -> ImageT:
    """Keep the highest `bits` bits."""
    return apply_function(steps.posterize(V2, bits), inpt)


@dispatching
def solarize(inpt: ImageT, threshold: float) -> ImageT:
    """Invert the values from `threshold` up."""
    return apply_function(steps.solarize(V2, threshold), inpt)


@dispatching
def rgb_to_grayscale(inpt: ImageT, num_output_channels: int = 1) -> ImageT:
    """Gray, as one channel or as three equal ones."""
    return apply_function(steps.grayscale(V2, num_output_channels), inpt)


@dispatching
def gaussian_blur(inpt: ImageT, kernel_size: SizeLike, sigma: Spread = None) -> ImageT:
    """Blur, with reflected edges. Pairs are (x, y); by default sigma follows from the size."""
    return apply_function(steps.blur(V2, kernel_size, sigma), inpt)


@dispatching
def grayscale_to_rgb(inpt: ImageT) -> ImageT:
    """Gray images, and PIL images of other modes, as RGB."""
    return apply_function(_core.ToRgb(V2), inpt)


@dispatching
def permute_channels(inpt: ImageT, permutation: Sequence[int]) -> ImageT:
    """Output channel i is input channel `permutation[i]`."""
    return apply_function(
        _core.PermuteChannels(
            V2, parse.integers("permute_channels", "the permutation", permutation)
        ),
        inpt,
    )


@dispatching
def gaussian_noise(
    inpt: ImageT, mean: float = 0.0, sigma: float = 0.1, clip: bool = True
) -> ImageT:
    """Add normal noise, on a scale where white is 1."""
    return apply_function(steps.noise(V2, mean, sigma, clip), inpt)


@dispatching
def jpeg(image: ImageT, quality: int) -> ImageT:
    """Compress and decompress uint8 images."""
    return apply_function(steps.jpeg(V2, quality, draws=False), image)


@dispatching
def erase(inpt: ImageT, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> ImageT:
    """Set the `h` by `w` pixels from row `i` and column `j` to `v`."""
    return (apply_in_place if inplace else apply_function)(steps.erase(V2, i, j, h, w, v), inpt)


to_grayscale = rgb_to_grayscale
