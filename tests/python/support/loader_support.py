"""Datasets and checks that the loader's tests share. It imports no torch, so it spawns quickly."""

import random
import time

import numpy as np
import pytest

import pyflame_vision.transforms as T
from pyflame_vision import _core

every_worker = pytest.mark.parametrize("workers", [{}, {"num_workers": 2}], ids=str)


def training(size=32):
    mean, std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    return T.Compose(
        [T.RandomResizedCrop(size), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(mean, std)]
    )


def in_python(transform):
    """The same transform, which the native batch job cannot run."""
    return T.Compose([T.Lambda(lambda image: image), transform])


def listed(batches):
    """All are kept before any is read, so an overwritten one would show."""
    return [[np.asarray(column).tolist() for column in batch] for batch in list(batches)]


class Calls:
    def __init__(self, function, length=10):
        self.function, self.length = function, length

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.function(index)


def global_draws(index):
    return index, np.random.rand(), random.random(), T.RandomCrop(1)(np.arange(99.0)[None])


def native_batch_sizes(monkeypatch):
    """A list that grows with each call of the native batch job."""
    sizes = []
    for name in ("load_keyed_batch", "load_batch"):

        def counting(parts, *rest, load=getattr(_core, name)):  # noqa: B008
            sizes.append(sum(len(part[3]) for part in parts))
            return load(parts, *rest)

        monkeypatch.setattr(_core, name, counting)
    return sizes


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()
