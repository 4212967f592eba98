"""ConvNeXt."""

import functools
from collections.abc import Sequence
from typing import Any

from .. import _core
from ..nn._builtin import defined_natively, native_factory, require_default
from ._classifier import Classifier, NormLayer
from ._enums import (
    ConvNeXt_Base_Weights,
    ConvNeXt_Large_Weights,
    ConvNeXt_Small_Weights,
    ConvNeXt_Tiny_Weights,
)
from ._pretrained import WeightsLike, architecture_of, build
from ._registry import register
from ._weights import WeightsEnum


def CNBlockConfig(
    input_channels: int, out_channels: int | None, num_layers: int
) -> _core.ConvNeXtStage:
    """One stage of a ConvNeXt. `out_channels` are the next stage's, or None for the last."""
    return _core.ConvNeXtStage(input_channels, out_channels, num_layers)


@defined_natively
class ConvNeXt(Classifier):
    """Stages from `CNBlockConfig`. `stochastic_depth_prob` concerns training, and is ignored."""

    def __init__(
        self,
        block_setting: Sequence[_core.ConvNeXtStage],
        stochastic_depth_prob: float = 0.0,
        layer_scale: float = 1e-6,
        num_classes: int = 1000,
        block: None = None,
        norm_layer: NormLayer = None,
    ) -> None:
        require_default("ConvNeXt", "block", block, None)
        self._adopt(
            _core.ConvNeXt(block_setting, layer_scale, num_classes, native_factory(norm_layer))
        )


def _variant(
    family: type[WeightsEnum], weights: WeightsLike, progress: bool, kwargs: dict[str, Any]
) -> ConvNeXt:
    construct = functools.partial(ConvNeXt, _core.convnext_options(architecture_of(family)))
    return build(family, construct, weights, progress, kwargs)


@register(ConvNeXt_Tiny_Weights)
def convnext_tiny(*, weights: WeightsLike = None, progress: bool = True, **kwargs: Any) -> ConvNeXt:
    """ConvNeXt-T."""
    return _variant(ConvNeXt_Tiny_Weights, weights, progress, kwargs)


@register(ConvNeXt_Small_Weights)
def convnext_small(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> ConvNeXt:
    """ConvNeXt-S."""
    return _variant(ConvNeXt_Small_Weights, weights, progress, kwargs)


@register(ConvNeXt_Base_Weights)
def convnext_base(*, weights: WeightsLike = None, progress: bool = True, **kwargs: Any) -> ConvNeXt:
    """ConvNeXt-B."""
    return _variant(ConvNeXt_Base_Weights, weights, progress, kwargs)


@register(ConvNeXt_Large_Weights)
def convnext_large(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> ConvNeXt:
    """ConvNeXt-L."""
    return _variant(ConvNeXt_Large_Weights, weights, progress, kwargs)
