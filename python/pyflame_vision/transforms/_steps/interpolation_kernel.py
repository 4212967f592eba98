"""An interpolation of the user's own."""

from collections.abc import Callable

from ... import _core

_SAMPLES = 1024


class InterpolationKernel:
    """Pass one as `interpolation=` to Resize, RandomResizedCrop or their functions.

    `function` gives the weight at a distance from 0 to `radius`. It is sampled here, once, at 1,024
    steps. With antialiasing it is stretched when the image shrinks. Weights are normalised.
    """

    __module__ = "pyflame_vision.transforms"

    def __init__(self, function: Callable[[float], float], radius: float) -> None:
        self.value = getattr(function, "__name__", "custom")
        self.radius = float(radius)
        self.samples = [float(function(self.radius * i / _SAMPLES)) for i in range(_SAMPLES + 1)]
        self._around(_core.Compose(_core.Api.V2, []))

    def _around(self, step: _core.Transform) -> _core.Transform:
        return _core.WithOptions(step.api, [step], False, False, self.radius, self.samples)

    def __repr__(self) -> str:
        return f"InterpolationKernel({self.value}, radius={self.radius})"
