"""torchvision's functionals and kernels, one call at a time.

Those that only call Pillow, such as a resize of a picture, need nothing here.
"""

import re
import sys
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import PIL.Image

from .. import _core
from .._frameworks import torch as _torch
from .._samples.deferred import native_picture
from .._samples.pillow import STORAGE
from .._samples.recipes import applied
from . import pillow_ops, session, strides, versions
from .takeover import Plan, Work

V1, V2 = _core.Api.V1, _core.Api.V2
FEWEST_VALUES = 16 << 10
"""torch has finished a smaller tensor before a graph is set up."""
FEWEST_TO_NORMALIZE = 3 * FEWEST_VALUES
_TO_TENSOR, _PIL_TO_TENSOR = _core.ToTensor(V1), _core.PILToTensor(V1)
_FILTERS = {"bilinear": _core.Interpolation.BILINEAR, "bicubic": _core.Interpolation.BICUBIC}
_INEXACT = "our rounding differs for this dtype or mode"
_NOT_A_PICTURE = "not a PIL image"
# A frame's marker, which names the process, and its components with their sampling.
_JPEG_FRAME = re.compile(rb"(?s)\xff([\xc0-\xc2])\0(?:\x0b\x08.{5}(.{3})|\x11\x08.{5}(.{9}))")


def _converted(picture: Any, step: _core.Transform) -> Work | str:
    if not isinstance(picture, PIL.Image.Image):
        return _NOT_A_PICTURE
    if reason := pillow_ops.why_not_ours(picture) or strides.why_torch_must_run():
        return reason
    if min(picture.size) < 2:
        return "a single row or column"
    if STORAGE in vars(picture):
        picture.load()  # A closed picture fails here, and again in the original.
    return Work(
        picture.mode, lambda order: strides.computed(applied(step, native_picture(picture)), order)
    )


def _array_to_tensor(array: Any) -> Work | str:
    if array.dtype != np.uint8 or array.shape[2:] != (3,) or min(array.shape) < 2:
        return "an array that is not an RGB image of uint8"
    if array.size < FEWEST_TO_NORMALIZE:
        return "a small image"
    if not array.flags.writeable or min(array.strides) <= 0:
        return "an array that torch warns of or refuses"
    image = applied(_TO_TENSOR, _core.Image(_core.share_array(array), _core.Kind.ARRAY))
    return strides.why_torch_must_run() or Work((), lambda order: strides.computed(image, order))


def to_tensor(pic: Any) -> Work | str:
    if type(pic) is np.ndarray:
        return _array_to_tensor(pic)
    return _converted(pic, _TO_TENSOR)


def pil_to_tensor(pic: Any) -> Work | str:
    return _converted(pic, _PIL_TO_TENSOR)


def _adjusted_picture(picture: Any, quality: _core.Quality, factor: Any) -> Work | str:
    if not isinstance(picture, PIL.Image.Image) or picture.mode != "RGB":
        return "not an RGB picture"
    if "transparency" in picture.info or type(factor) not in (float, int):
        return "transparency, or a factor that is not a Python number"
    if not versions.pillow_rounds_as_we_do():
        return versions.ROUNDS_OTHERWISE
    step = _core.Adjust(V1, quality, factor)
    # Pillow passes on the metadata of the image that it blends with, which the others make anew.
    keeps_info = quality in (_core.Quality.saturation, _core.Quality.sharpness)
    return pillow_ops.picture_work(picture, step, factor > 1, True, keeps_info)


def adjust_picture(quality: str) -> Plan:
    return lambda img, factor: _adjusted_picture(img, _core.Quality[quality], factor)


def _why_not_an_image(tensor: Any, *dtypes: str) -> str:
    if type(tensor) is not _torch.module.Tensor:
        return "a subclass of Tensor" if _torch.is_tensor(tensor) else "not a tensor"
    if tensor.numel() < FEWEST_VALUES and not session.thread.stands_aside:
        return "a small image"
    if reason := strides.why_not_plain(tensor):
        return reason
    shape = tensor.shape
    if len(shape) not in (3, 4) or shape[-3] not in (1, 3) or shape[-2] < 2 or shape[-1] < 2:
        return "not an image or a batch of one or three channels"
    if 0 in tensor.stride():
        return "an expanded tensor"
    is_taken = any(tensor.dtype is getattr(_torch.module, name) for name in dtypes)
    return "" if is_taken else _INEXACT


def _graph(tensor: Any, step: _core.Transform) -> _core.Image:
    return applied(step, _core.Image(strides.shared(tensor), _core.Kind.TENSOR))


def _tensor_work(tensor: Any, image: _core.Image, case: Hashable = None) -> Work:
    return Work((strides.layout_of(tensor), case), lambda order: strides.computed(image, order))


def _resized(
    api: _core.Api, tensor: Any, size: Any, mode: Any, max_size: Any, antialias: Any
) -> Work | str:
    if reason := _why_not_an_image(tensor, "uint8", "float32"):
        return reason
    name = getattr(mode, "value", mode)
    if antialias is not True or name not in _FILTERS:
        return _INEXACT
    if not versions.torch_rounds_as_we_do():
        return versions.ROUNDS_OTHERWISE
    sides = [size] if type(size) is int else size
    if type(sides) not in (list, tuple) or any(type(side) is not int for side in sides):
        return "a size that is not Python integers"
    image = _graph(tensor, _core.Resize(api, sides, _FILTERS[name], max_size, True))
    (height, width), (old_height, old_width) = image.size, tensor.shape[-2:]
    if min(height, width) < 2 or (height, width) == (old_height, old_width):
        return "the size does not change, or is a single row or column"
    return _tensor_work(
        tensor, image, (mode, type(size) is int, height == old_height, width == old_width)
    )


