"""Pooling regions of a feature map."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._arrays.plain import in_framework_of, shared_planes, shared_values
from .._arrays.sharing import share
from .._support.typing import AnyArray
from ..transforms._steps import arguments as parse
from ._base import Op, ShapeLike, shape_of


class ROI(NamedTuple):
    """A region of one image of a batch. A list of these serves as `boxes`."""

    batch_index: int
    x1: float
    y1: float
    x2: float
    y2: float


def _native_rois(op: str, boxes: Any) -> _core.Tensor:
    if not isinstance(boxes, list | tuple):
        return shared_values(op, boxes)
    if boxes and all(isinstance(roi, ROI) for roi in boxes):
        return share(np.array(boxes, np.float64))
    return _core.rois_from([shared_values(op, of_image) for of_image in boxes])


def _align_rule(output_size: Any, scale: Any, sampling_ratio: Any, aligned: Any) -> _core.ROIAlign:
    op = "roi_align"
    return _core.ROIAlign(
        parse.size_pair(op, output_size),
        parse.number(op, "spatial_scale", scale),
        parse.integer(op, "sampling_ratio", sampling_ratio),
        bool(aligned),
    )


def _pool_rule(output_size: Any, scale: Any) -> _core.ROIPool:
    op = "roi_pool"
    return _core.ROIPool(parse.size_pair(op, output_size), parse.number(op, "spatial_scale", scale))


def _pooled(op: str, rule: _core.ROIAlign | _core.ROIPool, input: Any, boxes: Any) -> Any:
    return in_framework_of(input, rule(shared_planes(op, input), _native_rois(op, boxes)))


def roi_align(
    input: Any,
    boxes: Any,
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> AnyArray:
    """[K, C, *output_size]: for each bin of each box, the mean of bilinear samples of `input`.

    `input` is [N, C, H, W]. `boxes` is [K, 5], each a batch index and (x1, y1, x2, y2); or a list
    of each image's [L, 4]; or a list of `ROI`. A bin has `sampling_ratio` samples along each side,
    by default about one per pixel. `aligned` puts pixel centres at +0.5, as they should be.
    """
    rule = _align_rule(output_size, spatial_scale, sampling_ratio, aligned)
    return _pooled("roi_align", rule, input, boxes)


def roi_pool(
    input: Any, boxes: Any, output_size: int | Sequence[int], spatial_scale: float = 1.0
) -> AnyArray:
    """As `roi_align`, but the largest of each bin's whole pixels."""
    return _pooled("roi_pool", _pool_rule(output_size, spatial_scale), input, boxes)


class _Pooling(Op):
    def _rule(self) -> _core.ROIAlign | _core.ROIPool:
        raise NotImplementedError

    def _native_inputs(self, input: Any, rois: Any) -> tuple[_core.Tensor, _core.Tensor]:
        return shared_planes(type(self).__name__, input), _native_rois(type(self).__name__, rois)

    def forward(self, input: Any, rois: Any) -> Any:
        """Pools each region of [N, C, H, W] maps, and gives [K, C, height, width]."""
        return in_framework_of(input, self._rule()(*self._native_inputs(input, rois)))

    def get_output_shape(self, input: ShapeLike, rois: ShapeLike | int) -> tuple[int, ...]:
        """`rois` is as for `forward`, or their [K, 5] shape, or K."""
        op = type(self).__name__
        rows: ShapeLike = rois
        if isinstance(rois, int | np.integer):
            rows = (rois, 5)
        elif isinstance(rois, list | tuple) and all(map(parse.has_length, rois)):
            rows = _native_rois(op, rois)
        return self._rule().get_output_shape(shape_of(op, input), shape_of(op, rows))


class RoIAlign(_Pooling):
    """See `roi_align`."""

    def __init__(
        self,
        output_size: int | Sequence[int],
        spatial_scale: float = 1.0,
        sampling_ratio: int = -1,
        aligned: bool = False,
    ) -> None:
        super().__init__()
        self.output_size = output_size
        self.spatial_scale = spatial_scale
        self.sampling_ratio = sampling_ratio
        self.aligned = aligned
        self.get_output_shape((1, 1, 1, 1), 0)  # Refuses bad settings now.

    def _rule(self) -> _core.ROIAlign:
        return _align_rule(self.output_size, self.spatial_scale, self.sampling_ratio, self.aligned)


class RoIPool(_Pooling):
    """See `roi_pool`."""

    def __init__(self, output_size: int | Sequence[int], spatial_scale: float = 1.0) -> None:
        super().__init__()
        self.output_size = output_size
        self.spatial_scale = spatial_scale
        self.get_output_shape((1, 1, 1, 1), 0)

    def _rule(self) -> _core.ROIPool:
        return _pool_rule(self.output_size, self.spatial_scale)


ROIAlign = RoIAlign
