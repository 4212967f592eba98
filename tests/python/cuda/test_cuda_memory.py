"""Tensors on a GPU: views, exchange with other libraries, streams and lifetimes."""

import copy
import ctypes
import gc
import sys
import types
import weakref

import numpy as np
import pytest
import torch
from cuda_support import assert_same_bits, bytes_in_use, launches_of, needs_stand_in, on_gpu
from support import noise

import pyflame_vision as pv
from pyflame_vision import Tensor, ValidationError, cuda

pytestmark = pytest.mark.usefixtures("gpu")
PIXELS = noise(20, 30, 3).numpy()
FIRST, SECOND = 11, 12  # The stand-in takes any number for a stream.


class WithInterface:
    def __init__(self, tensor, **changes):
        self.tensor = tensor
        self.__cuda_array_interface__ = tensor.__cuda_array_interface__ | changes


class WithDLPack:
    def __init__(self, tensor):
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__


def doubled(source, **options):
    return pv.pipe(source).mul(2).run(**options)


def address_of(tensor):
    return tensor.__cuda_array_interface__["data"][0]


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[3],
        lambda x: x[-1, 2:20:3],
        lambda x: x[::-1, ..., None, 1],
        lambda x: x[5:2],
        lambda x: x[1, 2, 0, ...],
        lambda x: x.permute(2, 0, -2),
        lambda x: x.unsqueeze(-1).reshape(-1, 9),
        lambda x: x[:, ::2].reshape((10, -1)),
        lambda x: x[::2].clone(),
        lambda x: x.reshape(2, 10, 30, 3)[:, 2:7, 4:20].clone(),
        lambda x: x[[4, 1], 2:],
        copy.deepcopy,
    ],
)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.bfloat16, torch.int64, torch.float64])
def test_views_and_copies(view, dtype):
    whole = noise(20, 30, 3, dtype=dtype if dtype.is_floating_point else torch.uint8).to(dtype)
    host = Tensor(whole * (2**54 + 1) if dtype is torch.int64 else whole)
    assert_same_bits(view(on_gpu(host)), view(host))


def test_a_contiguous_clone_is_a_copy_and_no_kernel():
    clone, launches = launches_of(on_gpu(PIXELS).clone)
    assert launches == 0
    assert_same_bits(clone, PIXELS)


def test_what_a_tensor_on_a_gpu_says_and_refuses():
    tensor = Tensor.empty((4, 6), "uint8x3", device="cuda")
    assert repr(tensor) == "Tensor(shape=(4, 6, 3), dtype=uint8, device='cuda:0')"
    assert (len(tensor), tensor.__dlpack_device__()) == (4, (2, 0))
    assert address_of(tensor.reshape(-1)) == address_of(tensor)
    for read in (np.asarray, Tensor.numpy, lambda x: x + 1, bool):
        with pytest.raises(ValidationError, match="is on cuda:0"):
            read(tensor)
    with pytest.raises(IndexError):
        tensor[4]
    with pytest.raises(ValidationError, match="there is no cuda:99"):
        tensor.to("cuda:99")
    with pytest.raises(ValidationError, match="'tpu'"):
        tensor.to("tpu")


@pytest.mark.parametrize("foreign", [WithInterface, WithDLPack])
def test_other_libraries_memory_is_shared(foreign):
    tensor = on_gpu(PIXELS)[2:, ::3]
    shared = Tensor(foreign(tensor))
    assert (address_of(shared), shared.stride()) == (address_of(tensor), tensor.stride())
    assert_same_bits(doubled(foreign(tensor)), doubled(PIXELS[2:, ::3]))
    out = foreign(Tensor.empty(PIXELS.shape, device="cuda"))
    assert doubled(on_gpu(PIXELS), out=out) is out
    assert_same_bits(Tensor(out), doubled(PIXELS))


