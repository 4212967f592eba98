"""Under torch's loader, a worker uses shared memory again, but never while a batch lives in it."""

import os

import pytest
import torch
from torch.utils.data import DataLoader, default_collate
from torch.utils.data._utils.collate import default_collate_fn_map

import pyflame_vision.transforms as T
from pyflame_vision.datasets import ConcatDataset, ImageFolder

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


@pytest.fixture
def dataset(image_folder):
    return ImageFolder(image_folder, T.Compose([T.Resize((224, 224)), T.ToTensor()]))


@pytest.mark.parametrize("kept", [1, 3])
def test_batches_that_are_kept_stay_as_they_came(dataset, kept):
    want = list(DataLoader(dataset, 2, collate_fn=lambda samples: default_collate(samples)))
    rows = []
    for index, (images, labels) in enumerate(DataLoader(dataset, 2, num_workers=1)):
        assert torch.equal(images, want[index][0]) and torch.equal(labels, want[index][1])
        assert images.is_contiguous()
        if index % kept == 0:
            rows.append(images[1, 2])
    assert all(map(torch.equal, rows, [images[1, 2] for images, _ in want[::kept]]))


def test_batches_that_are_dropped_give_their_memory_back(dataset, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)  # As in conda's Pythons.
    loader = DataLoader(dataset, 2, num_workers=1)
    blocks = {os.fstat(x.untyped_storage()._get_shared_fd()).st_ino for x, _ in loader}
    assert len(blocks) <= len(loader) // 2


def numbered(order=(0, 1, 2)):
    images = [torch.full((1, 400, 400), float(i)).permute(order) for i in range(40)]
    return ConcatDataset([[(image, i) for i, image in enumerate(images)]])


def has_own_images(batch):
    images, labels = batch
    return bool((images.flatten(1) == labels[:, None]).all())


def test_a_batch_that_moved_to_other_memory_does_not_come_again():
    """A spawned worker does not learn its parent's strategy either."""
    batches = iter(DataLoader(numbered(), 2, num_workers=1))
    strategy = torch.multiprocessing.get_sharing_strategy()
    torch.multiprocessing.set_sharing_strategy("file_system")
    try:
        kept = [(images.share_memory_(), labels) for images, labels in batches]
    finally:
        torch.multiprocessing.set_sharing_strategy(strategy)
    assert list(map(has_own_images, kept)) == [True] * 20


def test_a_last_axis_of_one_may_have_any_stride():
    batches = list(DataLoader(numbered(order=(1, 2, 0)), 2, num_workers=1))
    assert batches[0][0].shape == (2, 400, 400, 1) and all(map(has_own_images, batches))


def test_a_collate_function_that_is_registered_for_tensors_is_used(monkeypatch):
    monkeypatch.setitem(default_collate_fn_map, torch.Tensor, lambda batch, **_: len(batch))
    assert [count for count, _ in DataLoader(numbered(), 20, num_workers=1)] == [20, 20]
