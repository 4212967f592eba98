"""The crops and resizes that detectors are trained with."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .... import _annotations, _core
from ...._core import Kind
from ...._random import current_source
from ...._sharing import share
from ... import _arguments as parse
from ... import _steps
from ..._arguments import FillByType, InterpolationLike, SizeLike
from ..._last_draw import last_value, last_values
from ..._run import kind_of
from .._geometry import RECT_KEYS, rect_of
from .._queries import get_bounding_boxes, query_size
from .._transform import Transform, WithProbability


class _DrawsSize(Transform):
    interpolation: InterpolationLike
    antialias: bool | None

    def _resampling(self) -> tuple[_core.Interpolation, bool]:
        return parse.interpolation(type(self).__name__, self.interpolation), bool(self.antialias)

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        return _steps.resize(self._api, params["size"], self.interpolation, None, self.antialias)


class ScaleJitter(_DrawsSize):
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

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draws "size", as (height, width)."""
        size = query_size(flat_inputs)
        return {"size": _core.draw_scale_jitter(current_source(), self._step(), size)}


class RandomShortestSize(_DrawsSize):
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

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draws "size", as (height, width)."""
        size = query_size(flat_inputs)
        return {"size": _core.draw_shortest_size(current_source(), self._step(), size)}


class RandomResize(_DrawsSize):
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

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draws "size", the length of the shorter edge."""
        return {"size": [_core.draw_integer(current_source(), *self._lengths())]}


class RandomZoomOut(WithProbability):
    """With probability `p`, put the image somewhere on a canvas `side_range` times its size."""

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

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draws "padding", as (left, top, right, bottom)."""
        size = query_size(flat_inputs)
        return {"padding": list(_core.draw_zoom_out(current_source(), self._step(), size))}

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        return _steps.pad(self._api, params["padding"], self.fill, "constant")


class RandomIoUCrop(Transform):
    """Crop so as to overlap some box by at least one of `sampler_options` (SSD, Liu et al., 2016).

    Boxes whose centres fall outside become zeros. Follow it with `SanitizeBoundingBoxes`.
    """

    last_applied = last_value(bool, "Whether it was applied")
    last_crop = last_values(int, "The crop's (top, left, height, width)")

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

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draws a crop, and which boxes it keeps, "is_within_crop_area"; or nothing."""
        query_size(flat_inputs)
        boxes = get_bounding_boxes(flat_inputs)
        native = _annotations.native_boxes(boxes)
        choice = _core.draw_iou_crop(current_source(), self._step(), native)
        if choice is None:
            return {}
        rect, kept = choice
        return {
            **dict(zip(RECT_KEYS, rect, strict=True)),
            "is_within_crop_area": _annotations.array_like(share(np.array(kept, bool)), boxes),
        }

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        if not params:
            return _core.Compose(self._api, [])
        zero = _core.ZeroBoxes(self._api, [int(kept) for kept in params["is_within_crop_area"]])
        return _core.Compose(self._api, [_steps.crop(self._api, *rect_of(params)), zero])


class Letterbox(_DrawsSize):
    """Resize to fit inside `size`, keeping the aspect ratio, and pad the rest with `fill`.

    `fill` is in the image's own range. Masks get 0, unless a dict by type says otherwise. Without
    `scale_up` a small image keeps its size, and without `center` it lands at the top left.
    """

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

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Finds the "size" that fits, and the "padding" around it."""
        top, left, height, width = _core.locate_letterbox(self._step(), query_size(flat_inputs))
        rows, columns = parse.size_pair("Letterbox", self.size)
        padding = [left, top, columns - left - width, rows - top - height]
        return {"size": (height, width), "padding": padding}

    def _step_with(self, params: dict[str, Any]) -> _core.Transform:
        values, by_kind = parse.fill("Letterbox", self.fill)
        pad = _core.Pad(
            self._api,
            parse.padding("Letterbox", params["padding"]),
            (values, {Kind.MASK: [0.0], **by_kind}),
            _core.PaddingMode.constant,
        )
        return _core.Compose(self._api, [super()._step_with(params), pad])