def test_transforms_answer_in_the_arrays_own_library(monkeypatch):
    class Array:
        __module__ = "cupy_like.arrays"
        __cuda_array_interface__ = property(lambda self: self.tensor.__cuda_array_interface__)

        def __init__(self, tensor):
            self.tensor = tensor

    monkeypatch.setitem(sys.modules, "cupy_like", types.SimpleNamespace(from_dlpack=Array))
    image, resize = Tensor(noise(3, 20, 30)), pv.transforms.v2.Resize(4)
    result = pv.transforms.v2.Compose([resize])(Array(on_gpu(image)))
    assert isinstance(result, Array)
    assert_same_bits(result.tensor, resize(image))
    assert_same_bits(doubled(Array(on_gpu(PIXELS))).tensor, doubled(PIXELS))


@pytest.mark.parametrize(
    "change", [{"stream": 0}, {"mask": 1}, {"typestr": ">f4"}, {"strides": (6,)}]
)
def test_an_interface_that_would_be_misread_is_refused(change):
    with pytest.raises(ValidationError):
        Tensor(WithInterface(Tensor.empty((4,), device="cuda"), **change))


def test_out_is_checked_before_the_launch():
    source, before = on_gpu(PIXELS), cuda.statistics().launches
    for out, cause in [
        (Tensor.empty((20, 30, 2), device="cuda"), "shape|20, 30, 2"),
        (Tensor.empty((20, 30, 3), "float16", device="cuda"), "float16"),
        (Tensor.empty((20, 30, 3)), "on cpu"),
    ]:
        with pytest.raises((ValidationError, TypeError), match=cause):
            doubled(source, out=out)
    with pytest.raises(ValidationError, match="cuda:0"):
        doubled([source, PIXELS])
    with pytest.raises(ValidationError, match="not a CUDA stream"):
        doubled(source, stream="fast")
    assert cuda.statistics().launches == before


def test_out_may_be_the_source():
    image = on_gpu(PIXELS)
    pv.pipe(image).apply(pv.transforms.RandomHorizontalFlip(1)).run(out=image)
    assert_same_bits(image, PIXELS[:, ::-1])


def test_memory_is_freed_when_its_last_user_lets_go():
    before = bytes_in_use()
    result = doubled(on_gpu(PIXELS))
    capsule, view = result.__dlpack__(), result[3]
    del result
    assert bytes_in_use() - before == PIXELS.size * 4
    del view
    assert bytes_in_use() - before == PIXELS.size * 4
    del capsule
    assert bytes_in_use() == before


