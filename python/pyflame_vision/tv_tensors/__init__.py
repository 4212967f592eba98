"""Tensors that say what they hold, so that v2 transforms treat each rightly.

With torch imported they are `torch.Tensor`s; without it, our `Tensor`s. torchvision's own classes
count as instances of these, and transforms give them back as they came.
"""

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
