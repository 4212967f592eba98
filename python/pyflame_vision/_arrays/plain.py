"""For functions that read any array as [..., C, H, W], and answer in its framework."""

from typing import Any

import numpy as np

from .. import _core
from .._frameworks import pyflame as _pyflame
from .._frameworks import torch as _torch
from .._support.errors import GradientError
from .._tensor import Tensor
from .layouts import channels_come_first, require_layout
from .results import new_tensor
from .sharing import beside, share


def is_array(value: object) -> bool:
    is_known = isinstance(value, Tensor | np.ndarray) or _torch.is_tensor(value)
    return is_known or hasattr(type(value), "__cuda_array_interface__") or _pyflame.is_tensor(value)


def shared_array(op: str, value: Any) -> _core.Tensor:
    if not is_array(value):
        raise TypeError(f"[{op}] it takes a tensor or a NumPy array, got {type(value).__name__}")
    return share(value)


def shared_values(op: str, value: Any) -> _core.Tensor:
    """For an input that no gradient would reach in torchvision either."""
    try:
        return shared_array(op, value)
    except GradientError:
        return shared_array(op, value.detach())


def shared_planes(op: str, value: Any) -> _core.Tensor:
    pixels = shared_array(op, value)
    require_layout(op, value, "CHW")
    return pixels


def in_framework_of(like: object, native: _core.Tensor) -> Any:
    if isinstance(like, np.ndarray):
        return Tensor._over(native).numpy()
    return new_tensor(beside(native, like), like)


def detached(value: Any) -> Any:
    """These results are only looked at, so a gradient or another device is no obstacle."""
    if isinstance(value, Tensor):
        return value.cpu()
    return value.detach().cpu() if _torch.is_tensor(value) else value


def has_channels_last(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim >= 3 and not channels_come_first(value)


def planes_of(op: str, image: Any) -> _core.Tensor:
    """[..., C, H, W]. A NumPy array is read as transforms read it."""
    if has_channels_last(image):
        return shared_array(op, image).move_axis(-1, -3)
    require_layout(op, image, "CHW")
    return shared_array(op, detached(image))
