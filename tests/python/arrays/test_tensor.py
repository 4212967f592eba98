import copy
import gc
import pickle

import numpy as np
import pytest
import torch

import pyflame_vision
from pyflame_vision import ColorSpace, Generator, ImageTensor, Tensor, ValidationError, limits


def test_memory_is_shared_with_numpy_and_torch_both_ways():
    for source in (np.zeros((4, 6), np.float32)[:, ::2], torch.zeros(6, 4).T[:, ::2]):
        tensor = Tensor(source)
        views = [
            tensor.numpy(),
            tensor.torch(),
            np.asarray(tensor),
            np.from_dlpack(tensor),
            torch.from_dlpack(tensor),
            np.asarray(memoryview(tensor)),
            tensor,
        ]
        for value, view in enumerate(views, 1):
            view[3, 2] = value
            assert source[3, 2] == value


def test_exported_memory_outlives_the_tensor():
    tensor = Tensor.empty((1 << 20,), "uint8")
    tensor[:] = 7
    views = tensor.numpy(), tensor.torch()
    del tensor
    gc.collect()
    Tensor.empty((1 << 20,), "uint8")[:] = 0
    assert all((view == 7).all() for view in views)


def test_what_torch_cannot_share_is_copied():
    reversed_ = Tensor(np.arange(4)[::-1])
    assert reversed_.torch().tolist() == torch.from_dlpack(reversed_).tolist() == [3, 2, 1, 0]
    frozen = Tensor(b"abc")
    frozen.torch().zero_()
    assert bytes(frozen) == b"abc"
    with pytest.raises(ValueError, match="read-only"):
        frozen[0] = 1


def test_it_is_usable_alone():
    array = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    tensor = Tensor(array.copy())
    for operate in (
        lambda x: (x * 2 + 1) / np.float32(3),
        lambda x: x[1, ::-1, None],
        lambda x: x[x > 5],
        lambda x: np.concatenate([x, -x], axis=1),
        lambda x: x.mean(axis=0).astype("int32").T,
        lambda x: x.reshape(6, 4) @ np.ones((4, 2)),
    ):
        assert type(operate(tensor)) is Tensor
        assert np.array_equal(operate(tensor).numpy(), operate(array))
    same = tensor
    tensor += 1
    assert tensor is same
    assert (float(tensor[0, 0, 1]), len(tensor), len(list(tensor))) == (2, 2, 2)
    assert repr(Tensor([1, 2])) == "Tensor([1, 2], dtype=int64)"


@pytest.mark.parametrize("dtype", [torch.uint8, torch.bfloat16, torch.float32, torch.bool])
def test_pickling_and_copying(dtype):
    source = torch.arange(12).reshape(3, 4).to(dtype)[:, 1:3]
    for again in (pickle.loads(pickle.dumps(Tensor(source))), copy.deepcopy(Tensor(source))):
        assert again.torch().equal(source)
        assert again.torch().data_ptr() != source.data_ptr()


def test_impossible_sizes_are_refused():
    with pytest.raises(ValidationError, match="max_tensor_bytes"):
        Tensor.empty((2**40, 2**40))
    with pytest.raises(ValidationError, match="negative"):
        Tensor.empty((-1, -1))


def test_image_tensor():
    assert ImageTensor.get_dimensions(torch.zeros(2, 5, 3, 8, 9)) == (10, 3, 8, 9)
    assert ImageTensor.num_channels((8, 9)) == ColorSpace.GRAY.num_channels
    assert not ImageTensor.is_valid_image((3, 0, 4))


def test_limits_can_be_changed():
    limits.max_image_width = 8
    with pytest.raises(ValueError, match=r"width is 9, over limits\.max_image_width = 8"):
        ImageTensor.validate((3, 9, 9))
    with pytest.raises(AttributeError, match="max_width"):
        limits.max_width = 1
    with pytest.raises(ValidationError, match="got 0"):
        pyflame_vision.set_num_threads(0)


def test_a_generator_follows_torchs_and_pickles():
    ours, theirs = Generator(2**40 + 3), torch.Generator().manual_seed(2**40 + 3)
    for count in (5, 1000, 7):
        ours = pickle.loads(pickle.dumps(ours))
        got = pyflame_vision._core.draw_permutation(ours, count).numpy()
        assert got.tolist() == torch.randperm(count, generator=theirs).tolist()
    assert Generator().initial_seed() != Generator().initial_seed()


def test_eval_gives_the_tensor_itself():
    tensor = Tensor(np.zeros(3))
    assert tensor.eval() is tensor
