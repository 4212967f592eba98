"""Under torch's loader, a worker uses shared memory again, but never while a batch lives in it."""

import os

import pytest
import torch
from torch.utils.data import DataLoader, default_collate

import pyflame_vision.transforms as T
from pyflame_vision.datasets import ImageFolder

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


def test_batches_that_are_dropped_give_their_memory_back(dataset):
    loader = DataLoader(dataset, 2, num_workers=1)
    blocks = {os.fstat(x.untyped_storage()._get_shared_fd()).st_ino for x, _ in loader}
    assert len(blocks) <= len(loader) // 2
