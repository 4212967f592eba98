"""The layers that have weights or windows, with torch's constructors."""

from collections.abc import Sequence
from typing import Any

from .. import _core
from . import _arguments as arguments
from ._arguments import Pair, pair, sliding
from ._builtin import Builtin, defined_natively, require_default
from ._symbolic import sides


def check_placement(module: Builtin, device: Any, dtype: Any) -> None:
    require_default(type(module).__name__, "device", device, "cpu", None)
    require_default(type(module).__name__, "dtype", dtype, "float32", None)


@defined_natively
class Conv2d(Builtin):
    """A convolution of [N, C, H, W], padded with zeros."""

    padding_mode = "zeros"

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Pair,
        stride: Pair = 1,
        padding: Pair | str = 0,
        dilation: Pair = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        op = "Conv2d"
        check_placement(self, device, dtype)
        require_default(op, "padding_mode", padding_mode, "zeros")
        kernel, moves = pair(op, "kernel_size", kernel_size), sliding(op, stride, padding, dilation)
        self._adopt(_core.Conv2d(in_channels, out_channels, kernel, moves, groups, bool(bias)))


@defined_natively
class Linear(Builtin):
    """x @ weight.T + bias, over the last axis."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        check_placement(self, device, dtype)
        self._adopt(_core.Linear(in_features, out_features, bool(bias)))


class _BatchNorm(Builtin):
    track_running_stats = True

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        check_placement(self, device, dtype)
        require_default(self._kind, "track_running_stats", bool(track_running_stats), True)
        options = _core.BatchNormOptions(eps, momentum, bool(affine), bool(bias))
        self._adopt(getattr(_core, self._kind)(num_features, options))


@defined_natively
class BatchNorm1d(_BatchNorm):
    """Normalises [N, C] or [N, C, L] by its running statistics."""


@defined_natively
class BatchNorm2d(_BatchNorm):
    """Normalises [N, C, H, W] by its running statistics. After a Conv2d, it costs nothing."""


@defined_natively
class LayerNorm(Builtin):
    """Normalises over the last axes."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        check_placement(self, device, dtype)
        self._adopt(
            _core.LayerNorm(sides([normalized_shape]), eps, bool(elementwise_affine), bool(bias))
        )


@defined_natively
class LayerNorm2d(LayerNorm):
    """Normalises over the channels of [N, C, H, W]."""


@defined_natively
class MaxPool2d(Builtin):
    """The largest value in each window."""

    def __init__(
        self,
        kernel_size: Pair,
        stride: Pair | None = None,
        padding: Pair = 0,
        dilation: Pair = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        op = "MaxPool2d"
        require_default(op, "return_indices", bool(return_indices), False)
        moves = sliding(op, stride or kernel_size, padding, dilation, ceil_mode)
        self._adopt(_core.MaxPool2d(pair(op, "kernel_size", kernel_size), moves))


@defined_natively
class AvgPool2d(Builtin):
    """The mean of each window."""

    def __init__(
        self,
        kernel_size: Pair,
        stride: Pair | None = None,
        padding: Pair = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        op = "AvgPool2d"
        kernel = pair(op, "kernel_size", kernel_size)
        moves = sliding(op, stride or kernel_size, padding, 1, ceil_mode)
        self._adopt(_core.AvgPool2d(kernel, moves, bool(count_include_pad), divisor_override))


class _AdaptivePool(Builtin):
    _setting_names = ("output_size",)

    def __init__(self, output_size: int | Sequence[int | None]) -> None:
        arguments.output_size(self._kind, output_size)
        self.output_size = output_size


@defined_natively
class AdaptiveAvgPool2d(_AdaptivePool):
    """The means of windows that give `output_size`. A side of None stays as it is."""


@defined_natively
class AdaptiveMaxPool2d(_AdaptivePool):
    """The maxima of windows that give `output_size`."""
