"""Running out of memory or descriptors is never taken for a bad sample."""

import contextlib
import ctypes
import errno
import os
import resource
import sqlite3

import numpy as np
import PIL.ImageFile
import pytest
import torch
from cuda_support import needs_stand_in
from loader_support import Calls
from support import picture

import pyflame_vision.transforms as T
from pyflame_vision import DecodeError, Tensor, cuda
from pyflame_vision._support.exhaustion import is_out_of_resources
from pyflame_vision.datasets import DataLoader, ImageFolder


@contextlib.contextmanager
def descriptors_left(count):
    limits, held = resource.getrlimit(resource.RLIMIT_NOFILE), []
    highest = max(map(int, os.listdir("/proc/self/fd")))
    resource.setrlimit(resource.RLIMIT_NOFILE, (highest + 20, limits[1]))
    try:
        with contextlib.suppress(OSError):
            while True:
                held.append(os.open(os.devnull, os.O_RDONLY))
        for _ in range(count):
            os.close(held.pop())
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        for descriptor in held:
            os.close(descriptor)


def caught(function, *args):
    try:
        function(*args)
    except Exception as error:
        return error
    raise AssertionError("nothing was raised")


def throw(error):
    raise error


def folder_of(root, ending, count=4):
    (root / "a").mkdir()
    for index in range(count):
        picture(8, 8).save(root / "a" / f"{index}.{ending}")
    return ImageFolder(root, T.ToTensor())


LACKS = {
    "numpy": lambda: np.empty(2**60, np.uint8),
    "torch": lambda: torch.empty(2**60, dtype=torch.uint8),
    "torch on a GPU": lambda: throw(torch.OutOfMemoryError("Tried to allocate 2 GiB")),
    "torch's mmap": lambda: throw(RuntimeError("unable to mmap: Cannot allocate memory (12)")),
    "Pillow": lambda: throw(PIL.ImageFile._get_oserror(-9, encoder=False)),
    **{
        name: lambda name=name: throw(OSError(getattr(errno, name), "no"))
        for name in ("EMFILE", "ENFILE", "ENOMEM")
    },
}


def as_cause(fail):
    raise ValueError("bad sample") from caught(fail)


def as_hidden_context(fail):
    try:
        fail()
    except Exception:
        raise ValueError("bad sample") from None


def in_group(fail):
    raise ExceptionGroup("bad sample", [KeyError(), caught(as_cause, fail)])


@pytest.mark.parametrize("lack", LACKS)
def test_a_lack_is_known_however_it_is_wrapped(lack):
    assert is_out_of_resources(caught(LACKS[lack]))
    for wrap in (as_cause, as_hidden_context, in_group):
        assert is_out_of_resources(caught(wrap, LACKS[lack]))


def test_bad_samples_are_not_taken_for_a_lack():
    circular = KeyError(3)
    circular.__cause__ = circular
    for error in (
        circular,
        FileNotFoundError(errno.ENOENT, "no", "Too many open files"),
        DecodeError("[decode_image] out of memory.jpg: bad JPEG"),
        PIL.ImageFile._get_oserror(-2, encoder=False),
        caught(torch.stack, []),
    ):
        assert not is_out_of_resources(error)


def test_an_error_that_the_caller_is_handling_is_no_cause():
    try:
        raise MemoryError
    except MemoryError as handled:
        error = caught(int, "cat")
        assert error.__context__ is handled
        assert not is_out_of_resources(error)


def test_a_hidden_lack_of_descriptors_is_found(tmp_path):
    with descriptors_left(0):
        error = caught(sqlite3.connect, tmp_path / "labels.db")
        assert is_out_of_resources(error)
    with descriptors_left(1):
        assert is_out_of_resources(error)
    with descriptors_left(4):
        assert not any(is_out_of_resources(error) for _ in range(9))  # So it closes its own.


@pytest.mark.parametrize("lack", LACKS)
def test_the_loader_does_not_skip_a_lack(lack):
    dataset = Calls(lambda index: as_cause(LACKS[lack]) if index == 3 else index)
    with pytest.raises(ValueError, match="bad sample"):
        list(DataLoader(dataset, 2, on_error="skip"))


def test_the_native_job_does_not_skip_for_lack_of_descriptors(tmp_path):
    loader = DataLoader(folder_of(tmp_path, "png"), 2, on_error="skip")
    batches = iter(loader)
    next(batches)
    with descriptors_left(0):
        error = caught(next, batches)
    assert (type(error), error.errno, loader.skipped) == (OSError, errno.EMFILE, [])


@needs_stand_in
def test_the_native_job_does_not_skip_for_lack_of_gpu_memory(tmp_path, slow_gpu):
    loader = DataLoader(folder_of(tmp_path, "png"), 2, on_error="skip", device="cuda")
    slow_gpu.stand_in_pause(0)
    slow_gpu.stand_in_set_capacity(ctypes.c_size_t(0))
    with pytest.raises(cuda.CudaError, match="out of memory"):
        next(iter(loader))
    assert loader.skipped == []
    assert is_out_of_resources(caught(Tensor.empty, (9,), "uint8", "cuda"))
