"""A GPU for the tests: the stand-in driver, or a real one under `make test-gpu`."""

import ctypes
import gc
import os

import numpy as np
import pytest
from support import ROOT

import pyflame_vision
from pyflame_vision import Tensor, cuda

STAND_IN = ROOT / "build/dev/tests/cuda/libstand_in_cuda.so"
IS_REAL = bool(os.environ.get("PYFLAME_VISION_TEST_GPU"))
needs_stand_in = pytest.mark.skipif(IS_REAL, reason="it controls the stand-in driver")


class StandIn(ctypes.CDLL):
    def __init__(self):
        super().__init__(str(STAND_IN))

    def take_count(self, what):
        return self.stand_in_take_count(what.encode())

    def call(self, name, *arguments):
        """As another library would, on cuda:0. Numbers are pointer-sized."""
        wide = [ctypes.c_size_t(each) if type(each) is int else each for each in arguments]
        self.cuCtxPushCurrent_v2(ctypes.c_size_t(1))
        status = getattr(self, name)(*wide)
        self.cuCtxPopCurrent_v2(None)
        return status

    def new_stream(self, blocking=False):
        stream = ctypes.c_size_t()
        self.call("cuStreamCreate", ctypes.byref(stream), int(not blocking))
        return stream.value

    def start_reading(self, address, shape, stream):
        """float32 values, which are there once `stream` has been waited for."""
        values = np.zeros(shape, np.float32)
        self.call("cuMemcpyDtoHAsync_v2", values.ctypes.data, address, values.nbytes, stream)
        return values


def use_gpu(monkeypatch, cache):
    """For this process, and those that it starts."""
    monkeypatch.setenv("PYFLAME_VISION_CACHE", str(cache))
    if not IS_REAL:
        monkeypatch.setenv("PYFLAME_VISION_CUDA_DRIVER", str(STAND_IN))
        monkeypatch.setenv("PYFLAME_VISION_NVRTC", str(STAND_IN))


@pytest.fixture
def gpu(monkeypatch, tmp_path):
    use_gpu(monkeypatch, tmp_path / "cache")
    pyflame_vision.set_tensor_type("pyflame_vision")  # torch cannot use the stand-in's memory.
    yield
    cuda.synchronize()


@pytest.fixture
def slow_gpu(gpu):
    """The stand-in, with no work ending until the test's own thread waits for it."""
    driver = StandIn()
    cuda.synchronize()
    driver.stand_in_pause(1)
    yield driver
    driver.stand_in_pause(0)
    driver.stand_in_skip_barrier(0)
    driver.stand_in_set_capacity(ctypes.c_size_t(-1))


def on_gpu(data, device="cuda"):
    return Tensor(data).to(device)


def launches_of(call):
    before = cuda.statistics().launches
    return call(), cuda.statistics().launches - before


def bytes_in_use():
    gc.collect()
    cuda.synchronize()
    return cuda.statistics().bytes_in_use


def assert_same_bits(got, want):
    if isinstance(want, tuple | list):
        for pair in zip(got, want, strict=True):
            assert_same_bits(*pair)
        return
    assert got.device.startswith("cuda")
    got, want = got.cpu(), Tensor(want).contiguous()
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    np.testing.assert_array_equal(got._bits(), want._bits())
