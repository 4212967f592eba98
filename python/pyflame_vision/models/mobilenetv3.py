"""MobileNet v3."""

from collections.abc import Sequence
from typing import Any

from .. import _core
from ..nn._builtin import defined_natively, native_factory, require_default
from ._classifier import Classifier, NormLayer
from ._enums import MobileNet_V3_Large_Weights, MobileNet_V3_Small_Weights
from ._pretrained import WeightsLike, architecture_of, build
from ._registry import register
from ._weights import WeightsEnum


def InvertedResidualConfig(
    input_channels: int,
    kernel: int,
    expanded_channels: int,
    out_channels: int,
    use_se: bool,
    activation: str,
    stride: int,
    dilation: int,
    width_mult: float,
) -> _core.MobileBlock:
    """One block of a MobileNetV3. `activation` is "HS" for hardswish or "RE" for ReLU."""
    require_default("InvertedResidualConfig", "activation", activation, "HS", "RE")
    options = bool(use_se), activation == "HS", stride, dilation
    block = _core.MobileBlock(input_channels, kernel, expanded_channels, out_channels, *options)
    return block.scaled(width_mult)


@defined_natively
class MobileNetV3(Classifier):
    """Blocks from `InvertedResidualConfig`."""

    def __init__(
        self,
        inverted_residual_setting: Sequence[_core.MobileBlock],
        last_channel: int,
        num_classes: int = 1000,
        block: None = None,
        norm_layer: NormLayer = None,
        dropout: float = 0.2,
    ) -> None:
        require_default("MobileNetV3", "block", block, None)
        options = last_channel, num_classes, native_factory(norm_layer), dropout
        self._adopt(_core.MobileNetV3(inverted_residual_setting, *options))


def _variant(
    family: type[WeightsEnum], weights: WeightsLike, progress: bool, kwargs: dict[str, Any]
) -> MobileNetV3:
    def construct(
        width_mult: float = 1.0, reduced_tail: bool = False, dilated: bool = False, **options: Any
    ) -> MobileNetV3:
        name = architecture_of(family)
        return MobileNetV3(
            *_core.mobilenet_v3_options(name, width_mult, reduced_tail, dilated), **options
        )

    return build(family, construct, weights, progress, kwargs)


@register(MobileNet_V3_Large_Weights)
def mobilenet_v3_large(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> MobileNetV3:
    """The larger MobileNet v3."""
    return _variant(MobileNet_V3_Large_Weights, weights, progress, kwargs)


@register(MobileNet_V3_Small_Weights)
def mobilenet_v3_small(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> MobileNetV3:
    """The smaller MobileNet v3."""
    return _variant(MobileNet_V3_Small_Weights, weights, progress, kwargs)
