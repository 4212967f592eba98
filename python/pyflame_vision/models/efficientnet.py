"""EfficientNet."""

import functools
from collections.abc import Sequence
from typing import Any

from .. import _core
from ..nn._builtin import Builtin, defined_natively, native_factory
from ._classifier import Classifier, NormLayer
from ._enums import (
    EfficientNet_B0_Weights,
    EfficientNet_B1_Weights,
    EfficientNet_B2_Weights,
    EfficientNet_B3_Weights,
    EfficientNet_B4_Weights,
)
from ._pretrained import WeightsLike, architecture_of, build
from ._registry import register
from ._weights import WeightsEnum


def MBConvConfig(
    expand_ratio: float,
    kernel: int,
    stride: int,
    input_channels: int,
    out_channels: int,
    num_layers: int,
    width_mult: float = 1.0,
    depth_mult: float = 1.0,
) -> _core.InvertedStage:
    """One stage of an EfficientNet."""
    stage = _core.InvertedStage(
        expand_ratio, kernel, stride, input_channels, out_channels, num_layers
    )
    return stage.scaled(width_mult, depth_mult)


@defined_natively
class MBConv(Builtin):
    """The first block of the stage `cnf`. `stochastic_depth_prob` is for training, and ignored."""

    def __init__(
        self,
        cnf: _core.InvertedStage,
        stochastic_depth_prob: float = 0.0,
        norm_layer: NormLayer = None,
    ) -> None:
        self._adopt(_core.MBConv(cnf, native_factory(norm_layer)))


@defined_natively
class EfficientNet(Classifier):
    """Stages from `MBConvConfig`. `stochastic_depth_prob` concerns training, and is ignored."""

    def __init__(
        self,
        inverted_residual_setting: Sequence[_core.InvertedStage],
        dropout: float,
        stochastic_depth_prob: float = 0.2,
        num_classes: int = 1000,
        norm_layer: NormLayer = None,
        last_channel: int | None = None,
    ) -> None:
        options = dropout, num_classes, native_factory(norm_layer), last_channel
        self._adopt(_core.EfficientNet(inverted_residual_setting, *options))


def _variant(
    family: type[WeightsEnum], weights: WeightsLike, progress: bool, kwargs: dict[str, Any]
) -> EfficientNet:
    stages, dropout = _core.efficientnet_options(architecture_of(family))
    construct = functools.partial(EfficientNet, stages, dropout=dropout)
    return build(family, construct, weights, progress, kwargs)


@register(EfficientNet_B0_Weights)
def efficientnet_b0(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> EfficientNet:
    """EfficientNet-B0."""
    return _variant(EfficientNet_B0_Weights, weights, progress, kwargs)


@register(EfficientNet_B1_Weights)
def efficientnet_b1(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> EfficientNet:
    """EfficientNet-B1."""
    return _variant(EfficientNet_B1_Weights, weights, progress, kwargs)


@register(EfficientNet_B2_Weights)
def efficientnet_b2(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> EfficientNet:
    """EfficientNet-B2."""
    return _variant(EfficientNet_B2_Weights, weights, progress, kwargs)


@register(EfficientNet_B3_Weights)
def efficientnet_b3(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> EfficientNet:
    """EfficientNet-B3."""
    return _variant(EfficientNet_B3_Weights, weights, progress, kwargs)


@register(EfficientNet_B4_Weights)
def efficientnet_b4(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> EfficientNet:
    """EfficientNet-B4."""
    return _variant(EfficientNet_B4_Weights, weights, progress, kwargs)
