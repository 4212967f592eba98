"""Tensors that say what they hold, so that v2 transforms treat each rightly.

With torch imported they are `torch.Tensor`s; without it, our `Tensor`s. torchvision's own classes
count as instances of these, and transforms give them back as they came.
"""

from ._base import TVTensor, set_return_type, wrap
from ._images import Image, Mask, Video

__all__ = ["Image", "Mask", "TVTensor", "Video", "set_return_type", "wrap"]
