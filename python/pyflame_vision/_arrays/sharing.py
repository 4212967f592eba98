"""Native tensors over the memory of other libraries' arrays, and torch's over ours."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._frameworks import pyflame as _pyflame
from .._frameworks import torch as _torch
from .._support.errors import GradientError, ValidationError
from . import devices as _devices
from . import gpu_exchange as _gpu_exchange
from .devices import CPU


def refuse_gradient(value: Any) -> None:
    if _torch.is_tensor(value) and value.requires_grad and _torch.module.is_grad_enabled():
        raise GradientError(
            "the tensor requires a gradient, and PyFlameVision computes none; keep torchvision "
            "for this call, or make it under torch.no_grad() if nothing is being trained"
        )


def share_torch(tensor: Any) -> _core.Tensor:
    if tensor.requires_grad:
        refuse_gradient(tensor)
        tensor = tensor.detach()
    if _torch.module.jit.is_tracing():
        raise ValidationError(
            "torch.jit.trace cannot see into PyFlameVision, and would keep this result as a "
            "constant; trace the model alone, and save its preprocessing with Compose.to_json()"
        )
    if tensor.is_neg():
        tensor = tensor.resolve_neg()
    if tensor.is_cpu:
        return _core.share_array(_torch.module.to_dlpack(tensor))
    if not tensor.is_cuda or _torch.module.version.hip:
        raise ValidationError(f"the tensor is on {tensor.device}; move it to the CPU or to CUDA")
    return _gpu_exchange.from_torch(tensor)


def without_gradient(value: Any) -> Any:
    """For a result that has no gradient anyway, such as indices or a size."""
    return value.detach() if _torch.is_tensor(value) and value.requires_grad else value


def share_numpy(array: NDArray[Any]) -> _core.Tensor:
    if not (array.dtype.isnative and array.flags.aligned):
        array = array.astype(array.dtype.newbyteorder("="))
    return _core.share_array(array)


def as_array(array: NDArray[Any], dtype: Any, copy: bool | None) -> NDArray[Any]:
    """What `__array__` gives. NumPy 1 never passes `copy`, and refuses None for it."""
    return np.asarray(array, dtype) if copy is None else np.array(array, dtype, copy=copy)


def share(data: Any) -> _core.Tensor:
    """A native tensor over the memory of any array. Lists and numbers are copied."""
    if isinstance(data, _core.BufferBase):  # The base of our `Tensor`.
        return data._native
    if isinstance(data, _core.Tensor):
        return data
    if _torch.is_tensor(data):
        return share_torch(data)
    if not isinstance(data, np.ndarray):
        if _gpu_exchange.is_on_gpu(data):
            return _gpu_exchange.from_array(data)
        if isinstance(data, bytes) or hasattr(data, "__dlpack__"):
            return _core.share_array(data)
        if _pyflame.is_tensor(data):
            data = _pyflame.to_numpy(data)
    return share_numpy(np.asarray(data))


def share_on_cpu(data: Any) -> _core.Tensor:
    """For small things that are worked on by the CPU. From a GPU, it waits for a copy."""
    native = share(data)
    return native if native.device == CPU else _core.moved_to(CPU, native)


def beside(native: _core.Tensor, like: Any) -> _core.Tensor:
    """`native` on the GPU that `like` is on, if any."""
    if isinstance(like, _core.BufferBase):
        device = like._native.device
    elif _torch.is_tensor(like):
        device = like.get_device()
    else:
        device = share(like).device if _gpu_exchange.is_on_gpu(like) else CPU
    return native if device == CPU else _core.moved_to(device, native)


def to_torch(native: _core.Tensor) -> Any:
    consumer = 0 if native.device == CPU else _devices.torch_stream(native.device)
    return (_torch.module or __import__("torch")).from_dlpack(native.torch_capsule(consumer))