@needs_stand_in
class TestOnASlowGpu:
    def test_nothing_waits_until_values_are_read(self, slow_gpu):
        slow_gpu.take_count("waits by the main thread")
        chain = pv.transforms.v2.Compose(
            [pv.transforms.v2.RandomRotation(20), pv.transforms.v2.RandomEqualize(1)]
        )
        result = pv.pipe(on_gpu(PIXELS)).apply(chain).resize(8).run()
        assert slow_gpu.take_count("waits by the main thread") == 0
        result.cpu()
        assert slow_gpu.take_count("waits by the main thread") == 1

    @pytest.mark.parametrize("foreign", [Tensor, WithInterface, WithDLPack])
    def test_a_stream_waits_for_the_one_that_made_its_input(self, slow_gpu, foreign):
        with cuda.stream(FIRST):
            made = foreign(doubled(on_gpu(PIXELS)))
        assert_same_bits(doubled(made, stream=SECOND), doubled(doubled(PIXELS)))

    def test_work_goes_on_the_stream_that_is_named(self, slow_gpu):
        source = on_gpu(PIXELS)
        source.cpu()
        result = doubled(source, stream=FIRST)
        seen = np.ctypeslib.as_array((ctypes.c_float * 1800).from_address(result._native.address))
        for stream, is_done in [(1, False), (SECOND, False), (FIRST, True)]:
            slow_gpu.call("cuStreamSynchronize", stream)
            assert np.array_equal(seen, PIXELS.ravel() * 2.0) == is_done

    def test_a_buffer_is_not_overwritten_while_another_stream_reads_it(self, slow_gpu):
        buffer = doubled(on_gpu(PIXELS))
        read = doubled(buffer, stream=FIRST)
        doubled(on_gpu(PIXELS // 2), out=buffer, stream=SECOND)
        assert_same_bits(buffer, doubled(PIXELS // 2))
        assert_same_bits(read, doubled(doubled(PIXELS)))

    @pytest.mark.parametrize("foreign", [WithInterface, WithDLPack])
    def test_another_librarys_buffer_is_ordered_at_each_use(self, slow_gpu, foreign):
        buffer = on_gpu(PIXELS // 2)
        pipe = pv.pipe(foreign(buffer)).mul(2)
        pv.pipe(on_gpu(PIXELS)).run(out=buffer)
        out = Tensor.empty(PIXELS.shape, device="cuda")
        pipe.run(out=foreign(out), stream=FIRST)
        assert_same_bits(out, doubled(PIXELS))

    def test_a_large_upload_does_not_crowd_out_the_small_ones(self, slow_gpu):
        slow_gpu.stand_in_pause(0)
        on_gpu(np.zeros(2**28 + 1, np.uint8))
        slow_gpu.take_count("pinnings")
        for _ in range(20):
            cuda.synchronize()
            on_gpu(PIXELS)
        assert slow_gpu.take_count("pinnings") <= 2

    def test_an_input_lives_until_its_kernel_has_ended(self, slow_gpu):
        source = WithInterface(on_gpu(PIXELS))
        alive, result = weakref.ref(source), doubled(source)
        del source
        gc.collect()
        assert alive() is not None
        slow_gpu.stand_in_pause(0)
        cuda.synchronize()
        assert alive() is None
        assert_same_bits(result, doubled(PIXELS))

    def test_a_full_gpu_is_an_error_and_then_works_again(self, slow_gpu):
        slow_gpu.stand_in_pause(0)
        bytes_in_use()
        slow_gpu.stand_in_set_capacity(ctypes.c_size_t(slow_gpu.stand_in_bytes_in_use() + 100_000))
        with pytest.raises(cuda.CudaError, match="400000 bytes on cuda:0: out of memory"):
            Tensor.empty((100_000,), device="cuda")
        for _ in range(50):
            result = doubled(on_gpu(PIXELS))
        assert_same_bits(result, doubled(PIXELS))

    def test_the_pool_keeps_idle_memory_beside_much_that_is_live(self, slow_gpu):
        slow_gpu.stand_in_pause(0)
        live = [Tensor.empty((2**28,), "uint8", device="cuda") for _ in range(5)]
        for _ in range(3):
            slow_gpu.take_count("growths of the pool")
            Tensor.empty((2**20,), device="cuda")
            cuda.synchronize()
            live[0][:1].cpu()
            cuda.synchronize()
        assert slow_gpu.take_count("growths of the pool") == 0

    def test_a_full_gpu_empties_torchs_cache(self, slow_gpu, monkeypatch):
        slow_gpu.stand_in_pause(0)
        slow_gpu.stand_in_set_capacity(ctypes.c_size_t(0))
        room = ctypes.c_size_t(-1)
        monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
        monkeypatch.setattr(torch.cuda, "empty_cache", lambda: slow_gpu.stand_in_set_capacity(room))
        with cuda.stream(FIRST):
            assert Tensor.empty((100,), device="cuda:0").device == "cuda:0"

    def test_a_second_gpu_that_has_no_pools_and_is_too_old_for_nvrtc(self, slow_gpu):
        second = on_gpu(PIXELS).to("cuda:1")
        assert doubled(second).device == Tensor(WithInterface(second)).device == "cuda:1"
        assert_same_bits(doubled(second), doubled(PIXELS))
        with pytest.raises(ValidationError, match="cuda:0"):
            doubled([second, on_gpu(PIXELS)])
