"""Transforms of colour and tone."""

from typing import Any

from ... import _core
from .._engine.base import RandomTransform, TransformBase
from .._engine.last_draw import last_value, last_values
from .._engine.params import draws_for_size, with_params
from .._engine.run import apply_function
from .._steps import color as steps
from .._steps.color import Bounds, Spread
from .geometry import WithProbability


class JitterDraws(RandomTransform):
    last_brightness = last_value(float, "The brightness factor", "brightness_factor")
    last_contrast = last_value(float, "The contrast factor", "contrast_factor")
    last_saturation = last_value(float, "The saturation factor", "saturation_factor")
    last_hue = last_value(float, "The hue's shift", "hue_factor")


class ColorJitterBase(JitterDraws):
    last_order = last_values(int, "The order of the steps", "fn_idx")

    def __init__(
        self, brightness: Spread, contrast: Spread, saturation: Spread, hue: Spread
    ) -> None:
        super().__init__()
        self.brightness = steps.jitter_bounds("brightness", brightness)
        self.contrast = steps.jitter_bounds("contrast", contrast)
        self.saturation = steps.jitter_bounds("saturation", saturation)
        self.hue = steps.jitter_bounds("hue", hue)
        self._check()

    def _step(self) -> _core.Transform:
        return _core.ColorJitter(
            self._api, self.brightness, self.contrast, self.saturation, self.hue
        )


class ColorJitter(ColorJitterBase):
    """Change brightness, contrast, saturation and hue by random factors, in a random order.

    Each is (min, max), or a number for the reach on either side of no change.
    """

    def __init__(
        self, brightness: Spread = 0, contrast: Spread = 0, saturation: Spread = 0, hue: Spread = 0
    ) -> None:
        super().__init__(brightness, contrast, saturation, hue)

    @staticmethod
    def get_params(
        brightness: Bounds, contrast: Bounds, saturation: Bounds, hue: Bounds
    ) -> tuple[Any, ...]:
        """Draw (order, brightness, contrast, saturation, hue)."""
        step = _core.ColorJitter(_core.Api.V1, brightness, contrast, saturation, hue)
        return tuple(draws_for_size(step).values())

    def forward(self, img: Any) -> Any:
        """Draws with `get_params`, which a subclass may replace, and adjusts."""
        drawn = self.get_params(self.brightness, self.contrast, self.saturation, self.hue)
        keys = "fn_idx", *(f"{quality}_factor" for quality in steps.QUALITIES)
        return apply_function(with_params(self._step(), dict(zip(keys, drawn, strict=True))), img)

    def __repr__(self) -> str:
        return self._shown(*steps.QUALITIES)


class Grayscale(TransformBase):
    """Gray, as one channel or as three equal ones."""

    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__()
        self.num_output_channels = num_output_channels
        self._check()

    def _step(self) -> _core.Transform:
        return steps.grayscale(self._api, self.num_output_channels)

    def __repr__(self) -> str:
        return self._shown("num_output_channels")


class RandomGrayscale(WithProbability):
    """Gray with probability `p`, keeping the number of channels."""

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)

    def _step(self) -> _core.Transform:
        return steps.sometimes(self, _core.Grayscale(self._api, 0))


class RandomInvert(WithProbability):
    """Invert with probability `p`."""

    def _step(self) -> _core.Transform:
        return steps.sometimes(self, _core.Invert(self._api))


class RandomAutocontrast(WithProbability):
    """Stretch each channel's range, with probability `p`."""

    def _step(self) -> _core.Transform:
        return steps.sometimes(self, _core.Autocontrast(self._api))


class RandomEqualize(WithProbability):
    """Flatten each channel's histogram, with probability `p`."""

    def _step(self) -> _core.Transform:
        return steps.sometimes(self, _core.Equalize(self._api))


class RandomPosterize(WithProbability):
    """Keep only the highest `bits` bits, with probability `p`."""

    def __init__(self, bits: int, p: float = 0.5) -> None:
        self.bits = bits
        super().__init__(p)

    def _step(self) -> _core.Transform:
        return steps.sometimes(self, steps.posterize(self._api, self.bits))

    def __repr__(self) -> str:
        return self._shown("bits", "p", separator=",")


class RandomSolarize(WithProbability):
    """Invert the values from `threshold` up, with probability `p`."""

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        self.threshold = threshold
        super().__init__(p)

    def _step(self) -> _core.Transform:
        return steps.sometimes(self, steps.solarize(self._api, self.threshold))

    def __repr__(self) -> str:
        return self._shown("threshold", "p", separator=",")


class RandomAdjustSharpness(WithProbability):
    """Blur (factor below 1) or sharpen (above 1), with probability `p`."""

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        self.sharpness_factor = sharpness_factor
        super().__init__(p)

    def _step(self) -> _core.Transform:
        return steps.sometimes(self, steps.adjust(self._api, "sharpness", self.sharpness_factor))

    def __repr__(self) -> str:
        return self._shown("sharpness_factor", "p", separator=",")
