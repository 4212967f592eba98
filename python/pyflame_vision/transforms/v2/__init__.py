"""torchvision's v2 transforms: they take nested samples, and within a `Compose` they fuse."""

from ..._frameworks.compiling import keep_uncompiled
from ..._support.enums import AutoAugmentPolicy, InterpolationMode
from ..._support.naming import publish
from .._steps.extensions import ConvertColor, MixChannels, ToneCurve
from .._steps.interpolation_kernel import InterpolationKernel
from . import _detection, functional
from ._augment import (
    JPEG,
    FiveCrop,
    GaussianBlur,
    GaussianNoise,
    Identity,
    LinearTransformation,
    RandomErasing,
    TenCrop,
    UniformTemporalSubsample,
)
from ._color import (
    RGB,
    ColorJitter,
    Grayscale,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomChannelPermutation,
    RandomEqualize,
    RandomGrayscale,
    RandomInvert,
    RandomPhotometricDistort,
    RandomPosterize,
    RandomSolarize,
)
from ._containers import Compose, Lambda, RandomApply, RandomChoice, RandomOrder
from ._conversion import (
    ConvertImageDtype,
    Normalize,
    PILToTensor,
    ToDtype,
    ToImage,
    ToPILImage,
    ToTensor,
)
from ._detection import *  # noqa: F403
from ._geometry import (
    CenterCrop,
    Pad,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomVerticalFlip,
    Resize,
)
from ._mix import CutMix, MixUp
from ._patchify import Patchify
from ._policies import AugMix, AutoAugment, RandAugment, TrivialAugmentWide
from ._queries import check_type, has_all, has_any, query_chw, query_size
from ._transform import Transform
from ._warps import ElasticTransform, RandomAffine, RandomPerspective, RandomRotation

__all__ = [
    "JPEG",
    "RGB",
    "AugMix",
    "AutoAugment",
    "AutoAugmentPolicy",
    "CenterCrop",
    "ColorJitter",
    "Compose",
    "ConvertColor",
    "ConvertImageDtype",
    "CutMix",
    "ElasticTransform",
    "FiveCrop",
    "GaussianBlur",
    "GaussianNoise",
    "Grayscale",
    "Identity",
    "InterpolationKernel",
    "InterpolationMode",
    "Lambda",
    "LinearTransformation",
    "MixChannels",
    "MixUp",
    "Normalize",
    "PILToTensor",
    "Pad",
    "Patchify",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomChannelPermutation",
    "RandomChoice",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomInvert",
    "RandomOrder",
    "RandomPerspective",
    "RandomPhotometricDistort",
    "RandomPosterize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSolarize",
    "RandomVerticalFlip",
    "Resize",
    "TenCrop",
    "ToDtype",
    "ToImage",
    "ToPILImage",
    "ToTensor",
    "ToneCurve",
    "Transform",
    "TrivialAugmentWide",
    "UniformTemporalSubsample",
    "check_type",
    "functional",
    "has_all",
    "has_any",
    "query_chw",
    "query_size",
]
__all__ += _detection.__all__
publish(globals())
keep_uncompiled(globals()[name] for name in __all__)
