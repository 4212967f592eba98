"""Transforms that sample the image at computed positions."""

from collections.abc import Sequence
from typing import Any

from ... import _core
from ..._random import current_source
from ..._samples.leaves import dimensions_of
from ..._support.enums import InterpolationMode
from .. import functional
from .._engine.base import RandomTransform
from .._engine.last_draw import last_value, last_values
from .._engine.params import draws_for_size
from .._steps import arguments as parse
from .._steps import warps as steps
from .._steps.arguments import FillByType, FillLike, InterpolationLike
from .._steps.warps import Point, Range

_V1, _NEAREST = _core.Api.V1, _core.Interpolation.NEAREST


class RandomRotation(RandomTransform):
    """Turn by an angle drawn from (min, max), or from (-degrees, degrees)."""

    last_angle = last_value(float, "The angle in degrees")

    def __init__(
        self,
        degrees: Range,
        interpolation: InterpolationLike = InterpolationMode.NEAREST,
        expand: bool = False,
        center: Point = None,
        fill: FillLike = 0,
    ) -> None:
        super().__init__()
        self.degrees = steps.symmetric("RandomRotation", "degrees", degrees)
        self.center = center
        self.interpolation = parse.interpolation_mode("RandomRotation", interpolation)
        self.expand = expand
        self.fill = 0 if fill is None else fill
        self._check()

    def _step(self) -> _core.Transform:
        return steps.random_rotation(self._api, self)

    @staticmethod
    def get_params(degrees: Sequence[float]) -> float:
        """Draw the angle."""
        bounds = parse.bounds("RandomRotation", "degrees", degrees)
        step = _core.RandomRotation(_V1, bounds, _NEAREST, False, None, None)
        return float(draws_for_size(step)["angle"])

    def forward(self, img: Any) -> Any:
        """Draws with `get_params`, which a subclass may replace, and warps."""
        angle = self.get_params(self.degrees)
        return functional.rotate(
            img, angle, self.interpolation, self.expand, self.center, self.fill
        )

    def __repr__(self) -> str:
        center = "" if self.center is None else f", center={self.center}"
        return (
            f"{type(self).__name__}(degrees={self.degrees}, "
            f"interpolation={self.interpolation.value}, expand={self.expand}{center}, "
            f"fill={self.fill})"
        )


class RandomAffineBase(RandomTransform):
    last_angle = last_value(float, "The angle in degrees")
    last_translate = last_values(int, "The (x, y) shift in pixels")
    last_scale = last_value(float, "The scale")
    last_shear = last_values(float, "The (x, y) shear in degrees")

    def __init__(
        self,
        degrees: Range,
        translate: Point,
        scale: Point,
        shear: Range | None,
        interpolation: InterpolationLike,
        fill: FillByType,
        center: Point,
    ) -> None:
        super().__init__()
        self.degrees = steps.symmetric("RandomAffine", "degrees", degrees)
        self.translate = translate
        self.scale = scale
        self.shear = (
            None if shear is None else steps.symmetric("RandomAffine", "shear", shear, (2, 4))
        )
        self.interpolation = interpolation
        self.fill = fill
        self.center = center
        self._check()

    def _step(self) -> _core.Transform:
        ranges = self.degrees, self.translate, self.scale, self.shear
        return steps.random_affine(self._api, *ranges, self.interpolation, self.fill, self.center)


class RandomAffine(RandomAffineBase):
    """A random turn, shift (as shares of the width and height), scale and shear."""

    interpolation: InterpolationMode
    fill: FillLike

    def __init__(
        self,
        degrees: Range,
        translate: Point = None,
        scale: Point = None,
        shear: Range | None = None,
        interpolation: InterpolationLike = InterpolationMode.NEAREST,
        fill: FillLike = 0,
        center: Point = None,
    ) -> None:
        mode = parse.interpolation_mode("RandomAffine", interpolation)
        super().__init__(
            degrees, translate, scale, shear, mode, 0 if fill is None else fill, center
        )

    @staticmethod
    def get_params(
        degrees: Sequence[float],
        translate: Point,
        scale_ranges: Point,
        shears: Point,
        img_size: Sequence[int],
    ) -> tuple[float, tuple[int, int], float, tuple[float, float]]:
        """Draw (angle, translation, scale, shear). `img_size` is (width, height)."""
        width, height = parse.size_pair("RandomAffine", img_size)
        step = steps.random_affine(_V1, degrees, translate, scale_ranges, shears)
        return tuple(draws_for_size(step, (height, width)).values())

    def forward(self, img: Any) -> Any:
        """Draws with `get_params`, which a subclass may replace, and warps."""
        size = functional.get_image_size(img)
        drawn = self.get_params(self.degrees, self.translate, self.scale, self.shear, size)
        return functional.affine(img, *drawn, self.interpolation, self.fill, self.center)

    def __repr__(self) -> str:
        usual = {
            "translate": None,
            "scale": None,
            "shear": None,
            "interpolation": InterpolationMode.NEAREST,
            "fill": 0,
            "center": None,
        }
        text = self._shown(
            "degrees", *(name for name in usual if getattr(self, name) != usual[name])
        )
        return text.replace(str(self.interpolation), self.interpolation.value)


