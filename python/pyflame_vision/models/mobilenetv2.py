"""MobileNet v2."""

from collections.abc import Sequence
from typing import Any

from .. import _core
from ..nn._builtin import defined_natively, native_factory, require_default
from ._classifier import Classifier, NormLayer
from ._enums import MobileNet_V2_Weights
from ._pretrained import WeightsLike, build
from ._registry import register


@defined_natively
class MobileNetV2(Classifier):
    """Each row of `inverted_residual_setting` is (expansion, channels, blocks, stride)."""

    def __init__(
        self,
        num_classes: int = 1000,
        width_mult: float = 1.0,
        inverted_residual_setting: Sequence[Sequence[int]] | None = None,
        round_nearest: int = 8,
        block: None = None,
        norm_layer: NormLayer = None,
        dropout: float = 0.2,
    ) -> None:
        require_default("MobileNetV2", "block", block, None)
        options = inverted_residual_setting, round_nearest, native_factory(norm_layer), dropout
        self._adopt(_core.MobileNetV2(num_classes, width_mult, *options))
        self.last_channel = self.classifier[1].in_features


@register(MobileNet_V2_Weights)
def mobilenet_v2(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> MobileNetV2:
    """MobileNet v2."""
    return build(MobileNet_V2_Weights, MobileNetV2, weights, progress, kwargs)
