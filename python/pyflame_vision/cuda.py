"""NVIDIA GPUs: what is there, streams, and the kernels. `Tensor.to("cuda")` puts data on one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from . import _core
from ._arrays import devices as _devices
from ._arrays.devices import StreamLike
from ._support.errors import CudaError

__all__ = [
    "CudaError",
    "Statistics",
    "compile",
    "device_count",
    "is_available",
    "kernel_sources",
    "statistics",
    "stream",
    "synchronize",
]


def device_count() -> int:
    """The number of GPUs. Raises `CudaError`, saying why, if the driver cannot be used."""
    return _core.cuda_device_count()


def is_available() -> bool:
    """Whether there is a driver and a GPU."""
    try:
        return device_count() > 0
    except CudaError:
        return False


@contextmanager
def stream(stream: StreamLike) -> Iterator[None]:
    """Put this thread's work on `stream`, instead of torch's current stream or the default one."""
    outer = _core.exchange_stream(_devices.stream_handle("stream", stream))
    outer_object, _devices.chosen.stream = getattr(_devices.chosen, "stream", None), stream
    try:
        yield
    finally:
        _devices.chosen.stream = outer_object
        _core.exchange_stream(outer)


def synchronize() -> None:
    """Wait for all our work on all GPUs, and let go of the memory that it held.

    Raises `CudaError` if some of that work failed.
    """
    _core.cuda_synchronize()


def kernel_sources() -> dict[str, str]:
    """The source of every kernel there is, by name."""
    return dict(_core.cuda_kernels())


def compile(source: str, architecture: str) -> bytes:
    """The cubin of a kernel for an architecture such as "sm_90". It needs NVRTC, but no GPU.

    Where NVRTC does not know the architecture, or is too new for the driver, it is PTX instead.
    It is kept in the disk cache, so this also warms the cache ahead of time.
    """
    _devices.prepare()
    return _core.cuda_compile(source, architecture)


class Statistics(NamedTuple):
    """Counts since this process began."""

    compiled: int
    read_from_disk: int
    launches: int
    bytes_in_use: int
    """Allocated by us on all GPUs, and not yet freed. Cached resize weights do not count."""


def statistics() -> Statistics:
    """How many kernels were compiled and launched, and how much memory is held."""
    return Statistics(*_core.cuda_statistics())
