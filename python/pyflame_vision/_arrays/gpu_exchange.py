"""Sharing GPU memory with other libraries, by each protocol's rules for streams."""

import sys
from typing import Any

import numpy as np

from .. import _core
from .._frameworks import torch as _torch
from .._support.errors import ValidationError
from . import devices as _devices
from .dtypes import native_dtype

DLPACK_CUDA = 2
_DLPACK_MANAGED = 13
_NO_WAITING = -1


def is_on_gpu(data: Any) -> bool:
    if hasattr(data, "__dlpack_device__"):
        return data.__dlpack_device__()[0] in (DLPACK_CUDA, _DLPACK_MANAGED)
    return hasattr(data, "__cuda_array_interface__")


def from_torch(tensor: Any) -> _core.Tensor:
    _devices.prepare()
    device = tensor.device.index
    capsule = _torch.module.to_dlpack(tensor)
    return _core.share_gpu_capsule(capsule, device, _devices.torch_stream(device))


def from_array(data: Any) -> _core.Tensor:
    _devices.prepare()
    native = _from_dlpack(data) if hasattr(data, "__dlpack__") else _from_interface(data)
    _devices.keep_streams_with(native)
    return native


def _from_dlpack(data: Any) -> _core.Tensor:
    # DLPack does not tell the producer's stream, but the other protocol may.
    try:
        stream = data.__cuda_array_interface__.get("stream") or _devices.LEGACY_STREAM
    except (AttributeError, TypeError, RuntimeError):  # Libraries differ on what it cannot hold.
        stream = _devices.LEGACY_STREAM
    try:
        capsule = data.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        capsule = data.__dlpack__(stream=stream)
    return _core.share_gpu_capsule(capsule, data.__dlpack_device__()[1], stream)


def _from_interface(data: Any) -> _core.Tensor:
    interface = data.__cuda_array_interface__
    dtype, shape = np.dtype(interface["typestr"]), tuple(interface["shape"])
    address, read_only = interface["data"]
    in_bytes, stream = interface.get("strides"), interface.get("stream")
    if interface.get("mask") is not None or stream == 0:
        raise ValidationError("[Tensor] __cuda_array_interface__ has a mask, or names stream 0")
    if not dtype.isnative or any(step % dtype.itemsize for step in (address, *(in_bytes or ()))):
        raise ValidationError("[Tensor] a GPU array must be aligned and in native byte order")
    strides = (
        tuple(step // dtype.itemsize for step in in_bytes) if in_bytes else dense_strides(shape)
    )
    device = _core.device_of_address(address) if address else 0
    return _core.share_gpu_address(
        address, native_dtype(dtype), shape, strides, bool(read_only), data, device, stream
    )


def in_library_of(like: object, tensor: Any) -> Any:
    """Our tensor as an array of CuPy or whichever library made `like`, if that can take one."""
    library = sys.modules.get(type(like).__module__.partition(".")[0])
    return library.from_dlpack(tensor) if library and hasattr(library, "from_dlpack") else tensor


def dense_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    strides, step = [], 1
    for side in reversed(shape):
        strides.append(step)
        step *= max(side, 1)
    return tuple(reversed(strides))


def exporter_of(native: _core.Tensor, stream: Any) -> Any:
    _devices.keep_streams_with(native)
    waits = stream != _NO_WAITING
    return native.exporter(_devices.stream_handle("__dlpack__", stream or 0) if waits else None)


def interface_of(native: _core.Tensor) -> dict[str, Any]:
    if native.device == _devices.CPU or native.dtype is _core.DType.bfloat16:
        raise AttributeError("__cuda_array_interface__ needs a GPU, and a dtype that NumPy has")
    dtype, stream = np.dtype(native.dtype.name), _core.current_stream(native.device)
    _core.lend(native, stream)
    _devices.keep_streams_with(native)
    strides = tuple(step * dtype.itemsize for step in native.strides)
    return {
        "version": 3,
        "shape": native.shape,
        "typestr": dtype.str,
        "data": (native.address if all(native.shape) else 0, native.read_only),
        "strides": None if native.is_contiguous() else strides,
        "stream": stream,
    }
