"""torchvision's v2 transforms: they take nested samples, and within a `Compose` they fuse."""

from ..._enums import InterpolationMode
from .._base import publish
from . import _detection, functional
from ._containers import Compose, Lambda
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
from ._queries import check_type, has_all, has_any, query_chw, query_size
from ._transform import Transform
from ._augment import Identity, GaussianBlur, GaussianNoise, RandomErasing, JPEG, LinearTransformation, FiveCrop, TenCrop, UniformTemporalSubsample
from ._color import ColorJitter, RandomPhotometricDistort, RandomChannelPermutation, Grayscale, RGB, RandomGrayscale, RandomInvert, RandomAutocontrast, RandomEqualize, RandomPosterize, RandomSolarize, RandomAdjustSharpness
from ._mix import MixUp, CutMix
from ._policies import AutoAugment, RandAugment, TrivialAugmentWide, AugMix
from ._warps import RandomRotation, RandomAffine, RandomPerspective, ElasticTransform
from ._patchify import Patchify
from ._containers import RandomApply, RandomChoice, RandomOrder
from ..._enums import AutoAugmentPolicy
from .._extensions import ConvertColor, MixChannels, ToneCurve
from .._interpolation_kernel import InterpolationKernel

__all__ = [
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
    "JPEG",
    "Lambda",
    "LinearTransformation",
    "MixChannels",
    "MixUp",
    "Normalize",
    "PILToTensor",
    "Pad",
    "Patchify",
    "RGB",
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
