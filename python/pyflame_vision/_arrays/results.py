"""Which library's tensor a result is given as."""

from typing import Any, Literal

from .. import _core
from .._frameworks import pyflame as _pyflame
from .._frameworks import torch as _torch
from .._support.errors import ValidationError
from .._tensor import Tensor
from . import gpu_exchange as _gpu_exchange
from .devices import CPU
from .sharing import to_torch

TensorType = Literal["auto", "torch", "pyflame_vision"]
_tensor_type: TensorType = "auto"


def set_tensor_type(name: TensorType) -> None:
    """Choose what `ToTensor`, `decode_image` and the loader give.

    "auto", the default, gives a `torch.Tensor` if torch is already imported, else our `Tensor`.
    """
    global _tensor_type
    if name not in ("auto", "torch", "pyflame_vision"):
        raise ValidationError(
            f"[set_tensor_type] {name!r} is not one of 'auto', 'torch' and 'pyflame_vision'"
        )
    if name == "torch":
        __import__("torch")
    _tensor_type = name


def get_tensor_type() -> TensorType:
    """The choice made with `set_tensor_type`."""
    return _tensor_type


def prefers_torch() -> bool:
    return _torch.module is not None and _tensor_type != "pyflame_vision"


def new_tensor(native: _core.Tensor, like: object = None) -> Any:
    """`native` in the framework of `like` if that is a tensor, else in the preferred one."""
    if native.device != CPU and like is not None and not _torch.is_tensor(like):
        return _gpu_exchange.in_library_of(like, Tensor._over(native))
    if type(like) in _pyflame.met and _pyflame.can_hold(native):
        return _pyflame.from_native(native)
    if isinstance(like, Tensor) or not (prefers_torch() or _torch.is_tensor(like)):
        return Tensor._over(native)
    return to_torch(native)
