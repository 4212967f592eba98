"""Transforms of colour and tone."""

from typing import Any

from ... import _core
from ..._random import current_source
from ..._results import new_tensor
from ..._tensor import Tensor
from .. import _arguments as parse
from .. import _color_steps as steps
from .._color_steps import QUALITIES, Spread
from .._last_draw import last_values
from .._v1 import color as v1
from ._queries import query_chw
from ._transform import Transform, WithProbability

_FACTOR_KEYS = [f"{quality}_factor" for quality in QUALITIES]


def _permutation(api: _core.Api, order: Any) -> _core.Transform:
    return _core.PermuteChannels(api, parse.integers("permute_channels", "the permutation", order))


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

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draws the order, "fn_idx", and "brightness_factor" and the other three."""
        drawn = v1.ColorJitter.get_params(self.brightness, self.contrast, self.saturation, self.hue)
        return dict(zip(["fn_idx", *_FACTOR_KEYS], drawn, strict=True))

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        factors = [params[key] for key in _FACTOR_KEYS]
        return _core.Compose(self._api, steps.adjustments(self._api, params["fn_idx"], factors))


class RandomPhotometricDistort(v1.JitterDraws, Transform):
    """SSD's colour changes and shuffle of the channels, each with probability `p`."""

    last_permutation = last_values(int, "The order of the channels")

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

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draws the four factors, "contrast_before" and "channel_permutation"."""
        factors, contrast_first, order = _core.draw_distortion(
            current_source(), self._step(), query_chw(flat_inputs)[0]
        )
        return {
            **dict(zip(_FACTOR_KEYS, factors, strict=True)),
            "contrast_before": contrast_first,
            "channel_permutation": None if order is None else new_tensor(Tensor(order)._native),
        }

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        order = (0, 1, 2, 3) if params["contrast_before"] else (0, 2, 3, 1)
        chain = steps.adjustments(self._api, order, [params[key] for key in _FACTOR_KEYS])
        if params["channel_permutation"] is not None:
            chain.append(_permutation(self._api, params["channel_permutation"]))
        return _core.Compose(self._api, chain)


class RandomChannelPermutation(Transform):
    """Shuffle the channels."""

    last_permutation = last_values(int, "The order of the channels")

    def _step(self) -> _core.Transform:
        return _core.RandomChannelPermutation(self._api)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draws "permutation"."""
        return {
            "permutation": new_tensor(
                _core.draw_permutation(current_source(), query_chw(flat_inputs)[0])
            )
        }

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        return _permutation(self._api, params["permutation"])


class Grayscale(Transform):
    """Gray, as one channel or as three equal ones."""

    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__()
        self.num_output_channels = num_output_channels
        self._check()

    def _step(self) -> _core.Transform:
        return steps.grayscale(self._api, self.num_output_channels)


class RGB(Transform):
    """Gray images, and PIL images of other modes, as RGB."""

    def _step(self) -> _core.Transform:
        return _core.ToRgb(self._api)


class _Sometimes(WithProbability):
    """A fixed step, with probability `p`."""

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        raise NotImplementedError

    def _step(self) -> _core.Transform:
        return steps.sometimes(self, self._step_with({}))


class _SometimesWith(_Sometimes):
    def __init__(self, p: float, **argument: float) -> None:
        Transform.__init__(self)
        self.p = p
        self.__dict__.update(argument)
        self._check()


class RandomGrayscale(_Sometimes):
    """Gray with probability `p`, keeping the number of channels."""

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Finds "num_input_channels", which the result keeps."""
        return {"num_input_channels": query_chw(flat_inputs)[0]}

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        return _core.Grayscale(self._api, 0)


class RandomInvert(_Sometimes):
    """Invert with probability `p`."""

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        return _core.Invert(self._api)


class RandomAutocontrast(_Sometimes):
    """Stretch each channel's range, with probability `p`."""

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        return _core.Autocontrast(self._api)


class RandomEqualize(_Sometimes):
    """Flatten each channel's histogram, with probability `p`."""

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        return _core.Equalize(self._api)


class RandomPosterize(_SometimesWith):
    """Keep only the highest `bits` bits, with probability `p`."""

    bits: int

    def __init__(self, bits: int, p: float = 0.5) -> None:
        super().__init__(p, bits=bits)

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        return steps.posterize(self._api, self.bits)


class RandomSolarize(_SometimesWith):
    """Invert the values from `threshold` up, with probability `p`."""

    threshold: float

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        super().__init__(p, threshold=threshold)

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        return steps.solarize(self._api, self.threshold)


class RandomAdjustSharpness(_SometimesWith):
    """Blur (factor below 1) or sharpen (above 1), with probability `p`."""

    sharpness_factor: float

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        super().__init__(p, sharpness_factor=sharpness_factor)

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        return steps.adjust(self._api, "sharpness", self.sharpness_factor)