class RandomPerspective(RandomTransform):
    """With probability `p`, move each corner inwards by up to `distortion_scale` of half a side."""

    last_applied = last_value(bool, "Whether it was applied")
    last_coefficients = last_values(float, "The eight coefficients of the warp")

    def __init__(
        self,
        distortion_scale: float = 0.5,
        p: float = 0.5,
        interpolation: InterpolationLike = InterpolationMode.BILINEAR,
        fill: FillLike = 0,
    ) -> None:
        super().__init__()
        self.p = p
        self.interpolation = parse.interpolation_mode("RandomPerspective", interpolation)
        self.distortion_scale = distortion_scale
        self.fill = 0 if fill is None else fill
        self._check()

    def _step(self) -> _core.Transform:
        return steps.random_perspective(self._api, self)

    @staticmethod
    def get_params(
        width: int, height: int, distortion_scale: float
    ) -> tuple[list[list[int]], list[list[int]]]:
        """Draw (the image's corners, where they go)."""
        step = _core.RandomPerspective(_V1, distortion_scale, 1, _NEAREST, None)
        draws = draws_for_size(step, (height, width))
        start, end = (
            [[int(x), int(y)] for x, y in draws[key]] for key in ("_startpoints", "_endpoints")
        )
        return start, end

    def forward(self, img: Any) -> Any:
        """Draws with `get_params`, which a subclass may replace, and warps."""
        if not _core.draw_chance(current_source(), self.p):
            return img
        _, height, width = dimensions_of("RandomPerspective", img)
        start, end = self.get_params(width, height, self.distortion_scale)
        return functional.perspective(img, start, end, self.interpolation, self.fill)

    def __repr__(self) -> str:
        return self._shown("p")


def _as_pair(name: str, value: Range) -> Sequence[float]:
    pair = parse.pair("ElasticTransform", name, value)
    return pair if isinstance(value, tuple) else list(pair)


class ElasticTransform(RandomTransform):
    """Displace pixels by noise of strength `alpha`, smoothed by `sigma` (Simard et al., 2003)."""

    def __init__(
        self,
        alpha: Range = 50.0,
        sigma: Range = 5.0,
        interpolation: InterpolationLike = InterpolationMode.BILINEAR,
        fill: FillLike = 0,
    ) -> None:
        super().__init__()
        self.alpha = _as_pair("alpha", alpha)
        self.sigma = _as_pair("sigma", sigma)
        self.interpolation = parse.interpolation_mode("ElasticTransform", interpolation)
        self.fill = parse.floats("ElasticTransform", "fill", fill)
        self._check()

    def _step(self) -> _core.Transform:
        return steps.random_elastic(
            self._api, self.alpha, self.sigma, self.interpolation, self.fill
        )

    @staticmethod
    def get_params(alpha: Sequence[float], sigma: Sequence[float], size: Sequence[int]) -> Any:
        """Draw the displacement, [1, H, W, 2]."""
        step = steps.random_elastic(_V1, alpha, sigma)
        return draws_for_size(step, parse.size_pair("ElasticTransform", size))["displacement"]

    def forward(self, tensor: Any) -> Any:
        """Draws with `get_params`, which a subclass may replace, and warps."""
        displacement = self.get_params(
            self.alpha, self.sigma, dimensions_of("ElasticTransform", tensor)[1:]
        )
        return functional.elastic_transform(tensor, displacement, self.interpolation, self.fill)

    def __repr__(self) -> str:
        return self._shown("alpha", "sigma", "interpolation", "fill")
