"""Transforms that resize, crop, pad and flip."""

from collections.abc import Sequence
from typing import Any

from ... import _core
from .._engine.base import RandomTransform, SizeTransform
from .._engine.kernels import StandsFor
from .._engine.last_draw import last_values
from .._engine.params import RECT_KEYS
from .._steps import arguments as parse
from .._steps import basic as _steps
from .._steps.arguments import FillByType, InterpolationLike, SizeLike
from .._v1 import geometry as v1
from . import functional as F
from ._transform import Transform, WithProbability


class Resize(SizeTransform, Transform):
    """Resize to (height, width), or bring the shorter edge to `size` and keep the aspect ratio.

    `max_size` caps the longer edge; with `size=None` it sets it. Masks use nearest pixels.
    """

    _stands_for = StandsFor(F.resize, "size", "interpolation", "max_size", "antialias")

    def __init__(
        self,
        size: SizeLike | None,
        interpolation: InterpolationLike = "bilinear",
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.size = None if size is None else parse.integers("Resize", "size", size)
        self.interpolation = interpolation
        self.max_size = max_size
        self.antialias = antialias
        self._check()

    def _step(self) -> _core.Transform:
        return _steps.resize(
            self._api, self.size, self.interpolation, self.max_size, self.antialias
        )


class CenterCrop(SizeTransform, Transform):
    """Crop the centre. An image that is too small is padded with zeros."""

    _stands_for = StandsFor(F.center_crop, ("output_size", "size"))

    def __init__(self, size: SizeLike) -> None:
        super().__init__()
        self.size = parse.size_as_given("CenterCrop", size)
        self._check()

    def _step(self) -> _core.Transform:
        return _steps.center_crop(self._api, self.size)


class Pad(Transform):
    """Pad all sides, (left and right, top and bottom), or (left, top, right, bottom).

    `fill` may be a dict by type, such as `{tv_tensors.Mask: 255, "others": 0}`.
    """

    _stands_for = StandsFor(F.pad, "padding", "fill", "padding_mode")

    def __init__(
        self, padding: SizeLike, fill: FillByType = 0, padding_mode: str = "constant"
    ) -> None:
        super().__init__()
        self.padding = list(padding) if isinstance(padding, Sequence) else padding
        self.fill = fill
        self.padding_mode = padding_mode
        self._check()

    def _step(self) -> _core.Transform:
        return _steps.pad(self._api, self.padding, self.fill, self.padding_mode)


class RandomCrop(RandomTransform, SizeTransform, Transform):
    """Crop at a random place, after optional padding."""

    last_crop = last_values(int, "The crop's (top, left, height, width)", *RECT_KEYS)
    get_params = staticmethod(v1.RandomCrop.get_params)

    def __init__(
        self,
        size: SizeLike,
        padding: SizeLike | None = None,
        pad_if_needed: bool = False,
        fill: FillByType = 0,
        padding_mode: str = "constant",
    ) -> None:
        super().__init__()
        self.size = parse.size_as_given("RandomCrop", size)
        left, top, right, bottom = parse.padding("RandomCrop", padding)
        self.padding = [left, right, top, bottom] if padding else None  # torchvision's order.
        self.pad_if_needed = pad_if_needed
        self.fill = fill
        self.padding_mode = padding_mode
        self._check()

    def _sides(self) -> tuple[int, int, int, int]:
        left, right, top, bottom = self.padding or (0, 0, 0, 0)
        return left, top, right, bottom

    def _step(self) -> _core.Transform:
        return _steps.random_crop(self._api, self, self._sides())

    def _functionals(self, params: dict[str, Any], cls: type) -> list[StandsFor]:
        pad = [StandsFor(F.pad, "padding", "fill", "padding_mode")] if params["needs_pad"] else []
        return pad + ([StandsFor(F.crop, *RECT_KEYS)] if params["needs_crop"] else [])


class RandomResizedCrop(RandomTransform, SizeTransform, Transform):
    """Crop a random share (`scale`) of the area at a random aspect `ratio`, and resize it."""

    _stands_for = StandsFor(F.resized_crop, *RECT_KEYS, "size", "interpolation", "antialias")
    last_crop = last_values(int, "The crop's (top, left, height, width)", *RECT_KEYS)
    get_params = staticmethod(v1.RandomResizedCrop.get_params)

    def __init__(
        self,
        size: SizeLike,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3.0 / 4.0, 4.0 / 3.0),
        interpolation: InterpolationLike = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.size = parse.size_as_given("RandomResizedCrop", size)
        self.scale = scale
        self.ratio = ratio
        self.interpolation = interpolation
        self.antialias = antialias
        self._check()

    def _step(self) -> _core.Transform:
        return _steps.random_resized_crop(self._api, self)


class RandomHorizontalFlip(WithProbability):
    """Mirror left to right, with probability `p`."""

    _stands_for = StandsFor(F.horizontal_flip)
    _has_params = False

    def _step(self) -> _core.Transform:
        return _core.RandomHorizontalFlip(
            self._api, parse.number("RandomHorizontalFlip", "p", self.p)
        )


class RandomVerticalFlip(WithProbability):
    """Mirror top to bottom, with probability `p`."""

    _stands_for = StandsFor(F.vertical_flip)
    _has_params = False

    def _step(self) -> _core.Transform:
        return _core.RandomVerticalFlip(self._api, parse.number("RandomVerticalFlip", "p", self.p))
