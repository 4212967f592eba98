"""The vision transformer."""

from typing import Any

from .. import _core
from ..nn._builtin import defined_natively, native_factory, require_default
from ._classifier import Classifier, NormLayer
from ._enums import (
    ViT_B_16_Weights,
    ViT_B_32_Weights,
    ViT_H_14_Weights,
    ViT_L_16_Weights,
    ViT_L_32_Weights,
)
from ._pretrained import WeightsLike, architecture_of, build
from ._registry import register
from ._weights import WeightsEnum


@defined_natively
class VisionTransformer(Classifier):
    """For square images of `image_size`. The dropouts concern training, and are ignored."""

    def __init__(
        self,
        image_size: int,
        patch_size: int,
        num_layers: int,
        num_heads: int,
        hidden_dim: int,
        mlp_dim: int,
        dropout: float = 0.0,
        attention_dropout: float = 0.0,
        num_classes: int = 1000,
        representation_size: int | None = None,
        norm_layer: NormLayer = None,
        conv_stem_configs: None = None,
        *,
        layer_norm_eps: float = 1e-6,
    ) -> None:
        require_default("VisionTransformer", "conv_stem_configs", conv_stem_configs, None)
        shape = image_size, patch_size, num_layers, num_heads, hidden_dim, mlp_dim
        options = num_classes, representation_size, native_factory(norm_layer), layer_norm_eps
        self._adopt(_core.VisionTransformer(*shape, *options))


def _variant(
    family: type[WeightsEnum], weights: WeightsLike, progress: bool, kwargs: dict[str, Any]
) -> VisionTransformer:
    def construct(image_size: int = 224, **options: Any) -> VisionTransformer:
        return VisionTransformer(image_size, *_core.vit_options(architecture_of(family)), **options)

    return build(family, construct, weights, progress, kwargs)


@register(ViT_B_16_Weights)
def vit_b_16(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> VisionTransformer:
    """ViT-B/16. It takes `image_size`, by default 224 or that of its weights."""
    return _variant(ViT_B_16_Weights, weights, progress, kwargs)


@register(ViT_B_32_Weights)
def vit_b_32(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> VisionTransformer:
    """ViT-B/32. It takes `image_size`, by default 224 or that of its weights."""
    return _variant(ViT_B_32_Weights, weights, progress, kwargs)


@register(ViT_L_16_Weights)
def vit_l_16(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> VisionTransformer:
    """ViT-L/16. It takes `image_size`, by default 224 or that of its weights."""
    return _variant(ViT_L_16_Weights, weights, progress, kwargs)


@register(ViT_L_32_Weights)
def vit_l_32(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> VisionTransformer:
    """ViT-L/32. It takes `image_size`, by default 224 or that of its weights."""
    return _variant(ViT_L_32_Weights, weights, progress, kwargs)


@register(ViT_H_14_Weights)
def vit_h_14(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> VisionTransformer:
    """ViT-H/14. It takes `image_size`, by default 224 or that of its weights."""
    return _variant(ViT_H_14_Weights, weights, progress, kwargs)
