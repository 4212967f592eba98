"""The crops and resizes that detectors are trained with."""

from collections.abc import Sequence
from typing import Any

from .... import _core
from ...._core import Kind
from ...._samples.leaves import kind_of
from ..._engine.base import RandomTransform, SizeTransform
from ..._engine.kernels import StandsFor
from ..._engine.last_draw import last_value, last_values
from ..._engine.params import RECT_KEYS
from ..._steps import arguments as parse
from ..._steps.arguments import FillByType, InterpolationLike, SizeLike
from .. import functional as F
from .._transform import Transform, WithProbability


class _Resizes(Transform):
    interpolation: InterpolationLike
    antialias: bool | None
    _stands_for = StandsFor(F.resize, "size", "interpolation", "antialias")

    def _resampling(self) -> tuple[_core.Interpolation, bool]:
        return parse.interpolation(type(self).__name__, self.interpolation), bool(self.antialias)


class ScaleJitter(RandomTransform, _Resizes):
    """Resize to fit `target_size`, times a factor from `scale_range` (Ghiasi et al., 2021).

    As in torchvision, `target_size` is read as (width, height).
    """

    last_size = last_values(int, "The size that was drawn")

    def __init__(
        self,
        target_size: Sequence[int],
        scale_range: Sequence[float] = (0.1, 2.0),
        interpolation: InterpolationLike = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.target_size = target_size
        self.scale_range = scale_range
        self.interpolation = interpolation
        self.antialias = antialias
        self._check()

    def _step(self) -> _core.Transform:
        return _core.ScaleJitter(
            self._api,
            parse.size_pair("ScaleJitter", self.target_size),
            parse.bounds("ScaleJitter", "scale_range", self.scale_range),
            *self._resampling(),
        )


class RandomShortestSize(RandomTransform, _Resizes):
    """Bring the shorter edge to one of `min_size`, unless the longer would pass `max_size`."""

    last_size = last_values(int, "The size that was drawn")

    def __init__(
        self,
        min_size: SizeLike,
        max_size: int | None = None,
        interpolation: InterpolationLike = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.min_size = parse.integers("RandomShortestSize", "min_size", min_size)
        self.max_size = max_size
        self.interpolation = interpolation
        self.antialias = antialias
        self._check()

    def _step(self) -> _core.Transform:
        op = "RandomShortestSize"
        return _core.RandomShortestSize(
            self._api,
            parse.integers(op, "min_size", self.min_size),
            None if self.max_size is None else parse.integer(op, "max_size", self.max_size),
            *self._resampling(),
        )


class RandomResize(RandomTransform, _Resizes):
    """Bring the shorter edge to a length from `min_size` up to, but not including, `max_size`."""

    last_size = last_values(int, "The size that was drawn")

    def __init__(
        self,
        min_size: int,
        max_size: int,
        interpolation: InterpolationLike = "bilinear",
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.min_size = min_size
        self.max_size = max_size
        self.interpolation = interpolation
        self.antialias = antialias
        self._check()

    def _lengths(self) -> tuple[int, int]:
        return (
            parse.integer("RandomResize", "min_size", self.min_size),
            parse.integer("RandomResize", "max_size", self.max_size),
        )

    def _step(self) -> _core.Transform:
        return _core.RandomResize(self._api, *self._lengths(), *self._resampling())


class RandomZoomOut(WithProbability):
    """With probability `p`, put the image somewhere on a canvas `side_range` times its size."""

    _stands_for = StandsFor(F.pad, "padding", "fill")
    last_padding = last_values(int, "The (left, top, right, bottom) padding")

    def __init__(
        self, fill: FillByType = 0, side_range: Sequence[float] = (1.0, 4.0), p: float = 0.5
    ) -> None:
        Transform.__init__(self)
        self.p = p
        self.fill = fill
        self.side_range = side_range
        self._check()

    def _step(self) -> _core.Transform:
        op = "RandomZoomOut"
        sides = parse.bounds(op, "side_range", self.side_range)
        return _core.RandomZoomOut(self._api, parse.fill(op, self.fill), sides, self.p)


class RandomIoUCrop(RandomTransform, Transform):
    """Crop so as to overlap some box by at least one of `sampler_options` (SSD, Liu et al., 2016).

    Boxes whose centres fall outside become zeros. Follow it with `SanitizeBoundingBoxes`.
    """

    last_applied = last_value(bool, "Whether it was applied")
    last_crop = last_values(int, "The crop's (top, left, height, width)", *RECT_KEYS)

    def __init__(
        self,
        min_scale: float = 0.3,
        max_scale: float = 1.0,
        min_aspect_ratio: float = 0.5,
        max_aspect_ratio: float = 2.0,
        sampler_options: Sequence[float] | None = None,
        trials: int = 40,
    ) -> None:
        super().__init__()
        self.min_scale = min_scale
        self.max_scale = max_scale
        self.min_aspect_ratio = min_aspect_ratio
        self.max_aspect_ratio = max_aspect_ratio
        usual = [0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0]
        self.options = usual if sampler_options is None else sampler_options
        self.trials = trials
        self._check()

    def _step(self) -> _core.Transform:
        return _core.RandomIoUCrop(
            self._api,
            self.min_scale,
            self.max_scale,
            self.min_aspect_ratio,
            self.max_aspect_ratio,
            parse.floats("RandomIoUCrop", "sampler_options", self.options),
            parse.integer("RandomIoUCrop", "trials", self.trials),
        )

    def check_inputs(self, flat_inputs: list[Any]) -> None:
        """Refuses a sample that lacks an image or boxes."""
        kinds = set(map(kind_of, flat_inputs))
        if Kind.BOXES not in kinds or kinds <= {
            None,
            Kind.VIDEO,
            Kind.MASK,
            Kind.BOXES,
            Kind.POINTS,
        }:
            raise TypeError("[RandomIoUCrop] the sample must hold an image and BoundingBoxes")

    def _functionals(self, params: dict[str, Any], cls: type) -> list[StandsFor]:
        return [StandsFor(F.crop, *RECT_KEYS)] if params else []


class Letterbox(SizeTransform, _Resizes):
    """Resize to fit inside `size`, keeping the aspect ratio, and pad the rest with `fill`.

    `fill` is in the image's own range. Masks get 0, unless a dict by type says otherwise. Without
    `scale_up` a small image keeps its size, and without `center` it lands at the top left.
    """

    _has_params = True

    def __init__(
        self,
        size: SizeLike,
        fill: FillByType = 114,
        interpolation: InterpolationLike = "bilinear",
        antialias: bool | None = True,
        scale_up: bool = True,
        center: bool = True,
    ) -> None:
        super().__init__()
        self.size = parse.size_as_given("Letterbox", size)
        self.fill = fill
        self.interpolation = interpolation
        self.antialias = antialias
        self.scale_up = scale_up
        self.center = center
        self._check()

    def _step(self) -> _core.Transform:
        return _core.Letterbox(
            self._api,
            parse.size_pair("Letterbox", self.size),
            parse.fill("Letterbox", self.fill),
            *self._resampling(),
            bool(self.scale_up),
            bool(self.center),
        )

    def _functionals(self, params: dict[str, Any], cls: type) -> list[StandsFor]:
        return [*super()._functionals(params, cls), StandsFor(F.pad, "padding", "fill")]
