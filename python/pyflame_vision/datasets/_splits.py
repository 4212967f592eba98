"""Datasets that pick from others."""

import itertools
import math
import warnings
from collections.abc import Sequence
from typing import Any

from .._loader.batches.routing import SPLITTERS, split_subset
from .._loader.protocol import T_co
from .._loader.samplers import permutation
from .._random import checked_source
from .._support.errors import ValidationError
from ._dataset import LoadsBatches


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


SPLITTERS[Subset.__getitem__] = split_subset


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
