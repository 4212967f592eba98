"""Transforms of colour and tone."""

from typing import Any

from ... import _core
from .._engine.base import RandomTransform
from .._engine.kernels import StandsFor
from .._engine.last_draw import last_values
from .._steps import arguments as parse
from .._steps import color as steps
from .._steps.color import QUALITIES, Spread
from .._v1 import color as v1
from . import functional as F
from ._queries import query_chw
from ._transform import Transform, WithProbability

_ADJUSTMENTS = (F.adjust_brightness, F.adjust_contrast, F.adjust_saturation, F.adjust_hue)


def _adjustments(order: Any, params: dict[str, Any]) -> list[StandsFor]:
    pairs = ((_ADJUSTMENTS[index], f"{QUALITIES[index]}_factor") for index in map(int, order))
    return [StandsFor(functional, key) for functional, key in pairs if params[key] is not None]


class ColorJitter(v1.ColorJitterBase, Transform):
    """Change brightness, contrast, saturation and hue by random factors, in a random order.

    Each is (min, max), or a number for the reach on either side of no change.
    """

    get_params = staticmethod(v1.ColorJitter.get_params)

    def __init__(
        self,
        brightness: Spread = None,
        contrast: Spread = None,
        saturation: Spread = None,
        hue: Spread = None,
    ) -> None:
        super().__init__(brightness, contrast, saturation, hue)

    def _functionals(self, params: dict[str, Any], cls: type) -> list[StandsFor]:
        return _adjustments(params["fn_idx"], params)


class RandomPhotometricDistort(v1.JitterDraws, Transform):
    """SSD's colour changes and shuffle of the channels, each with probability `p`."""

    last_permutation = last_values(int, "The order of the channels", "channel_permutation")

    def __init__(
        self,
        brightness: tuple[float, float] = (0.875, 1.125),
        contrast: tuple[float, float] = (0.5, 1.5),
        saturation: tuple[float, float] = (0.5, 1.5),
        hue: tuple[float, float] = (-0.05, 0.05),
        p: float = 0.5,
    ) -> None:
        super().__init__()
        self.brightness = brightness
        self.contrast = contrast
        self.hue = hue
        self.saturation = saturation
        self.p = p
        self._check()

    def _step(self) -> _core.Transform:
        op = "RandomPhotometricDistort"
        brightness, contrast, saturation, hue = (
            parse.bounds(op, name, getattr(self, name)) for name in QUALITIES
        )
        return _core.RandomPhotometricDistort(
            self._api, brightness, contrast, saturation, hue, parse.probability(op, self.p)
        )

    def _functionals(self, params: dict[str, Any], cls: type) -> list[StandsFor]:
        calls = _adjustments((0, 1, 2, 3) if params["contrast_before"] else (0, 2, 3, 1), params)
        if params["channel_permutation"] is not None:
            calls.append(StandsFor(F.permute_channels, ("permutation", "channel_permutation")))
        return calls


class RandomChannelPermutation(RandomTransform, Transform):
    """Shuffle the channels."""

    _stands_for = StandsFor(F.permute_channels, "permutation")
    last_permutation = last_values(int, "The order of the channels")

    def _step(self) -> _core.Transform:
        return _core.RandomChannelPermutation(self._api)


class Grayscale(Transform):
    """Gray, as one channel or as three equal ones."""

    _stands_for = StandsFor(F.rgb_to_grayscale, "num_output_channels")

    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__()
        self.num_output_channels = num_output_channels
        self._check()

    def _step(self) -> _core.Transform:
        return steps.grayscale(self._api, self.num_output_channels)


class RGB(Transform):
    """Gray images, and PIL images of other modes, as RGB."""

    _stands_for = StandsFor(F.grayscale_to_rgb)

    def _step(self) -> _core.Transform:
        return _core.ToRgb(self._api)


class _Sometimes(WithProbability):
    """A fixed step, with probability `p`."""

    _has_params = False


class _SometimesWith(_Sometimes):
    def __init__(self, p: float, **argument: float) -> None:
        Transform.__init__(self)
        self.p = p
        self.__dict__.update(argument)
        self._check()


class RandomGrayscale(_Sometimes):
    """Gray with probability `p`, keeping the number of channels."""

    _stands_for = StandsFor(F.rgb_to_grayscale, ("num_output_channels", "num_input_channels"))

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Finds "num_input_channels", which the result keeps."""
        return {"num_input_channels": query_chw(flat_inputs)[0]}

    def _step(self) -> _core.Transform:
        return steps.sometimes(self, _core.Grayscale(self._api, 0))


class RandomInvert(_Sometimes):
    """Invert with probability `p`."""

    _stands_for = StandsFor(F.invert)

    def _step(self) -> _core.Transform:
        return steps.sometimes(self, _core.Invert(self._api))


class RandomAutocontrast(_Sometimes):
    """Stretch each channel's range, with probability `p`."""

    _stands_for = StandsFor(F.autocontrast)

    def _step(self) -> _core.Transform:
        return steps.sometimes(self, _core.Autocontrast(self._api))


class RandomEqualize(_Sometimes):
    """Flatten each channel's histogram, with probability `p`."""

    _stands_for = StandsFor(F.equalize)

    def _step(self) -> _core.Transform:
        return steps.sometimes(self, _core.Equalize(self._api))


class RandomPosterize(_SometimesWith):
    """Keep only the highest `bits` bits, with probability `p`."""

    _stands_for = StandsFor(F.posterize, "bits")
    bits: int

    def __init__(self, bits: int, p: float = 0.5) -> None:
        super().__init__(p, bits=bits)

    def _step(self) -> _core.Transform:
        return steps.sometimes(self, steps.posterize(self._api, self.bits))


class RandomSolarize(_SometimesWith):
    """Invert the values from `threshold` up, with probability `p`."""

    _stands_for = StandsFor(F.solarize, "threshold")
    threshold: float

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        super().__init__(p, threshold=threshold)

    def _step(self) -> _core.Transform:
        return steps.sometimes(self, steps.solarize(self._api, self.threshold))


class RandomAdjustSharpness(_SometimesWith):
    """Blur (factor below 1) or sharpen (above 1), with probability `p`."""

    _stands_for = StandsFor(F.adjust_sharpness, "sharpness_factor")
    sharpness_factor: float

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        super().__init__(p, sharpness_factor=sharpness_factor)

    def _step(self) -> _core.Transform:
        return steps.sometimes(self, steps.adjust(self._api, "sharpness", self.sharpness_factor))
