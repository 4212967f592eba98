"""ResNet, ResNeXt and Wide ResNet."""

import functools
from collections.abc import Sequence
from typing import Any

from .. import _core
from .._support.errors import ValidationError
from ..nn._builtin import Builtin, defined_natively, lent, mirrored, native_factory
from ._classifier import Classifier, NormLayer
from ._enums import (
    ResNet18_Weights,
    ResNet34_Weights,
    ResNet50_Weights,
    ResNet101_Weights,
    ResNet152_Weights,
    ResNeXt50_32X4D_Weights,
    ResNeXt101_32X8D_Weights,
    ResNeXt101_64X4D_Weights,
    Wide_ResNet50_2_Weights,
    Wide_ResNet101_2_Weights,
)
from ._pretrained import WeightsLike, architecture_of, build
from ._registry import register
from ._weights import WeightsEnum


class _Block(Builtin):
    expansion: int

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: Any = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: NormLayer = None,
    ) -> None:
        shortcut = None if downsample is None else lent(downsample)
        options = stride, shortcut, groups, base_width, dilation, native_factory(norm_layer)
        self._adopt(_core.residual_block(self._kind == "Bottleneck", inplanes, planes, *options))
        self.downsample = downsample


@defined_natively
class BasicBlock(_Block):
    """Two 3x3 convolutions beside a shortcut."""

    expansion = 1


@defined_natively
class Bottleneck(_Block):
    """A 3x3 convolution between two of 1x1, beside a shortcut."""

    expansion = 4


@defined_natively
class ResNet(Classifier):
    """Four stages of `layers` blocks. `zero_init_residual` concerns training, and is ignored."""

    def __init__(
        self,
        block: Any,
        layers: Sequence[int],
        num_classes: int = 1000,
        zero_init_residual: bool = False,
        groups: int = 1,
        width_per_group: int = 64,
        replace_stride_with_dilation: Sequence[bool] | None = None,
        norm_layer: NormLayer = None,
    ) -> None:
        dilates = [bool(flag) for flag in replace_stride_with_dilation or (False,) * 3]
        if (len(layers), len(dilates)) != (4, 3):
            raise ValidationError(
                "[ResNet] it needs four layers and three flags for dilation, "
                f"got {list(layers)} and {dilates}"
            )

        def make(
            inplanes: int, planes: int, stride: int, shortcut: Any, *rest: int
        ) -> _core.Module:
            return lent(
                block(inplanes, planes, stride, shortcut and mirrored(shortcut), *rest, norm_layer)
            )

        options = num_classes, groups, width_per_group, dilates, native_factory(norm_layer)
        self._adopt(_core.ResNet(make, block.expansion, layers, *options))


def _variant(
    family: type[WeightsEnum], weights: WeightsLike, progress: bool, kwargs: dict[str, Any]
) -> ResNet:
    expansion, layers, groups, width = _core.resnet_options(architecture_of(family))
    block = Bottleneck if expansion == Bottleneck.expansion else BasicBlock
    construct = functools.partial(ResNet, block, layers, groups=groups, width_per_group=width)
    return build(family, construct, weights, progress, kwargs)


@register(ResNet18_Weights)
def resnet18(*, weights: WeightsLike = None, progress: bool = True, **kwargs: Any) -> ResNet:
    """ResNet with 18 layers."""
    return _variant(ResNet18_Weights, weights, progress, kwargs)


@register(ResNet34_Weights)
def resnet34(*, weights: WeightsLike = None, progress: bool = True, **kwargs: Any) -> ResNet:
    """ResNet with 34 layers."""
    return _variant(ResNet34_Weights, weights, progress, kwargs)


@register(ResNet50_Weights)
def resnet50(*, weights: WeightsLike = None, progress: bool = True, **kwargs: Any) -> ResNet:
    """ResNet with 50 layers."""
    return _variant(ResNet50_Weights, weights, progress, kwargs)


@register(ResNet101_Weights)
def resnet101(*, weights: WeightsLike = None, progress: bool = True, **kwargs: Any) -> ResNet:
    """ResNet with 101 layers."""
    return _variant(ResNet101_Weights, weights, progress, kwargs)


@register(ResNet152_Weights)
def resnet152(*, weights: WeightsLike = None, progress: bool = True, **kwargs: Any) -> ResNet:
    """ResNet with 152 layers."""
    return _variant(ResNet152_Weights, weights, progress, kwargs)


@register(ResNeXt50_32X4D_Weights)
def resnext50_32x4d(*, weights: WeightsLike = None, progress: bool = True, **kwargs: Any) -> ResNet:
    """ResNeXt-50, with 32 groups of 4 channels."""
    return _variant(ResNeXt50_32X4D_Weights, weights, progress, kwargs)


@register(ResNeXt101_32X8D_Weights)
def resnext101_32x8d(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> ResNet:
    """ResNeXt-101, with 32 groups of 8 channels."""
    return _variant(ResNeXt101_32X8D_Weights, weights, progress, kwargs)


@register(ResNeXt101_64X4D_Weights)
def resnext101_64x4d(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> ResNet:
    """ResNeXt-101, with 64 groups of 4 channels."""
    return _variant(ResNeXt101_64X4D_Weights, weights, progress, kwargs)


@register(Wide_ResNet50_2_Weights)
def wide_resnet50_2(*, weights: WeightsLike = None, progress: bool = True, **kwargs: Any) -> ResNet:
    """ResNet-50, twice as wide within each block."""
    return _variant(Wide_ResNet50_2_Weights, weights, progress, kwargs)


@register(Wide_ResNet101_2_Weights)
def wide_resnet101_2(
    *, weights: WeightsLike = None, progress: bool = True, **kwargs: Any
) -> ResNet:
    """ResNet-101, twice as wide within each block."""
    return _variant(Wide_ResNet101_2_Weights, weights, progress, kwargs)
