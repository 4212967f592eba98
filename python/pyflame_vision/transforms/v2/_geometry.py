"""Transforms that resize, crop, pad and flip."""

from collections.abc import Sequence
from typing import Any

from ... import _core
from ..._random import current_source
from .. import _arguments as parse
from .. import _steps
from .._arguments import FillByType, InterpolationLike, SizeLike
from .._last_draw import last_values
from .._v1 import geometry as v1
from ._queries import query_size
from ._transform import Transform, WithProbability

RECT_KEYS = ("top", "left", "height", "width")


def rect_of(params: dict[str, Any]) -> tuple[int, int, int, int]:
    return params["top"], params["left"], params["height"], params["width"]


class Resize(Transform):
    """Resize to (height, width), or bring the shorter edge to `size` and keep the aspect ratio.

    `max_size` caps the longer edge; with `size=None` it sets it. Masks use nearest pixels.
    """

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


class CenterCrop(Transform):
    """Crop the centre. An image that is too small is padded with zeros."""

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


class RandomCrop(Transform):
    """Crop at a random place, after optional padding."""

    last_crop = last_values(int, "The crop's (top, left, height, width)")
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

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draws "top", "left", "height" and "width" within the image after its "padding"."""
        height, width = query_size(flat_inputs)
        size = parse.size_pair("RandomCrop", self.size)
        sides = list(self._sides())

        def padded() -> tuple[int, int]:
            return height + sides[1] + sides[3], width + sides[0] + sides[2]

        if self.pad_if_needed:
            sides = [
                a + b for a, b in zip(sides, _core.crop_shortfall(padded(), size), strict=True)
            ]
        rect = _core.draw_crop(current_source(), self._api, padded(), size)
        return {
            "needs_crop": padded() != size,
            **dict(zip(RECT_KEYS, rect, strict=True)),
            "needs_pad": any(sides),
            "padding": sides,
        }

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        steps = []
        if params["needs_pad"]:
            steps.append(_steps.pad(self._api, params["padding"], self.fill, self.padding_mode))
        if params["needs_crop"]:
            steps.append(_steps.crop(self._api, *rect_of(params)))
        return _core.Compose(self._api, steps)


class RandomResizedCrop(Transform):
    """Crop a random share (`scale`) of the area at a random aspect `ratio`, and resize it."""

    last_crop = last_values(int, "The crop's (top, left, height, width)")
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

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draws "top", "left", "height" and "width"."""
        size = query_size(flat_inputs)
        rect = _core.draw_resized_crop(current_source(), size, self.scale, self.ratio)
        return dict(zip(RECT_KEYS, rect, strict=True))

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        return _steps.resized_crop(
            self._api, rect_of(params), self.size, self.interpolation, self.antialias
        )


class RandomHorizontalFlip(WithProbability):
    """Mirror left to right, with probability `p`."""

    def _step(self) -> _core.Transform:
        return _core.RandomHorizontalFlip(
            self._api, parse.number("RandomHorizontalFlip", "p", self.p)
        )

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        return _core.HorizontalFlip(self._api)


class RandomVerticalFlip(WithProbability):
    """Mirror top to bottom, with probability `p`."""

    def _step(self) -> _core.Transform:
        return _core.RandomVerticalFlip(self._api, parse.number("RandomVerticalFlip", "p", self.p))

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        return _core.VerticalFlip(self._api)
