"""A GPU for the tests: the stand-in driver, or a real one under `make test-gpu`."""

import ctypes
import os

import numpy as np
import pytest
from support import ROOT

import pyflame_vision
from pyflame_vision import Tensor, cuda

STAND_IN = ROOT / "build/dev/tests/cuda/libstand_in_cuda.so"
IS_REAL = bool(os.environ.get("PYFLAME_VISION_TEST_GPU"))
needs_real_gpu = pytest.mark.skipif(not IS_REAL, reason="it needs a GPU: make test-gpu")
needs_stand_in = pytest.mark.skipif(IS_REAL, reason="it controls the stand-in driver")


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
    driver = ctypes.CDLL(str(STAND_IN))
    cuda.synchronize()
    driver.stand_in_pause(1)
    yield driver
    driver.stand_in_pause(0)
    driver.stand_in_set_capacity(ctypes.c_size_t(-1))


def on_gpu(data, device="cuda"):
    return Tensor(data).to(device)


def assert_same_bits(got, want):
    if isinstance(want, tuple | list):
        for pair in zip(got, want, strict=True):
            assert_same_bits(*pair)
        return
    assert got.device.startswith("cuda")
    got, want = got.cpu(), Tensor(want).contiguous()
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    np.testing.assert_array_equal(got._bits(), want._bits())
