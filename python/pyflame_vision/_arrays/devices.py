"""Names of devices, and the streams that other libraries work on."""

import atexit
import functools
import operator
import re
import sys
import threading
from typing import Any, TypeAlias

from .. import _core
from .._frameworks import torch as _torch
from .._support.errors import ValidationError

CPU = -1
LEGACY_STREAM = 1

DeviceLike: TypeAlias = str | int | Any
""""cpu", "cuda", "cuda:1", a GPU's number or a `torch.device`."""

StreamLike: TypeAlias = int | Any
"""A `CUstream` as a number, or a stream of torch, CuPy or cuda-python."""

chosen = threading.local()
"""Its `stream` is that of the thread's innermost `cuda.stream`."""


def name_of(device: int) -> str:
    return "cpu" if device == CPU else f"cuda:{device}"


def checked_device(op: str, device: DeviceLike) -> int:
    """Raises, saying what is missing, if it names a GPU that cannot be used."""
    name = f"cuda:{device}" if type(device) is int else str(device)
    if name == "cpu":
        return CPU
    named = re.fullmatch(r"cuda(?::(\d+))?", name)
    if named is None:
        raise ValidationError(f"[{op}] device {device!r} is not 'cpu', 'cuda' or 'cuda:N'")
    prepare()
    count = _core.cuda_device_count()
    number = int(named[1] or (_torch.module.cuda.current_device() if _torch_is_on_gpu() else 0))
    if number >= count:
        raise ValidationError(f"[{op}] there is no {name}; the number of GPUs is {count}")
    return number


def stream_handle(op: str, stream: StreamLike) -> int:
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if isinstance(handle, bool) or not hasattr(handle, "__index__") or not 0 <= handle < 2**64:
        raise ValidationError(f"[{op}] {stream!r} is not a CUDA stream or the handle of one")
    return operator.index(handle) or LEGACY_STREAM


def _torch_is_on_gpu() -> bool:
    return _torch.module is not None and _torch.module.cuda.is_initialized()


def torch_stream(device: int) -> int:
    """torch's current stream, or the default one while torch has not started CUDA."""
    handle = _torch.module.cuda.current_stream(device).cuda_stream if _torch_is_on_gpu() else 0
    return handle or LEGACY_STREAM


def keep_streams_with(native: _core.Tensor) -> None:
    """The protocols pass a bare handle, and CuPy destroys a stream with its last reference."""
    cupy = sys.modules.get("cupy")
    for stream in (getattr(chosen, "stream", None), cupy and cupy.cuda.get_current_stream()):
        if stream is not None:
            _core.keep_with(native, stream)


def _empty_torchs_cache() -> None:
    if _torch_is_on_gpu():
        _torch.module.cuda.empty_cache()


@functools.cache
def prepare() -> None:
    """Before the first use of a GPU or of the compiler."""
    import importlib.util  # Here, since they would slow down every import of the package.
    from pathlib import Path

    _core.set_stream_provider(torch_stream)
    _core.set_memory_relief(_empty_torchs_cache)
    # The thread that holds our inputs could not let go of them once Python has begun to end.
    atexit.register(_core.cuda_shut_down)
    wheels = importlib.util.find_spec("nvidia")
    folders = wheels.submodule_search_locations or [] if wheels else []
    found = [path for folder in folders for path in Path(folder).glob("*/lib/libnvrtc.so.*")]
    _core.add_compiler_candidates(sorted(map(str, found)))
