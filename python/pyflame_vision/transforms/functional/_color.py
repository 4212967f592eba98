"""Colour, tone, blur and erasing."""

from typing import Any

from ... import _core
from ..._support.typing import ImageT
from .._engine.run import apply_function, apply_in_place
from .._steps import color as steps
from .._steps.arguments import SizeLike
from .._steps.color import Spread

V1 = _core.Api.V1


def adjust_brightness(img: ImageT, brightness_factor: float) -> ImageT:
    """0 gives black, 1 the same image, 2 twice as bright."""
    return apply_function(steps.adjust(V1, "brightness", brightness_factor), img)


def adjust_contrast(img: ImageT, contrast_factor: float) -> ImageT:
    """0 gives flat gray, 1 the same image, 2 twice the contrast."""
    return apply_function(steps.adjust(V1, "contrast", contrast_factor), img)


def adjust_saturation(img: ImageT, saturation_factor: float) -> ImageT:
    """0 gives gray, 1 the same image, 2 twice the saturation."""
    return apply_function(steps.adjust(V1, "saturation", saturation_factor), img)


def adjust_hue(img: ImageT, hue_factor: float) -> ImageT:
    """Shift the hue by -0.5 to 0.5 of a turn."""
    return apply_function(steps.adjust(V1, "hue", hue_factor), img)


def adjust_sharpness(img: ImageT, sharpness_factor: float) -> ImageT:
    """0 gives a smoothed image, 1 the same one, 2 a sharpened one."""
    return apply_function(steps.adjust(V1, "sharpness", sharpness_factor), img)


def adjust_gamma(img: ImageT, gamma: float, gain: float = 1) -> ImageT:
    """gain * x ** gamma, on a scale where white is 1."""
    return apply_function(steps.gamma(V1, gamma, gain), img)


def autocontrast(img: ImageT) -> ImageT:
    """Stretch each channel's range to the dtype's."""
    return apply_function(_core.Autocontrast(V1), img)


def equalize(img: ImageT) -> ImageT:
    """Flatten each channel's histogram."""
    return apply_function(_core.Equalize(V1), img)


def invert(img: ImageT) -> ImageT:
    """White minus each value."""
    return apply_function(_core.Invert(V1), img)


def posterize(img: ImageT, bits: int) -> ImageT:
    """Keep the highest `bits` bits."""
    return apply_function(steps.posterize(V1, bits), img)


def solarize(img: ImageT, threshold: float) -> ImageT:
    """Invert the values from `threshold` up."""
    return apply_function(steps.solarize(V1, threshold), img)


def rgb_to_grayscale(img: ImageT, num_output_channels: int = 1) -> ImageT:
    """Gray, as one channel or as three equal ones."""
    return apply_function(steps.grayscale(V1, num_output_channels), img)


def gaussian_blur(img: ImageT, kernel_size: SizeLike, sigma: Spread = None) -> ImageT:
    """Blur, with reflected edges. Pairs are (x, y); by default sigma follows from the size."""
    return apply_function(steps.blur(V1, kernel_size, sigma), img)


def erase(img: ImageT, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> ImageT:
    """Set the `h` by `w` pixels from row `i` and column `j` to `v`."""
    return (apply_in_place if inplace else apply_function)(steps.erase(V1, i, j, h, w, v), img)


to_grayscale = rgb_to_grayscale
