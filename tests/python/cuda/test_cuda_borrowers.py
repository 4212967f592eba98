"""Other libraries' streams and graphs, on the stand-in driver."""

import sys
import types

import numpy as np
import pytest
from cuda_support import assert_same_bits, bytes_in_use, needs_stand_in, on_gpu
from support import noise

import pyflame_vision as pv
from pyflame_vision import Tensor, cuda

pytestmark = needs_stand_in
PIXELS = noise(20, 30, 3).numpy()
DEFAULT_STREAM, THREADS_STREAM, NO_STREAM = 1, 2, -1


def doubled(source, **options):
    return pv.pipe(source).mul(2).run(**options)


class WithBothProtocols:
    """As CuPy's arrays are: only the interface names its stream."""

    def __init__(self, tensor, stream):
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__
        self.__cuda_array_interface__ = tensor.__cuda_array_interface__ | {"stream": stream}


def test_the_stream_of_an_array_with_both_protocols_waits_for_our_result(slow_gpu):
    theirs, out = slow_gpu.new_stream(), Tensor.empty(PIXELS.shape, device="cuda")
    doubled(on_gpu(PIXELS), out=WithBothProtocols(out, theirs))
    seen = slow_gpu.start_reading(out._native.address, PIXELS.shape, theirs)
    slow_gpu.call("cuStreamSynchronize", theirs)
    np.testing.assert_array_equal(seen, PIXELS * 2.0)


def test_we_wait_for_the_stream_of_an_array_with_both_protocols(slow_gpu):
    theirs, source = slow_gpu.new_stream(), on_gpu(PIXELS // 2)
    source.cpu()
    pipe = pv.pipe(WithBothProtocols(source, theirs)).mul(2)
    address = source._native.address
    slow_gpu.call("cuMemcpyHtoDAsync_v2", address, PIXELS.ctypes.data, PIXELS.size, theirs)
    assert_same_bits(pipe.run(), doubled(PIXELS))


@pytest.mark.parametrize("how", ["named", "unnamed", "interface", "then the default one"])
def test_a_result_is_freed_only_after_its_borrowers_work(slow_gpu, how):
    before, theirs = bytes_in_use(), slow_gpu.new_stream()
    result = doubled(on_gpu(PIXELS))
    result.cpu()
    with cuda.stream(theirs):
        if how == "interface":
            borrowed = result.__cuda_array_interface__
        else:
            borrowed = result.__dlpack__(stream=NO_STREAM if how == "unnamed" else theirs)
    reader = DEFAULT_STREAM if how == "then the default one" else theirs
    seen = slow_gpu.start_reading(result._native.address, PIXELS.shape, reader)
    del borrowed, result
    slow_gpu.stand_in_pause(0)
    assert bytes_in_use() == before
    slow_gpu.call("cuStreamSynchronize", reader)
    np.testing.assert_array_equal(seen, PIXELS * 2.0)


@pytest.mark.parametrize("blocking", [False, True])
@pytest.mark.parametrize("lent_to_it", [False, True])
def test_dropping_a_result_does_not_break_a_capture(slow_gpu, blocking, lent_to_it):
    before, captured = bytes_in_use(), slow_gpu.new_stream(blocking)
    results = [doubled(on_gpu(PIXELS)) for _ in range(3)]
    results += [x.__dlpack__(stream=captured if lent_to_it else THREADS_STREAM) for x in results]
    slow_gpu.call("cuStreamBeginCapture_v2", captured, 0)
    slow_gpu.stand_in_pause(0)
    results.clear()
    cuda.synchronize()
    assert slow_gpu.call("cuStreamEndCapture", captured, None) == 0
    assert bytes_in_use() == before


def test_the_loader_runs_on_beside_a_capture(slow_gpu, image_folder):
    slow_gpu.stand_in_pause(0)
    chain = pv.transforms.Compose([pv.transforms.Resize((9, 9)), pv.transforms.ToTensor()])
    dataset, captured = pv.datasets.ImageFolder(image_folder, chain), slow_gpu.new_stream()
    slow_gpu.call("cuStreamBeginCapture_v2", captured, 0)
    assert len(list(pv.datasets.DataLoader(dataset, 8, num_workers=2, device="cuda"))) == 3
    assert slow_gpu.call("cuStreamEndCapture", captured, None) == 0


def test_our_own_call_is_refused_within_a_capture(slow_gpu):
    source, out = on_gpu(PIXELS), Tensor.empty(PIXELS.shape, device="cuda")
    captured = slow_gpu.new_stream()
    slow_gpu.call("cuStreamBeginCapture_v2", captured, 0)
    for options in ({}, {"out": out}):
        with pytest.raises(cuda.CudaError, match="cannot be part of a CUDA graph"):
            doubled(source, stream=captured, **options)
    assert slow_gpu.call("cuStreamEndCapture", captured, None) == 0


def test_no_exchange_with_a_capturing_stream_breaks_its_capture(slow_gpu):
    source, captured, other = on_gpu(PIXELS), slow_gpu.new_stream(), slow_gpu.new_stream()
    pipe = pv.pipe(WithBothProtocols(source, captured)).mul(2)
    slow_gpu.call("cuStreamBeginCapture_v2", captured, 0)
    with pytest.raises(cuda.CudaError, match="cannot be part of a CUDA graph"):
        source.__dlpack__(stream=captured)
    with pytest.raises(cuda.CudaError, match="cannot be part of a CUDA graph"):
        pipe.run(stream=other)
    assert slow_gpu.call("cuStreamEndCapture", captured, None) == 0


def test_a_borrower_that_is_done_may_destroy_its_stream(slow_gpu):
    before, theirs = bytes_in_use(), slow_gpu.new_stream()
    result = doubled(on_gpu(PIXELS))
    result.__dlpack__(stream=theirs)
    assert slow_gpu.call("cuStreamDestroy_v2", theirs) == 0
    del result
    slow_gpu.stand_in_pause(0)
    assert bytes_in_use() == before


@pytest.mark.parametrize("chosen_by", ["cupy", "us"])
def test_a_borrowers_stream_outlives_the_result(slow_gpu, monkeypatch, chosen_by):
    """The stand-in aborts if a destroyed stream is used."""
    destroyed = []

    class Stream:
        ptr = slow_gpu.new_stream()

        def __del__(self):
            destroyed.append(slow_gpu.call("cuStreamDestroy_v2", self.ptr))

    slow_gpu.stand_in_pause(0)
    result, current = doubled(on_gpu(PIXELS)), [Stream()]
    if chosen_by == "cupy":
        streams = types.SimpleNamespace(get_current_stream=current.pop)
        monkeypatch.setitem(sys.modules, "cupy", types.SimpleNamespace(cuda=streams))
        result = result.__dlpack__(stream=Stream.ptr)
    else:
        with cuda.stream(current.pop()):
            assert result.__cuda_array_interface__["stream"] == Stream.ptr
    assert not destroyed
    del result
    cuda.synchronize()
    assert destroyed == [0]


def test_a_failure_that_only_our_thread_saw_is_raised(slow_gpu):
    doubled(on_gpu(PIXELS))
    slow_gpu.stand_in_fail_with(700)
    slow_gpu.stand_in_pause(0)
    try:
        with pytest.raises(cuda.CudaError, match="cannot finish the GPU's work"):
            cuda.synchronize()
    finally:
        slow_gpu.stand_in_fail_with(0)
