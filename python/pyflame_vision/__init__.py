"""torchvision's API and pixels, fused into one vectorised pass, with or without torch."""

import importlib
from typing import TYPE_CHECKING, Any

from ._arrays.dtypes import (
    bfloat16,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
)
from ._arrays.layouts import with_layout
from ._arrays.results import get_tensor_type, set_tensor_type
from ._arrays.shapes import ImageTensor
from ._frameworks.worker_info import get_worker_info as _get_worker_info
from ._random import Generator, manual_seed
from ._samples.lazy import LazyImage, lazy
from ._support.enums import ColorSpace, InterpolationMode
from ._support.errors import DecodeError, ValidationError
from ._support.limits import limits
from ._support.naming import publish as _publish
from ._support.old_pickles import once_in as _once_in
from ._support.settings import PlanCacheInfo as _PlanCacheInfo
from ._support.settings import (
    clear_plan_cache,
    get_image_backend,
    get_num_threads,
    plan_cache_info,
    set_image_backend,
    set_num_threads,
    vector_target,
)
from ._support.version import __version__ as __version__
from ._tensor import Tensor

if TYPE_CHECKING:
    from . import cerebras as cerebras
    from . import cuda as cuda
    from . import datasets as datasets
    from . import io as io
    from . import models as models
    from . import nn as nn
    from . import ops as ops
    from . import processors as processors
    from . import transforms as transforms
    from . import tv_tensors as tv_tensors
    from . import utils as utils
    from ._accelerator import Acceleration, accelerate
    from ._pipe import F, Image, ImageBatch, Pipe, pipe

    HAS_PYFLAME: bool

__all__ = [
    "Acceleration",
    "ColorSpace",
    "DecodeError",
    "F",
    "Generator",
    "Image",
    "ImageBatch",
    "ImageTensor",
    "InterpolationMode",
    "LazyImage",
    "Pipe",
    "Tensor",
    "ValidationError",
    "accelerate",
    "bfloat16",
    "clear_plan_cache",
    "float16",
    "float32",
    "float64",
    "get_image_backend",
    "get_num_threads",
    "get_tensor_type",
    "int8",
    "int16",
    "int32",
    "int64",
    "lazy",
    "limits",
    "manual_seed",
    "pipe",
    "plan_cache_info",
    "set_image_backend",
    "set_num_threads",
    "set_tensor_type",
    "uint8",
    "uint16",
    "vector_target",
    "with_layout",
]

_SUBPACKAGES = (
    "cerebras",
    "cuda",
    "datasets",
    "io",
    "models",
    "nn",
    "ops",
    "processors",
    "transforms",
    "tv_tensors",
    "utils",
)
_HOMES = {
    **dict.fromkeys(("F", "Image", "ImageBatch", "Pipe", "pipe"), "._pipe"),
    **dict.fromkeys(("Acceleration", "accelerate"), "._accelerator"),
}

_publish(globals())
_once_in("_image_tensor", ImageTensor)
_once_in("_lazy", lazy)
_once_in("_limits", type(limits))
_once_in("_results", get_tensor_type, set_tensor_type)
_once_in(
    "_settings",
    _PlanCacheInfo,
    clear_plan_cache,
    get_num_threads,
    plan_cache_info,
    set_num_threads,
    vector_target,
)
_once_in("_worker_info", _get_worker_info)


def _import_on_first_use(name: str) -> Any:
    if name in _SUBPACKAGES:
        return importlib.import_module(f".{name}", __name__)
    if name in _HOMES:
        return globals().setdefault(
            name, getattr(importlib.import_module(_HOMES[name], __name__), name)
        )
    if name == "HAS_PYFLAME":  # Not in __all__, so that `import *` does not look for it.
        return importlib.import_module("._frameworks.pyflame", __name__).search().works
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


if not TYPE_CHECKING:  # A checker would take it to mean that any misspelt name exists.
    __getattr__ = _import_on_first_use
