"""Native colour, blur and erasing steps from Python arguments."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from ... import _core
from ..._arrays.sharing import share_on_cpu
from ..._core import Api, Quality, Transform
from ..._support.errors import ValidationError
from . import arguments as parse
from .arguments import SizeLike

Spread: TypeAlias = float | Sequence[float] | None
Bounds: TypeAlias = tuple[float, float] | None
QUALITIES = ("brightness", "contrast", "saturation", "hue")


def adjust(api: Api, quality: str, factor: float) -> Transform:
    return _core.Adjust(
        api, Quality[quality], parse.number(f"adjust_{quality}", "the factor", factor)
    )


def gamma(api: Api, power: float, gain: float) -> Transform:
    op = "adjust_gamma"
    return _core.AdjustGamma(api, parse.number(op, "gamma", power), parse.number(op, "gain", gain))


def posterize(api: Api, bits: int) -> Transform:
    return _core.Posterize(api, parse.integer("posterize", "bits", bits))


def solarize(api: Api, threshold: float) -> Transform:
    return _core.Solarize(api, parse.number("solarize", "the threshold", threshold))


def grayscale(api: Api, channels: int) -> Transform:
    if channels not in (1, 3):
        raise ValidationError(f"[Grayscale] num_output_channels is {channels!r}; it must be 1 or 3")
    return _core.Grayscale(api, int(channels))


def sometimes(transform: Any, step: Transform) -> Transform:
    name = type(transform).__name__
    return _core.RandomApply(transform._api, [step], parse.probability(name, transform.p))


def jitter_bounds(name: str, spread: Spread) -> Bounds:
    """A number is the reach on either side of no change. None stands for no change at all."""
    if spread is None:
        return None
    neutral = 0.0 if name == "hue" else 1.0
    values = parse.floats("ColorJitter", name, spread)
    if len(values) == 1:
        if values[0] < 0:
            raise ValidationError(f"[ColorJitter] {name} is {spread!r}; it cannot be negative")
        low = neutral - values[0]
        values = [low if name == "hue" else max(low, 0.0), neutral + values[0]]
    low, high = parse.bounds("ColorJitter", name, values)
    return None if low == high == neutral else (low, high)


def blur(api: Api, kernel_size: SizeLike, sigma: Spread) -> Transform:
    size = parse.size_pair("gaussian_blur", kernel_size)
    if sigma is None:
        sigma = [0.15 * side + 0.35 for side in size]
    return _core.Blur(api, size, parse.pair("gaussian_blur", "sigma", sigma))


def random_blur(api: Api, transform: Any) -> Transform:
    size = parse.size_pair("GaussianBlur", transform.kernel_size)
    return _core.GaussianBlur(api, size, parse.pair("GaussianBlur", "sigma", transform.sigma))


def erase(api: Api, i: int, j: int, h: int, w: int, v: Any) -> Transform:
    return _core.Erase(api, parse.rect("erase", i, j, h, w), share_on_cpu(v))


def erasing_values(value: Any) -> list[float]:
    """Empty for noise."""
    if isinstance(value, str) and value != "random":
        raise ValidationError(
            f"[RandomErasing] value is {value!r}; the only word it takes is 'random'"
        )
    return (
        []
        if value is None or isinstance(value, str)
        else parse.floats("RandomErasing", "value", value)
    )


def random_erasing(api: Api, p: float, scale: Any, ratio: Any, value: Any) -> Transform:
    op = "RandomErasing"
    return _core.RandomErasing(
        api,
        parse.probability(op, p),
        parse.bounds(op, "scale", scale),
        parse.bounds(op, "ratio", ratio),
        erasing_values(value),
    )


def linear_transformation(api: Api, transform: Any) -> Transform:
    return _core.LinearTransformation(
        api, share_on_cpu(transform.transformation_matrix), share_on_cpu(transform.mean_vector)
    )


def noise(api: Api, mean: float, sigma: float, clip: bool) -> Transform:
    op = "gaussian_noise"
    return _core.GaussianNoise(
        api, parse.number(op, "mean", mean), parse.number(op, "sigma", sigma), bool(clip)
    )


def jpeg(api: Api, quality: SizeLike, draws: bool) -> Transform:
    values = parse.integers("JPEG", "quality", quality)
    if len(values) not in (1, 2):
        raise ValidationError(f"[JPEG] quality must be one number or (min, max), got {quality!r}")
    return _core.JPEG(api, (values[0], values[-1]), draws)
