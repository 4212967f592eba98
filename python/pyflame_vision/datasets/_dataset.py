"""The bases of datasets, and the two that `+` makes of them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic

from .._frameworks import torch as _torch
from .._loader.batches.native import load_samples
from .._loader.batches.routing import SPLITTERS, locate, split_concatenation
from .._loader.protocol import T_co, is_stream
from .._support.errors import ValidationError
from .._support.limits import check_limit


class Dataset(_torch.Dataset, Generic[T_co]):
    """Samples by index. Define `__getitem__` and `__len__`."""

    def __getitem__(self, index: Any) -> T_co:
        raise NotImplementedError(f"{type(self).__name__} does not define __getitem__")

    def __add__(self, other: Any) -> Any:
        return ChainDataset([self, other]) if is_stream(self) else ConcatDataset([self, other])


class IterableDataset(Dataset[T_co], _torch.IterableDataset):
    """A stream of samples. Define `__iter__`."""

    def __iter__(self) -> Iterator[T_co]:
        raise NotImplementedError(f"{type(self).__name__} does not define __iter__")


class _ForSubclasses:
    """A `__getitems__` that only `super()` finds.

    torch takes whatever an object offers under that name. A wrapper that forwards unknown
    attributes would offer ours, and so have its own `__getitem__` bypassed.
    """

    def __get__(self, dataset: Any, cls: type) -> Any:
        if dataset is None:
            return self
        if getattr(type(dataset), "__getitems__", None) is self:
            raise AttributeError("__getitems__")
        return dataset._load_many


class LoadsBatches(Dataset[T_co]):
    """A dataset that offers torch's DataLoader the native batch job."""

    __getitems__ = _ForSubclasses()

    def _load_many(self, indices: Sequence[int]) -> list[Any]:
        return load_samples(self, indices)


class PartsError(ValidationError, AssertionError):
    """Parts that do not fit together. torch asserts some of this, so it is that error too."""


class ConcatDataset(LoadsBatches[T_co]):
    """Datasets one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise ValidationError("[ConcatDataset] it needs at least one dataset")
        if any(map(is_stream, self.datasets)):
            raise ValidationError("[ConcatDataset] iterable datasets are joined by ChainDataset")
        self.cumulative_sizes = self.cumsum(self.datasets)
        check_limit("max_dataset_size", "ConcatDataset", "the number of samples", len(self))

    @staticmethod
    def cumsum(sequence: Iterable[Any]) -> list[int]:
        """The running total of the lengths."""
        return list(itertools.accumulate(map(len, sequence)))

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]

    def __getitem__(self, index: Any) -> T_co:
        part, within = locate(self.cumulative_sizes, index)
        sample: T_co = self.datasets[part][within]
        return sample


SPLITTERS[ConcatDataset.__getitem__] = split_concatenation


class ChainDataset(IterableDataset[Any]):
    """The samples of several iterable datasets, one dataset after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = datasets

    def _streams(self) -> Iterator[Any]:
        for position, dataset in enumerate(self.datasets):
            if not is_stream(dataset):
                raise PartsError(
                    f"[ChainDataset] part {position} is a {type(dataset).__name__}, not an "
                    "IterableDataset; ConcatDataset joins datasets that have indices"
                )
            yield dataset

    def __iter__(self) -> Iterator[Any]:
        for stream in self._streams():
            yield from stream

    def __len__(self) -> int:
        if isinstance(self.datasets, Iterator):  # list() asks, and would then find it used up.
            raise TypeError("[ChainDataset] a chain over an iterator of datasets has no length")
        return sum(len(stream) for stream in self._streams())
