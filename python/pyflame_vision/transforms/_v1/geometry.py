"""Transforms that resize, crop, pad and flip."""

from collections.abc import Sequence
from typing import Any

from ... import _core
from ..._samples.leaves import size_of
from ..._support.enums import InterpolationMode
from .. import functional
from .._engine.base import RandomTransform, SizeTransform, TransformBase
from .._engine.last_draw import last_value, last_values
from .._engine.params import RECT_KEYS, draws_for_size
from .._steps import arguments as parse
from .._steps import basic as _steps
from .._steps.arguments import FillLike, InterpolationLike, SizeLike


def _drawn_rect(step: _core.Transform, img: Any) -> tuple[int, int, int, int]:
    draws = draws_for_size(step, size_of(step.name, img))
    return draws["top"], draws["left"], draws["height"], draws["width"]


class Resize(SizeTransform):
    """Resize to (height, width), or bring the shorter edge to `size` and keep the aspect ratio.

    `max_size` caps the longer edge. PIL images are always antialiased.
    """

    def __init__(
        self,
        size: SizeLike,
        interpolation: InterpolationLike = InterpolationMode.BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.size = size
        self.max_size = max_size
        self.interpolation = parse.resize_mode("Resize", interpolation)
        self.antialias = antialias
        self._check()

    def _step(self) -> _core.Transform:
        return _steps.resize(
            self._api, self.size, self.interpolation, self.max_size, self.antialias
        )

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(size={self.size}, interpolation={self.interpolation.value}, "
            f"max_size={self.max_size}, antialias={self.antialias})"
        )


class CenterCrop(SizeTransform):
    """Crop the centre. An image that is too small is padded with zeros."""

    def __init__(self, size: SizeLike) -> None:
        super().__init__()
        self.size = parse.size_as_given("CenterCrop", size)
        self._check()

    def _step(self) -> _core.Transform:
        return _steps.center_crop(self._api, self.size)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(size={self.size})"


class Pad(TransformBase):
    """Pad all sides, (left and right, top and bottom), or (left, top, right, bottom)."""

    def __init__(
        self, padding: SizeLike, fill: FillLike = 0, padding_mode: str = "constant"
    ) -> None:
        super().__init__()
        self.padding = padding
        self.fill = fill
        self.padding_mode = padding_mode
        self._check()

    def _step(self) -> _core.Transform:
        return _steps.pad(self._api, self.padding, self.fill, self.padding_mode)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(padding={self.padding}, fill={self.fill}, "
            f"padding_mode={self.padding_mode})"
        )


class RandomCrop(RandomTransform, SizeTransform):
    """Crop at a random place, after optional padding."""

    last_crop = last_values(int, "The crop's (top, left, height, width)", *RECT_KEYS)

    def __init__(
        self,
        size: SizeLike,
        padding: SizeLike | None = None,
        pad_if_needed: bool = False,
        fill: FillLike = 0,
        padding_mode: str = "constant",
    ) -> None:
        super().__init__()
        self.size = parse.size_pair("RandomCrop", size)
        self.padding = padding
        self.pad_if_needed = pad_if_needed
        self.fill = fill
        self.padding_mode = padding_mode
        self._check()

    def _step(self) -> _core.Transform:
        return _steps.random_crop(self._api, self, self.padding)

    @staticmethod
    def get_params(img: Any, output_size: Sequence[int]) -> tuple[int, int, int, int]:
        """Draw (top, left, height, width)."""
        wanted = parse.size_pair("RandomCrop", output_size)
        step = _core.RandomCrop(
            _core.Api.V1, wanted, (0, 0, 0, 0), False, ([0], {}), _core.PaddingMode.constant
        )
        return _drawn_rect(step, img)

    def forward(self, img: Any) -> Any:
        """Pads, draws with `get_params`, which a subclass may replace, and crops."""
        if self.padding is not None:
            img = functional.pad(img, self.padding, self.fill, self.padding_mode)
        if self.pad_if_needed:
            shortfall = _core.crop_shortfall(size_of("RandomCrop", img), self.size)
            img = functional.pad(img, shortfall, self.fill, self.padding_mode)
        return functional.crop(img, *self.get_params(img, self.size))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(size={self.size}, padding={self.padding})"


class RandomResizedCrop(RandomTransform, SizeTransform):
    """Crop a random share (`scale`) of the area at a random aspect `ratio`, and resize it."""

    last_crop = last_values(int, "The crop's (top, left, height, width)", *RECT_KEYS)

    def __init__(
        self,
        size: SizeLike,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3.0 / 4.0, 4.0 / 3.0),
        interpolation: InterpolationLike = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.size = parse.size_as_given("RandomResizedCrop", size)
        self.interpolation = parse.resize_mode("RandomResizedCrop", interpolation)
        self.antialias = antialias
        self.scale = scale
        self.ratio = ratio
        self._check()

    def _step(self) -> _core.Transform:
        return _steps.random_resized_crop(self._api, self)

    @staticmethod
    def get_params(
        img: Any, scale: Sequence[float], ratio: Sequence[float]
    ) -> tuple[int, int, int, int]:
        """Draw (top, left, height, width)."""
        op = "RandomResizedCrop"
        ranges = parse.bounds(op, "scale", scale), parse.bounds(op, "ratio", ratio)
        step = _core.RandomResizedCrop(
            _core.Api.V1, (1, 1), *ranges, _core.Interpolation.BILINEAR, True
        )
        return _drawn_rect(step, img)

    def forward(self, img: Any) -> Any:
        """Draws with `get_params`, which a subclass may replace, and resizes that crop."""
        rect = self.get_params(img, self.scale, self.ratio)
        return functional.resized_crop(img, *rect, self.size, self.interpolation, self.antialias)

    def __repr__(self) -> str:
        scale, ratio = (tuple(round(x, 4) for x in pair) for pair in (self.scale, self.ratio))
        return (
            f"{type(self).__name__}(size={self.size}, scale={scale}, ratio={ratio}, "
            f"interpolation={self.interpolation.value}, antialias={self.antialias})"
        )


class WithProbability(RandomTransform):
    last_applied = last_value(bool, "Whether it was applied")

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.p = p
        self._check()

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p={self.p})"


class RandomHorizontalFlip(WithProbability):
    """Mirror left to right, with probability `p`."""

    def _step(self) -> _core.Transform:
        return _core.RandomHorizontalFlip(
            self._api, parse.number("RandomHorizontalFlip", "p", self.p)
        )


class RandomVerticalFlip(WithProbability):
    """Mirror top to bottom, with probability `p`."""

    def _step(self) -> _core.Transform:
        return _core.RandomVerticalFlip(self._api, parse.number("RandomVerticalFlip", "p", self.p))
