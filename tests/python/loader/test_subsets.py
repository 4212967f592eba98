"""Subset, ConcatDataset and random_split, and the native batch job behind them."""

import numpy as np
import pytest
import torch
from loader_support import Calls, in_python, listed, native_batch_sizes, training
from support import seeded

import pyflame_vision
import pyflame_vision.transforms as T
from pyflame_vision import ValidationError, datasets, io
from pyflame_vision.datasets import DataLoader, ImageFolder
from pyflame_vision.datasets._native import PictureArrayDataset
from pyflame_vision.transforms import v2

both_loaders = pytest.mark.parametrize("loader", [DataLoader, torch.utils.data.DataLoader])
both_libraries = pytest.mark.parametrize("M", [datasets, torch.utils.data])


def pictures(transform, shape=(6, 12, 10, 3)):
    dataset = PictureArrayDataset(transform=transform)
    dataset.data = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    dataset.targets = torch.arange(len(dataset.data))
    return dataset


def nested(M, root, wrap):
    resize = T.Compose([T.Resize((4, 4)), T.ToTensor()])
    parts = [
        M.Subset(ImageFolder(root, wrap(training(4))), [20, 3, -1, 9]),
        pictures(wrap(training(4))),
        ImageFolder(root, wrap(resize), lambda label: label + 10),
    ]
    return M.Subset(M.ConcatDataset(parts), np.arange(15)[::-1])


@pytest.mark.parametrize(
    ("loader", "M"),
    [
        (DataLoader, datasets),
        (DataLoader, torch.utils.data),
        (torch.utils.data.DataLoader, datasets),
    ],
)
def test_one_native_call_serves_nested_datasets(image_folder, monkeypatch, loader, M):
    calls = native_batch_sizes(monkeypatch)
    want, _ = seeded(1, listed, loader(nested(M, image_folder, in_python), 6, True))
    assert calls == []
    got, _ = seeded(1, listed, loader(nested(M, image_folder, lambda t: t), 6, True))
    assert calls == [6, 6, 3]
    assert got == want


@both_loaders
@pytest.mark.parametrize("shape", [(5, 9, 8), (5, 9, 8, 3)])
def test_pictures_in_memory(monkeypatch, loader, shape):
    chain = T.Compose([T.RandomCrop(8, padding=2), T.RandomRotation(30), T.ToTensor()])
    calls = native_batch_sizes(monkeypatch)
    got, _ = seeded(1, listed, loader(pictures(chain, shape), 5))
    assert got == seeded(1, listed, loader(pictures(in_python(chain), shape), 5))[0]
    assert calls == [5]


def test_decode_image_as_the_loader(image_folder, monkeypatch):
    chain = v2.Compose([v2.RandomResizedCrop(8, interpolation=T.InterpolationMode.NEAREST)])
    calls = native_batch_sizes(monkeypatch)

    def load(reader):
        dataset = ImageFolder(image_folder, chain, loader=reader)
        (batch,) = DataLoader(dataset, 24, collate_fn=list, seed=1)
        return batch

    got, want = load(io.decode_image), load(lambda path: io.decode_image(path))
    torch.testing.assert_close(got, want, rtol=0, atol=0)
    assert calls == [24]


@both_loaders
def test_subclasses_that_override_loading_are_called(image_folder, loader):
    def blackened(base):
        def get(self, index):
            return base.__getitem__(self, index)[0] * 0, 0

        return type("Black", (base,), {"__getitem__": get})

    plain = ImageFolder(image_folder, training(4))
    for dataset in (
        blackened(datasets.Subset)(plain, [1, 2]),
        blackened(datasets.ConcatDataset)([plain]),
        datasets.Subset(blackened(ImageFolder)(image_folder, training(4)), [1, 2]),
    ):
        assert not next(iter(loader(dataset, 2)))[0].any()


@both_loaders
@both_libraries
def test_a_users_getitems_is_reached_through_a_subset(loader, M):
    class Together(Calls):
        def __getitems__(self, indices):
            return [-index for index in indices]

    assert next(iter(loader(M.Subset(Together(None), [5, 3]), 2))).tolist() == [-5, -3]


def test_indexing():
    joined = datasets.Subset(range(9), [7, 8]) + datasets.ConcatDataset([[], "ab"])
    assert (list(joined), joined[-3], joined.cumulative_sizes) == ([7, 8, "a", "b"], 8, [2, 4])
    with pytest.raises(IndexError, match="index -5 is outside the 4 samples"):
        joined[-5]
    pyflame_vision.limits.max_dataset_size = 5
    with pytest.raises(ValidationError, match="max_dataset_size"):
        joined + joined


@pytest.mark.parametrize("lengths", [[3, 20], [0.5, 0.25, 0.25], [0.7, 0.2, 0.1], [1]])
def test_random_split_is_torchs(lengths):
    ours, theirs = (
        [part.indices for part in seeded(4, M.random_split, range(23), lengths)[0]]
        for M in (datasets, torch.utils.data)
    )
    assert ours == theirs


@pytest.mark.parametrize("lengths", [[3, 3], [0.5, 0.6], [24, -1], [11.5, 11.5], [float("nan")]])
def test_random_split_refuses(lengths):
    with pytest.raises(ValidationError, match="lengths"):
        datasets.random_split(range(23), lengths)
