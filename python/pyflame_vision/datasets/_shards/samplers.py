"""Samplers that keep within a few shards or row groups at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..._frameworks.distributed import has_process_group
from ..._loader.samplers import DistributedSampler, Seekable, check_positive, permutation
from ..._random import Generator, current_source
from ..._support.errors import ValidationError
from .order import PieceOrder, SavedCounts
from .shelf import Shelf

_NO_LENGTH = (
    "the samples of shards behind URLs are counted only as they are read, so there is no length; "
    "use our DataLoader, or give torch's sampler=ShardSampler(dataset), which takes num_samples"
)


def no_length(op: str) -> TypeError:
    return TypeError(f"[{op}] {_NO_LENGTH}")


def _keep_counts(sampler: Any, shelf: Shelf) -> None:
    """The loader saves the state of any sampler that has these. The others' states have none."""
    if shelf.ends is None:
        counts = SavedCounts(shelf)
        sampler.state_dict, sampler.load_state_dict = counts.state_dict, counts.load_state_dict


class PieceSampler(Seekable):
    """What a loader that is given no sampler uses. It draws its seed as RandomSampler does."""

    def __init__(self, shelf: Shelf, shuffle: bool, generator: Any) -> None:
        self._shelf, self.shuffle, self.generator = shelf, shuffle, generator
        _keep_counts(self, shelf)

    def order(self) -> PieceOrder:
        source = current_source() if self.generator is None else self.generator
        seed = _core.draw_seed(source) if self.shuffle else None
        return PieceOrder(self._shelf, seed, self._shelf.at_once)

    def _from(self, start: int) -> Iterator[int]:
        yield from self.order().tickets(start)

    def __len__(self) -> int:
        if self._shelf.ends is None:
            raise no_length("DataLoader")
        return self._shelf.ends[-1]


class ShardSampler(DistributedSampler):
    """A shuffle that keeps each rank within a few shards, or row groups, at a time.

    It shuffles them, and then the samples of each `shards_at_once` of them: 8, or fewer of those
    that are large and are read whole. It is otherwise a DistributedSampler, for a single rank where
    torch.distributed has not been started.

    Tar shards behind URLs are not counted beforehand, so each goes to one rank whole. For ranks to
    take equally many steps, give each one's `num_samples` for an epoch: it stops there, or goes
    round its shards again. `pad=False` gives each sample once instead.
    """

    _shelf: Shelf | None = None

    def __init__(
        self,
        dataset: Any,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
        *,
        shards_at_once: int | None = None,
        pad: bool = True,
        num_samples: int | None = None,
    ) -> None:
        shelf = self._shelf = vars(dataset).get("_shelf") if hasattr(dataset, "__dict__") else None
        if shards_at_once is None:
            shards_at_once = 8 if shelf is None else shelf.at_once
        check_positive("ShardSampler", "shards_at_once", shards_at_once)
        if shelf is None and not hasattr(dataset, "cumulative_sizes"):
            raise TypeError(
                f"[ShardSampler] it needs a TarShards, got a {type(dataset).__name__}; it also "
                "takes a ParquetImages. To hold samples out, give their files to another dataset"
            )
        if num_replicas is None and rank is None and not has_process_group():
            num_replicas, rank = 1, 0
        is_counted = shelf is None or shelf.ends is not None
        sized = dataset if is_counted else ()
        super().__init__(sized, num_replicas, rank, shuffle, seed, drop_last, pad=pad)
        self.dataset, self.shards_at_once = dataset, shards_at_once
        if is_counted and num_samples is not None:
            raise ValidationError(
                "[ShardSampler] num_samples is for tar shards behind URLs, which have no length"
            )
        if shelf is None:
            self._bounds = [0, *dataset.cumulative_sizes]
        elif not is_counted:
            self._share_whole_shards(shelf, num_samples)

    def _share_whole_shards(self, shelf: Shelf, num_samples: int | None) -> None:
        evens_out = self.pad or self.drop_last
        if num_samples is not None:
            check_positive("ShardSampler", "num_samples", num_samples)
            if len(shelf.counts) < self.num_replicas:
                raise ValidationError(
                    f"[ShardSampler] {len(shelf.counts)} shards cannot serve {self.num_replicas} "
                    "ranks, since each goes to one rank whole"
                )
        elif evens_out and self.num_replicas > 1:
            raise ValidationError(
                "[ShardSampler] shards behind URLs are not counted beforehand, so ranks would take "
                "different numbers of steps; give num_samples, each rank's for an epoch, or "
                "pad=False to get each sample once"
            )
        self.num_samples = int(num_samples or 0)
        self.total_size = self.num_samples * self.num_replicas
        _keep_counts(self, shelf)

    def __len__(self) -> int:
        if self._shelf is not None and self._shelf.ends is None and not self.num_samples:
            raise no_length("ShardSampler")
        return self.num_samples

    def _from(self, start: int) -> Iterator[int]:
        if (shelf := self._shelf) is None:
            return super()._from(start)
        seed = self.seed + self.epoch if self.shuffle else None
        length = (self.num_samples or None) if shelf.ends is None else self.num_samples
        share = self.rank, self.num_replicas, self._first(), length
        return PieceOrder(shelf, seed, self.shards_at_once, *share).tickets(start)

    def _shuffled(self, source: Generator) -> NDArray[np.int64]:
        bounds, shards = self._bounds, permutation(source, len(self._bounds) - 1)
        groups = []
        for first in range(0, len(shards), self.shards_at_once):
            chosen = shards[first : first + self.shards_at_once]
            samples = np.concatenate([np.arange(bounds[i], bounds[i + 1]) for i in chosen])
            groups.append(samples[permutation(source, len(samples))])
        return np.concatenate(groups)

    def _first(self) -> int:
        each, extra = divmod(self.total_size, self.num_replicas)
        return self.rank * each + min(self.rank, extra)

    def _share_of(self, order: NDArray[np.int64]) -> NDArray[np.int64]:
        return order[self._first() :][: self.num_samples]
