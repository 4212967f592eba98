"""The augmentation policies. Each takes a sample with one image or video."""

from typing import Any

from ..._support.enums import AutoAugmentPolicy
from .._engine.base import TransformBase
from .._steps import policies as _policies
from .._steps.arguments import FillByType, InterpolationLike
from .._v1 import augment as v1
from ._transform import Transform


class _Policy(Transform):
    def forward(self, *inputs: Any) -> Any:
        """Draws ops, and applies them to the sample's image."""
        return TransformBase.forward(self, *inputs)


class AutoAugment(_policies.AutoAugmentBase, _Policy):
    """One pair of ops from a learned policy (Cubuk et al., 2019)."""

    get_params = staticmethod(v1.AutoAugment.get_params)

    def __init__(
        self,
        policy: AutoAugmentPolicy = AutoAugmentPolicy.IMAGENET,
        interpolation: InterpolationLike = "nearest",
        fill: FillByType = None,
    ) -> None:
        super().__init__(interpolation, fill, policy=policy)


class RandAugment(_policies.RandAugmentBase, _Policy):
    """`num_ops` random ops at one magnitude (Cubuk et al., 2020)."""

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: InterpolationLike = "nearest",
        fill: FillByType = None,
    ) -> None:
        super().__init__(
            interpolation,
            fill,
            num_ops=num_ops,
            magnitude=magnitude,
            num_magnitude_bins=num_magnitude_bins,
        )


class TrivialAugmentWide(_policies.TrivialAugmentWideBase, _Policy):
    """One random op at a random magnitude (Müller and Hutter, 2021)."""

    def __init__(
        self,
        num_magnitude_bins: int = 31,
        interpolation: InterpolationLike = "nearest",
        fill: FillByType = None,
    ) -> None:
        super().__init__(interpolation, fill, num_magnitude_bins=num_magnitude_bins)


class AugMix(_policies.AugMixBase, _Policy):
    """A random mix of the image and of several chains of ops (Hendrycks et al., 2020)."""

    def __init__(
        self,
        severity: int = 3,
        mixture_width: int = 3,
        chain_depth: int = -1,
        alpha: float = 1.0,
        all_ops: bool = True,
        interpolation: InterpolationLike = "bilinear",
        fill: FillByType = None,
    ) -> None:
        super().__init__(
            interpolation,
            fill,
            severity=severity,
            mixture_width=mixture_width,
            chain_depth=chain_depth,
            alpha=alpha,
            all_ops=all_ops,
        )
