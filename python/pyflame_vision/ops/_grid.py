"""Sampling images on a grid."""

from collections.abc import Sequence
from typing import Any

from .. import _core
from .._arrays.plain import in_framework_of, shared_array, shared_planes
from .._support.typing import AnyArray
from ..transforms._steps import arguments as parse
from ._base import Op, ShapeLike, choice, shape_of

_MODES = dict(_core.GridMode.__members__)
_PADDINGS = dict(_core.GridPadding.__members__)


def _rule(mode: Any, padding_mode: Any, align_corners: Any) -> _core.GridSample:
    return _core.GridSample(
        choice("grid_sample", "mode", mode, _MODES),
        choice("grid_sample", "padding_mode", padding_mode, _PADDINGS),
        bool(align_corners),
    )


def grid_sample(
    input: Any,
    grid: Any,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> AnyArray:
    """[N, C, H, W] sampled at the (x, y) of a [N, H', W', 2] grid, where the image spans -1 to 1.

    `mode` is "bilinear", "nearest" or "bicubic"; `padding_mode` is "zeros", "border" or
    "reflection". With `align_corners`, -1 and 1 are the outer pixels' centres, not their edges.
    """
    op, rule = "grid_sample", _rule(mode, padding_mode, align_corners)
    return in_framework_of(input, rule(shared_planes(op, input), shared_array(op, grid)))


def affine_grid(theta: Any, size: Sequence[int], align_corners: bool | None = None) -> AnyArray:
    """The [N, H, W, 2] grid that [N, 2, 3] matrices make of an output of `size`: (N, C, H, W)."""
    op = "affine_grid"
    shape = shape_of(op, parse.integers(op, "size", size))
    grid = _core.affine_grid(shared_array(op, theta), shape, bool(align_corners))
    return in_framework_of(theta, grid)


class GridSample(Op):
    """See `grid_sample`."""

    def __init__(
        self, mode: str = "bilinear", padding_mode: str = "zeros", align_corners: bool = False
    ) -> None:
        super().__init__()
        _rule(mode, padding_mode, align_corners)
        self.mode = mode
        self.padding_mode = padding_mode
        self.align_corners = align_corners

    def _rule(self) -> _core.GridSample:
        return _rule(self.mode, self.padding_mode, self.align_corners)

    def _native_inputs(self, input: Any, grid: Any) -> tuple[_core.Tensor, _core.Tensor]:
        return shared_planes("grid_sample", input), shared_array("grid_sample", grid)

    def forward(self, input: Any, grid: Any) -> Any:
        """`grid_sample` with these settings."""
        return grid_sample(input, grid, self.mode, self.padding_mode, self.align_corners)

    def get_output_shape(self, input: ShapeLike, grid: ShapeLike) -> tuple[int, ...]:
        """[N, C, H', W'], or the error that these shapes would give."""
        op = "GridSample"
        return self._rule().get_output_shape(shape_of(op, input), shape_of(op, grid))
