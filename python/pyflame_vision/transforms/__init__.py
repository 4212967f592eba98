"""torchvision's v1 transforms. Within a `Compose`, they run as one fused pass."""

import importlib
from types import ModuleType

from .._enums import InterpolationMode
from . import functional
from ._base import publish
from ._v1.containers import Compose, Lambda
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

__all__ = [
    "CenterCrop",
    "Compose",
    "ConvertImageDtype",
    "InterpolationMode",
    "Lambda",
    "Normalize",
    "PILToTensor",
    "Pad",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Resize",
    "ToPILImage",
    "ToTensor",
    "functional",
]
publish(globals())


def __getattr__(name: str) -> ModuleType:
    if name == "v2":
        return importlib.import_module(".v2", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
