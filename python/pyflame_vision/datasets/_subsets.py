"""Datasets that pick from others, or join them."""

import itertools
import math
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from .._errors import ValidationError
from .._limits import check_limit
from .._random import checked_source
from ._dataset import T_co, is_stream
from ._native_batch import LoadsBatches
from ._routing import SPLITTERS, locate, split_concatenation, split_subset
from ._samplers import permutation


class Subset(LoadsBatches[T_co]):
    """The samples of `dataset` at `indices`."""

    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset = dataset
        self.indices = indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: Any) -> T_co:
        within = (
            [self.indices[i] for i in index] if isinstance(index, list) else self.indices[index]
        )
        sample: T_co = self.dataset[within]
        return sample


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


SPLITTERS[Subset.__getitem__] = split_subset
SPLITTERS[ConcatDataset.__getitem__] = split_concatenation


def random_split(
    dataset: Any, lengths: Sequence[int | float], generator: Any = None
) -> list[Subset[Any]]:
    """Subsets that share no sample. `lengths` are counts, or fractions that sum to 1."""
    total = len(dataset)
    if any(not length >= 0 for length in lengths):
        raise ValidationError(f"[random_split] lengths cannot be negative, got {list(lengths)}")
    if math.isclose(sum(lengths), 1):
        counts = [math.floor(total * share) for share in lengths]
        for leftover in range(total - sum(counts)):
            counts[leftover % len(counts)] += 1
        if 0 in counts:
            warnings.warn(f"[random_split] part {counts.index(0)} is empty", stacklevel=2)
    else:
        counts = [int(length) for length in lengths]
        if sum(counts) != total or counts != list(lengths):
            raise ValidationError(
                f"[random_split] lengths {list(lengths)} are neither fractions that sum to 1 nor "
                f"counts that sum to the {total} samples"
            )
    order = permutation(checked_source(generator), total).tolist()
    bounds = itertools.pairwise([0, *itertools.accumulate(counts)])
    return [Subset(dataset, order[start:end]) for start, end in bounds]
