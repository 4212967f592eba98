"""Tensors that say what they hold, so that v2 transforms treat each rightly.

With torch imported they are subclasses of `torch.Tensor`; without it, of our `Tensor`. These and
torchvision's count as each other's instances, and transforms give them back as they came.
"""

import importlib

from .._frameworks import torch as _torch
from .._frameworks.compiling import keep_uncompiled
from .._support.naming import publish
from ._annotations import BoundingBoxes, BoundingBoxFormat, KeyPoints, is_rotated_bounding_format
from ._base import TVTensor, set_return_type
from ._images import Image, Mask, Video
from ._wrap import wrap

__all__ = [
    "BoundingBoxFormat",
    "BoundingBoxes",
    "Image",
    "KeyPoints",
    "Mask",
    "TVTensor",
    "Video",
    "is_rotated_bounding_format",
    "set_return_type",
    "wrap",
]
publish(globals())

keep_uncompiled([BoundingBoxes, Image, KeyPoints, Mask, Video, wrap])
_torch.when_imported(lambda _: importlib.import_module("._torch_base", __name__))
