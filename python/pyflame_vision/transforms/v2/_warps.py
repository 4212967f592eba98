"""Transforms that sample the image at computed positions."""

from typing import Any

from ... import _core
from ..._random import current_source
from ..._results import new_tensor
from .. import _arguments as parse
from .. import _warp_steps as steps
from .._arguments import FillByType, InterpolationLike
from .._last_draw import last_value, last_values
from .._v1 import warps as v1
from .._warp_steps import Point, Range
from ._queries import query_size
from ._transform import Transform, WithProbability


class RandomRotation(Transform):
    """Turn by an angle drawn from (min, max), or from (-degrees, degrees)."""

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

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draws "angle"."""
        return {"angle": v1.RandomRotation.get_params(self.degrees)}

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        return steps.rotate(
            self._api, params["angle"], self.interpolation, self.expand, self.center, self.fill
        )


class RandomAffine(v1.RandomAffineBase, Transform):
    """A random turn, shift (as shares of the width and height), scale and shear."""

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

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draws "angle", "translate", "scale" and "shear"."""
        drawn = steps.draw_affine(self._step(), query_size(flat_inputs))
        return dict(zip(("angle", "translate", "scale", "shear"), drawn, strict=True))

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        return steps.affine(
            self._api,
            **params,
            interpolation=self.interpolation,
            fill=self.fill,
            center=self.center,
        )


class RandomPerspective(WithProbability):
    """With probability `p`, move each corner inwards by up to `distortion_scale` of half a side."""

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

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draws new corners, and gives the warp's "coefficients"."""
        corners = _core.draw_corners(
            current_source(), query_size(flat_inputs), self.distortion_scale
        )
        return {"coefficients": steps.coefficients(*corners)}

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        return steps.perspective(self._api, params["coefficients"], self.interpolation, self.fill)


class ElasticTransform(Transform):
    """Displace pixels by noise of strength `alpha`, smoothed by `sigma` (Simard et al., 2003)."""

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

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draws "displacement", of [1, H, W, 2]."""
        return {
            "displacement": new_tensor(
                _core.draw_displacement(current_source(), self._step(), query_size(flat_inputs))
            )
        }

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        return steps.elastic(self._api, params["displacement"], self.interpolation, self.fill)
