"""Between users' values and native images: what goes in decides what comes out."""

from typing import Any

import numpy as np
import PIL.Image

from . import _core, _pillow, _pyflame, _torch, tv_tensors
from ._core import Kind
from ._devices import CPU
from ._layouts import MOST_CHANNELS, labelled, require_layout
from ._results import new_tensor
from ._sharing import share, share_numpy, share_on_cpu
from ._tensor import Tensor

_TV_CLASSES: dict[Kind, type[tv_tensors.TVTensor]] = {
    Kind.IMAGE: tv_tensors.Image,
    Kind.VIDEO: tv_tensors.Video,
    Kind.MASK: tv_tensors.Mask,
    Kind.BOXES: tv_tensors.BoundingBoxes,
    Kind.POINTS: tv_tensors.KeyPoints,
}
ANNOTATION_KINDS = (Kind.BOXES, Kind.POINTS)
# Looking a member up on its enum is slow enough to show on small images.
_PICTURE, _ARRAY, _TENSOR = Kind.PICTURE, Kind.ARRAY, Kind.TENSOR
_kinds: dict[type, Kind | None] = {}


def _classify(cls: type) -> Kind | None:
    if issubclass(cls, PIL.Image.Image):
        return Kind.PICTURE
    if issubclass(cls, np.ndarray):
        return Kind.ARRAY
    if issubclass(cls, tv_tensors.TVTensor):
        return next((kind for kind, tv in _TV_CLASSES.items() if issubclass(cls, tv)), None)
    if issubclass(cls, Tensor) or (_torch.module and issubclass(cls, _torch.module.Tensor)):
        return Kind.TENSOR
    is_tensor = hasattr(cls, "__cuda_array_interface__") or _pyflame.is_tensor_class(cls)
    return Kind.TENSOR if is_tensor else None


def kind_of_type(cls: type) -> Kind | None:
    """What transforms take a value of this class for; None if they pass it through."""
    try:
        return _kinds[cls]
    except KeyError:
        return _kinds.setdefault(cls, _classify(cls))


def to_native(value: Any, kind: Kind) -> _core.Image:
    if kind is _PICTURE:
        return _pillow.from_picture(value)
    require_layout("transforms", value, "HWC" if kind is _ARRAY else "CHW")
    if kind is _ARRAY:
        return _core.Image(share_numpy(value), kind)
    if kind in ANNOTATION_KINDS:
        raise TypeError(f"an image is needed here, got {type(value).__name__}")
    return _core.Image(share(value), kind)


def present(pixels: _core.Tensor, kind: Kind, mode: str, like: object = None) -> Any:
    """Computed pixels as the type that `kind` names, in the framework of `like`."""
    if kind is _PICTURE:
        return _pillow.to_picture(share_on_cpu(pixels), mode, like)
    if kind is _ARRAY:
        return Tensor._over(share_on_cpu(pixels)).numpy()
    tensor = new_tensor(pixels, like)
    if kind is _TENSOR or kind is Kind.FILE:
        # `pipe` refuses a wider image by its shape, so only a narrow one needs the label.
        return labelled(tensor, "CHW") if pixels.shape[-1] <= MOST_CHANNELS else tensor
    if kind_of_type(type(like)) is kind:
        return tv_tensors.wrap(tensor, like=like)
    return _TV_CLASSES[kind]._holding(tensor)


def from_native(image: _core.Image, like: object) -> Any:
    """Evaluate what was made from `like`. As in torchvision, a plain crop of a tensor is a view."""
    kind = image.kind
    if kind is _PICTURE:
        if image.device != CPU:
            return present(image.evaluate(), kind, image.mode, like)
        return _pillow.evaluate_picture(image, like)
    source = kind_of_type(type(like))
    may_share = kind is source or (kind is not _ARRAY and source not in (_ARRAY, _PICTURE, None))
    return present((may_share and image.view()) or image.evaluate(), kind, "", like)


def write_into(value: Any, image: _core.Image) -> None:
    image.evaluate_into(share(value))
    if _torch.is_tensor(value) and not value.is_inference():  # So that autograd notices the edit.
        _torch.module.autograd.graph.increment_version(value)
