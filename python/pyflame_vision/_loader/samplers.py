"""The orders in which samples are visited. With the same seed, they are torch's."""

import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arrays.results import new_tensor
from .._arrays.sharing import share
from .._frameworks import torch as _torch
from .._frameworks.distributed import has_process_group
from .._random import Generator, checked_source, current_source
from .._support.errors import ValidationError
from .._support.limits import check_limit
from .protocol import T_co


def permutation(source: object, count: int) -> NDArray[np.int64]:
    order: NDArray[np.int64] = _core.draw_permutation(source, count).numpy()
    return order


def as_ints(indices: NDArray[np.int64]) -> Iterator[int]:
    """In pieces, so that a large epoch never exists as Python objects all at once."""
    for start in range(0, len(indices), 4096):
        yield from indices[start : start + 4096].tolist()


def check_positive(op: str, name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
        raise ValidationError(f"[{op}] {name} must be a positive integer, got {value!r}")


class Sampler(_torch.Sampler, Generic[T_co]):
    """Yields indices. Define `__iter__`, and `__len__` if the count is known."""

    def __iter__(self) -> Iterator[T_co]:
        raise NotImplementedError(f"{type(self).__name__} does not define __iter__")


class EndlessSampler(Sampler[None]):
    """What a loader of an iterable dataset has for a sampler, as under torch."""

    def __iter__(self) -> Iterator[None]:
        return itertools.repeat(None)


class Seekable(Sampler[int]):
    def __iter__(self) -> Iterator[int]:
        return self._from(0)

    def _from(self, start: int) -> Iterator[int]:
        """An epoch without its first `start` indices, and with the same draws."""
        raise NotImplementedError


class SequentialSampler(Seekable, _torch.SequentialSampler):
    """0, 1, 2, ..."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def _from(self, start: int) -> Iterator[int]:
        return iter(range(start, len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Seekable, _torch.RandomSampler):
    """A new shuffle each epoch, or draws with `replacement`."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Any = None,
    ) -> None:
        self.data_source = data_source
        self.replacement = replacement
        self._num_samples = num_samples
        self.generator = generator
        checked_source(generator)
        check_positive("RandomSampler", "the number of samples", self.num_samples)

    @property
    def num_samples(self) -> int:
        """How many indices an epoch gives."""
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def _from(self, start: int) -> Iterator[int]:
        count = len(self.data_source)
        source = self.generator
        if source is None:
            source = Generator(_core.draw_seed(current_source()))
        if self.replacement:
            draws = (_core.draw_integer(source, 0, count) for _ in range(self.num_samples))
            yield from itertools.islice(draws, start, None)
            return
        whole, rest = divmod(self.num_samples, count)
        for length in itertools.chain(itertools.repeat(count, whole), [rest]):
            yield from as_ints(permutation(source, count)[start:length])
            start = max(start - length, 0)

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Seekable, _torch.SubsetRandomSampler):
    """A new shuffle of `indices` each epoch."""

    def __init__(self, indices: Sequence[int], generator: Any = None) -> None:
        self.indices = indices
        self.generator = generator
        checked_source(generator)

    def _from(self, start: int) -> Iterator[int]:
        order = permutation(checked_source(self.generator), len(self.indices))
        for position in as_ints(order[start:]):
            yield self.indices[position]

    def __len__(self) -> int:
        return len(self.indices)


def _unit_doubles(source: object, count: int) -> NDArray[np.float64]:
    """In [0, 1), from two words each, as `torch.rand` gives float64."""
    words = _core.draw_words(source, 2 * count).numpy().view(np.uint32)
    values: NDArray[np.float64] = ((words[::2] & 0x1FFFFF) * 2.0**32 + words[1::2]) * 2.0**-53
    return values


def _as_doubles(weights: Any) -> NDArray[np.float64]:
    if _torch.is_tensor(weights):
        weights = weights.detach().cpu().double().numpy()
    return np.asarray(weights, dtype=np.float64)


