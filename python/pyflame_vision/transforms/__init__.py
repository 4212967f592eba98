"""torchvision's v1 transforms. Within a `Compose`, they run as one fused pass."""

import importlib
from types import ModuleType

from .._frameworks.compiling import keep_uncompiled
from .._support.enums import AutoAugmentPolicy, InterpolationMode
from .._support.naming import publish
from . import functional
from ._engine.base import RandomTransform, SizeTransform, Transform
from ._steps.extensions import ConvertColor, MixChannels, ToneCurve
from ._steps.interpolation_kernel import InterpolationKernel
from ._v1.augment import (
    AugMix,
    AutoAugment,
    FiveCrop,
    GaussianBlur,
    LinearTransformation,
    RandAugment,
    RandomErasing,
    TenCrop,
    TrivialAugmentWide,
)
from ._v1.color import (
    ColorJitter,
    Grayscale,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomGrayscale,
    RandomInvert,
    RandomPosterize,
    RandomSolarize,
)
from ._v1.containers import Compose, Lambda, RandomApply, RandomChoice, RandomOrder
from ._v1.conversion import ConvertImageDtype, Normalize, PILToTensor, ToPILImage, ToTensor
from ._v1.geometry import (
    CenterCrop,
    Pad,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomVerticalFlip,
    Resize,
)
from ._v1.warps import ElasticTransform, RandomAffine, RandomPerspective, RandomRotation

__all__ = [
    "AugMix",
    "AutoAugment",
    "AutoAugmentPolicy",
    "CenterCrop",
    "ColorJitter",
    "Compose",
    "ConvertColor",
    "ConvertImageDtype",
    "ElasticTransform",
    "FiveCrop",
    "GaussianBlur",
    "Grayscale",
    "InterpolationKernel",
    "InterpolationMode",
    "Lambda",
    "LinearTransformation",
    "MixChannels",
    "Normalize",
    "PILToTensor",
    "Pad",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomChoice",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomInvert",
    "RandomOrder",
    "RandomPerspective",
    "RandomPosterize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSolarize",
    "RandomTransform",
    "RandomVerticalFlip",
    "Resize",
    "SizeTransform",
    "TenCrop",
    "ToPILImage",
    "ToTensor",
    "ToneCurve",
    "Transform",
    "TrivialAugmentWide",
    "functional",
]
publish(globals())


def __getattr__(name: str) -> ModuleType:
    if name in ("v2", "autoaugment", "transforms"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


keep_uncompiled(globals()[name] for name in __all__)
