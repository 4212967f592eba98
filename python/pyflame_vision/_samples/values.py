"""Between users' values and native images: what goes in decides what comes out."""

from typing import Any

import numpy as np
import PIL.Image

from .. import _core, tv_tensors
from .._arrays.devices import CPU
from .._arrays.layouts import (
    MOST_CHANNELS,
    array_result,
    channels_come_first,
    labelled,
    require_layout,
)
from .._arrays.results import new_tensor
from .._arrays.sharing import share, share_numpy, share_on_cpu
from .._core import Kind
from .._frameworks import pyflame as _pyflame
from .._frameworks import torch as _torch
from .._tensor import Tensor
from . import pillow as _pillow
from .deferred import native_picture

_TV_CLASSES: dict[Kind, type[tv_tensors.TVTensor]] = {
    Kind.IMAGE: tv_tensors.Image,
    Kind.VIDEO: tv_tensors.Video,
    Kind.MASK: tv_tensors.Mask,
    Kind.BOXES: tv_tensors.BoundingBoxes,
    Kind.POINTS: tv_tensors.KeyPoints,
}
ANNOTATION_KINDS = (Kind.BOXES, Kind.POINTS)
CONVERSIONS = ("ToTensor", "ToImage", "ToPILImage")
"""The steps that read a NumPy array as [H, W, C] whatever its shape, as torchvision's do."""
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


def is_planar_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and channels_come_first(value)


def _channels_last(array: Any) -> _core.Tensor:
    pixels = share_numpy(array)
    return pixels.move_axis(-3, -1) if channels_come_first(array) else pixels


def as_stored(image: _core.Image, like: object) -> _core.Image:
    """What was made from `like`, set to be computed in the layout that it is given back in."""
    return image.as_kind(_TENSOR) if image.kind is _ARRAY and is_planar_array(like) else image


def to_native(value: Any, kind: Kind) -> _core.Image:
    if kind is _PICTURE:
        return native_picture(value)
    if kind is _ARRAY:
        return _core.Image(_channels_last(value), kind)
    require_layout("transforms", value, "CHW")
    if kind in ANNOTATION_KINDS:
        raise TypeError(f"an image is needed here, got {type(value).__name__}")
    return _core.Image(share(value), kind)


def present(pixels: _core.Tensor, kind: Kind, mode: str, like: object = None) -> Any:
    """Pixels, computed `as_stored`, as the type that `kind` names, in the framework of `like`."""
    if kind is _PICTURE:
        return _pillow.to_picture(share_on_cpu(pixels), mode, like)
    if kind is _ARRAY:
        return array_result(share_on_cpu(pixels), like)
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
    if kind is _ARRAY and is_planar_array(like):
        planes = image.as_kind(_TENSOR)
        return array_result(share_on_cpu(planes.view() or planes.evaluate()), like)
    source = kind_of_type(type(like))
    may_share = kind is source or (kind is not _ARRAY and source not in (_ARRAY, _PICTURE, None))
    return present((may_share and image.view()) or image.evaluate(), kind, "", like)


def write_into(value: Any, image: _core.Image) -> None:
    as_stored(image, value).evaluate_into(share(value))
    if _torch.is_tensor(value) and not value.is_inference():  # So that autograd notices the edit.
        _torch.module.autograd.graph.increment_version(value)