class WeightedRandomSampler(Seekable, _torch.WeightedRandomSampler):
    """`num_samples` indices, each drawn with a probability in proportion to its weight.

    Without `replacement`, indices of weight zero come only once all others are drawn.
    """

    def __init__(
        self,
        weights: Sequence[float],
        num_samples: int,
        replacement: bool = True,
        generator: Any = None,
    ) -> None:
        op = "WeightedRandomSampler"
        check_positive(op, "num_samples", num_samples)
        check_limit("max_dataset_size", op, "num_samples", int(num_samples))
        if not isinstance(replacement, bool):
            raise ValidationError(f"[{op}] replacement must be True or False, got {replacement!r}")
        values = _as_doubles(weights)
        if values.ndim != 1:
            raise ValidationError(f"[{op}] weights must have one axis, got shape {values.shape}")
        self.weights = new_tensor(share(values))
        self.num_samples = num_samples
        self.replacement = replacement
        self.generator = generator
        checked_source(generator)

    def _checked_weights(self) -> NDArray[np.float64]:
        """Checked for each epoch, because users change them in between."""
        op, weights = "WeightedRandomSampler", _as_doubles(self.weights)
        bad = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
        if len(bad):
            raise ValidationError(
                f"[{op}] weight {bad[0]} is {weights[bad[0]]}; each must be finite and not negative"
            )
        if not 0 < weights.sum() < np.inf:
            raise ValidationError(
                f"[{op}] the weights sum to {weights.sum()}, so none can be drawn"
            )
        if not self.replacement and self.num_samples > len(weights):
            raise ValidationError(
                f"[{op}] {self.num_samples} samples cannot be drawn from {len(weights)} "
                "without replacement"
            )
        return weights

    def _from(self, start: int) -> Iterator[int]:
        weights, source = self._checked_weights(), checked_source(self.generator)
        if self.replacement and self.num_samples > 1:  # torch makes a single draw the other way.
            bounds = np.cumsum(weights)
            draws = _unit_doubles(source, self.num_samples)
            # A search for sorted values stays in cache, which more than pays for the sort.
            order = np.argsort(draws)
            indices = np.empty_like(order)
            indices[order] = np.searchsorted(bounds / bounds[-1], draws[order])
        else:
            # Each index waits an exponential time at the rate of its weight; the first come first.
            speeds = weights / -np.log1p(-_unit_doubles(source, len(weights)))
            indices = np.argsort(-speeds)[: self.num_samples]
        yield from as_ints(indices[start:])

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[int]], _torch.BatchSampler):
    """Another sampler's indices, in lists of `batch_size`."""

    def __init__(self, sampler: Iterable[int], batch_size: int, drop_last: bool) -> None:
        check_positive("BatchSampler", "batch_size", batch_size)
        check_limit("max_batch_size", "BatchSampler", "batch_size", int(batch_size))
        self.sampler = sampler
        self.batch_size = batch_size
        self.drop_last = drop_last

    def __iter__(self) -> Iterator[list[int]]:
        return in_batches(iter(self.sampler), self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return batch_count(len(self.sampler), self.batch_size, self.drop_last)  # type: ignore[arg-type]


def in_batches(items: Iterator[Any], size: int, drop_last: bool) -> Iterator[list[Any]]:
    while batch := list(itertools.islice(items, size)):
        if len(batch) == size or not drop_last:
            yield batch


def batches_of(sampler: Iterable[Any], size: int, drop_last: bool) -> Iterable[list[Any]]:
    """torch's own class if it is there: Lightning keeps a loader's `batch_size` only with that."""
    ours = BatchSampler(sampler, size, drop_last)
    if _torch.module is None:
        return ours
    theirs: Iterable[list[Any]] = _torch.module.utils.data.BatchSampler(
        sampler, int(size), drop_last
    )
    return theirs


def batches_plainly(sampler: Any) -> bool:
    theirs = _torch.module and _torch.module.utils.data.BatchSampler
    return type(sampler) in (BatchSampler, theirs)


def can_seek(sampler: Any) -> bool:
    inner = sampler.sampler if batches_plainly(sampler) else sampler
    return getattr(type(inner), "__iter__", None) is Seekable.__iter__


def seek(sampler: Any, items: int) -> tuple[Iterator[Any], int]:
    """What a sampler gives after its first `items`, and the number of indices in those."""
    if not batches_plainly(sampler):
        return sampler._from(items), items
    start = items * sampler.batch_size
    return in_batches(sampler.sampler._from(start), sampler.batch_size, sampler.drop_last), start


def batch_count(items: int, size: int, drop_last: bool) -> int:
    return items // size if drop_last else -(-items // size)


class DistributedSampler(Seekable, _torch.DistributedSampler):
    """One rank's share of each epoch. Call `set_epoch` before each, or the shuffle repeats.

    Unless `drop_last` is set, some samples repeat so that all ranks get equally many. For
    validation, `pad=False` gives each sample exactly once, and so some ranks one sample fewer.
    """

    pad = True

    def __init__(
        self,
        dataset: Sized,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
        *,
        pad: bool = True,
    ) -> None:
        self.dataset = dataset
        self.num_replicas: int = _group().get_world_size() if num_replicas is None else num_replicas
        self.rank: int = _group().get_rank() if rank is None else rank
        check_positive("DistributedSampler", "num_replicas", self.num_replicas)
        if not 0 <= self.rank < self.num_replicas:
            raise ValidationError(
                f"[DistributedSampler] rank {self.rank} is outside 0..{self.num_replicas - 1}"
            )
        self.shuffle = shuffle
        self.seed = seed
        self.drop_last = drop_last
        self.pad = pad
        self.epoch = 0
        self.num_samples = batch_count(len(dataset), self.num_replicas, drop_last)
        self.total_size = self.num_samples * self.num_replicas
        if not (pad or drop_last):
            self.num_samples = len(range(self.rank, len(dataset), self.num_replicas))
            self.total_size = len(dataset)
        largest = min(max(self.total_size, len(dataset)), 2**63 - 1)
        check_limit("max_dataset_size", "DistributedSampler", "the number of samples", largest)

    def set_epoch(self, epoch: int) -> None:
        """Call it on every rank before each epoch, or the shuffle repeats."""
        self.epoch = epoch

    def _from(self, start: int) -> Iterator[int]:
        source = Generator(self.seed + self.epoch)
        order = self._shuffled(source) if self.shuffle else np.arange(len(self.dataset))
        return as_ints(self._share_of(np.resize(order, self.total_size))[start:])

    def _shuffled(self, source: Generator) -> NDArray[np.int64]:
        return permutation(source, len(self.dataset))

    def _share_of(self, order: NDArray[np.int64]) -> NDArray[np.int64]:
        return order[self.rank :: self.num_replicas]

    def __len__(self) -> int:
        return self.num_samples


def _group() -> Any:
    if not has_process_group():
        raise ValidationError(
            "[DistributedSampler] give num_replicas and rank, or start torch.distributed first"
        )
    return _torch.module.distributed