def resize_v1(img: Any, size: Any, interpolation: Any, antialias: Any) -> Work | str:
    return _resized(V1, img, size, interpolation, None, antialias) if len(size) == 2 else "one side"


def resize_image(
    image: Any, size: Any, interpolation: Any, max_size: Any, antialias: Any
) -> Work | str:
    return _resized(V2, image, size, interpolation, max_size, antialias)


def _numbers(values: Any) -> list[float]:
    is_array = type(values) in (_torch.tensor_class, np.ndarray) and values.ndim == 1
    if is_array and not getattr(values, "requires_grad", False):
        values = values.tolist()
    if type(values) not in (list, tuple) or not all(isinstance(v, int | float) for v in values):
        raise TypeError("not one number for each channel")
    return list(values)


def normalize_step(api: _core.Api, mean: Any, std: Any) -> _core.Transform:
    mean, std = _numbers(mean), _numbers(std)
    if not all(1e-30 < abs(one) < 1e30 for one in std):
        raise ValueError("it may be zero or infinite as float32")
    return _core.Normalize(api, mean, std)


def _normalized(api: _core.Api, tensor: Any, mean: Any, std: Any, inplace: Any) -> Work | str:
    if reason := _why_not_an_image(tensor, "float32"):
        return reason
    if len(mean) not in (1, tensor.shape[-3]) or len(std) not in (1, tensor.shape[-3]):
        return "not one number for each channel"
    is_small = tensor.numel() < FEWEST_TO_NORMALIZE and not session.thread.stands_aside
    if is_small or (tensor.ndim == 4 and tensor.is_contiguous()):
        return "torch is as fast"
    image = _graph(tensor, normalize_step(api, mean, std))
    if not inplace:
        return _tensor_work(tensor, image, (len(mean), len(std)))
    if tensor.is_inference() or strides.order_of(tensor) is None:
        return "in place on a view or an inference tensor"

    def overwrite(_: object) -> Any:
        image.evaluate_into(strides.shared(tensor))
        _torch.module.autograd.graph.increment_version(tensor)
        return tensor

    return Work("in place", overwrite, overwrites_input=True)


def normalize_v1(tensor: Any, mean: Any, std: Any, inplace: Any) -> Work | str:
    return _normalized(V1, tensor, mean, std, inplace)


def normalize_image(image: Any, mean: Any, std: Any, inplace: Any) -> Work | str:
    return _normalized(V2, image, mean, std, inplace)


def adjust_image(quality: str) -> Plan:
    def plan(image: Any, factor: Any) -> Work | str:
        if reason := _why_not_an_image(image, "uint8"):
            return reason
        if image.shape[-3] != 3 or type(factor) not in (float, int):
            return "a gray image, or a factor that is not a Python number"
        if not versions.torch_rounds_as_we_do():
            return versions.ROUNDS_OTHERWISE
        step = _core.Adjust(V2, _core.Quality[quality], factor)
        return _tensor_work(image, _graph(image, step), factor > 1)

    return plan


def _decoded(contents: Any, mode: Any, theirs: Callable[[], Any]) -> Work | str:
    if reason := strides.why_not_plain(contents):
        return reason
    name = mode.upper() if isinstance(mode, str) else mode.name
    if name not in ("UNCHANGED", "RGB", "GRAY") or not contents.is_contiguous():
        return f"mode {name}"
    if not _torch.module.ops.image._is_compiled_against_turbo():
        return "torchvision was built with another libjpeg"
    opened = _core.open_sound_jpeg(strides.shared(contents), _core.ReadMode[name])
    if opened is None:
        return "not a JPEG, or one that is damaged or unusual"
    if min(opened.size) < 2 or opened.size[0] * opened.size[1] < FEWEST_VALUES:
        return "a small image"

    def compute(_: object = None) -> Any:
        return strides.computed(opened.as_kind(_core.Kind.ARRAY), (2, 1, 0)).permute(2, 0, 1)

    # An older libjpeg agrees at some samplings and not at others.
    frames = () if versions.is_torchvision_tested() else _JPEG_FRAME.findall(contents.numpy().data)
    case = (mode, opened.channels, *frames)  # An older torchvision refuses a mode's name.
    return Work(case, compute, repeat=lambda: (compute(), theirs()))


def decode_image(input: Any, mode: Any, apply_exif_orientation: Any) -> Work | str:
    theirs = sys.modules["torchvision.io.image"]
    if apply_exif_orientation:
        return "its rules for orientation are torchvision's own"
    if type(input) is not _torch.tensor_class:
        return "not a tensor"
    return _decoded(input, mode, lambda: theirs.decode_image(input, mode))


def decode_jpeg(input: Any, mode: Any, device: Any, apply_exif_orientation: Any) -> Work | str:
    if str(device) != "cpu":
        return "another device"
    return decode_image(input, mode, apply_exif_orientation)


def nms(boxes: Any, scores: Any, iou_threshold: Any) -> Work | str:
    torch = _torch.module
    for tensor in (boxes, scores):
        if type(tensor) is not torch.Tensor or tensor.dtype is not torch.float32:
            return "not float32 tensors"
        if reason := strides.why_not_plain(tensor):
            return reason
    if len(boxes) < 200 or type(iou_threshold) is not float:
        return "few boxes"
    if not bool((boxes[:, 2:] > boxes[:, :2]).all()):
        return "a box without area"
    kept = _core.NMS(iou_threshold)(strides.shared(boxes), strides.shared(scores))

    def compute(_: object = None) -> Any:
        return torch.tensor(kept.numpy())

    theirs = sys.modules["torchvision.ops.boxes"].nms
    return Work((), compute, repeat=lambda: (compute(), theirs(boxes, scores, iou_threshold)))
