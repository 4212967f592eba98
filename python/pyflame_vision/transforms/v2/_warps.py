"""Transforms that sample the image at computed positions."""

from ... import _core
from .._engine.base import RandomTransform
from .._engine.kernels import StandsFor
from .._engine.last_draw import last_value, last_values
from .._steps import arguments as parse
from .._steps import warps as steps
from .._steps.arguments import FillByType, InterpolationLike
from .._steps.warps import Point, Range
from .._v1 import warps as v1
from . import functional as F
from ._transform import Transform, WithProbability


class RandomRotation(RandomTransform, Transform):
    """Turn by an angle drawn from (min, max), or from (-degrees, degrees)."""

    _stands_for = StandsFor(F.rotate, "angle", "interpolation", "expand", "center", "fill")
    last_angle = last_value(float, "The angle in degrees")
    get_params = staticmethod(v1.RandomRotation.get_params)

    def __init__(
        self,
        degrees: Range,
        interpolation: InterpolationLike = "nearest",
        expand: bool = False,
        center: Point = None,
        fill: FillByType = 0,
    ) -> None:
        super().__init__()
        self.degrees = steps.symmetric("RandomRotation", "degrees", degrees)
        self.interpolation = interpolation
        self.expand = expand
        self.fill = fill
        self.center = center
        self._check()

    def _step(self) -> _core.Transform:
        return steps.random_rotation(self._api, self)


class RandomAffine(v1.RandomAffineBase, Transform):
    """A random turn, shift (as shares of the width and height), scale and shear."""

    _stands_for = StandsFor(
        F.affine, "angle", "translate", "scale", "shear", "interpolation", "fill", "center"
    )
    get_params = staticmethod(v1.RandomAffine.get_params)

    def __init__(
        self,
        degrees: Range,
        translate: Point = None,
        scale: Point = None,
        shear: Range | None = None,
        interpolation: InterpolationLike = "nearest",
        fill: FillByType = 0,
        center: Point = None,
    ) -> None:
        super().__init__(degrees, translate, scale, shear, interpolation, fill, center)


class RandomPerspective(WithProbability):
    """With probability `p`, move each corner inwards by up to `distortion_scale` of half a side."""

    _stands_for = StandsFor(
        F.perspective, "coefficients", "interpolation", "fill", startpoints=None, endpoints=None
    )
    last_coefficients = last_values(float, "The eight coefficients of the warp")
    get_params = staticmethod(v1.RandomPerspective.get_params)

    def __init__(
        self,
        distortion_scale: float = 0.5,
        p: float = 0.5,
        interpolation: InterpolationLike = "bilinear",
        fill: FillByType = 0,
    ) -> None:
        Transform.__init__(self)
        self.p = p
        self.distortion_scale = distortion_scale
        self.interpolation = interpolation
        self.fill = fill
        self._check()

    def _step(self) -> _core.Transform:
        return steps.random_perspective(self._api, self)


class ElasticTransform(RandomTransform, Transform):
    """Displace pixels by noise of strength `alpha`, smoothed by `sigma` (Simard et al., 2003)."""

    _stands_for = StandsFor(F.elastic, "displacement", "interpolation", "fill")
    get_params = staticmethod(v1.ElasticTransform.get_params)

    def __init__(
        self,
        alpha: Range = 50.0,
        sigma: Range = 5.0,
        interpolation: InterpolationLike = "bilinear",
        fill: FillByType = 0,
    ) -> None:
        super().__init__()
        self.alpha = list(parse.pair("ElasticTransform", "alpha", alpha))
        self.sigma = list(parse.pair("ElasticTransform", "sigma", sigma))
        self.interpolation = interpolation
        self.fill = fill
        self._check()

    def _step(self) -> _core.Transform:
        return steps.random_elastic(
            self._api, self.alpha, self.sigma, self.interpolation, self.fill
        )
