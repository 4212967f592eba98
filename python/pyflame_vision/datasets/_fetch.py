"""Turning one task of an epoch into one batch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from .. import _torch
from .._random import drawing_from, loading_sample
from .._tree import leaves_of, with_leaves
from ._collate import default_collate
from ._native_batch import BatchKey, name_sample
from ._samplers import in_batches


class Task(NamedTuple):
    indices: Any
    """A list of indices, or one index where the loader does not batch."""
    key: BatchKey


@dataclass(frozen=True)
class Fetcher:
    dataset: Any
    collate: Callable[[Any], Any]
    batched: bool
    pin_memory: bool
    threaded: bool

    def fetch(self, task: Task) -> Any:
        indices, key = task
        # Whatever draws outside one sample, such as MixUp in a collate_fn, gets the batch's stream.
        with drawing_from(key.batch_stream()):
            if not self.batched:
                return self._finish(self.collate(self._sample(indices, key, 0)))
            return self._finish(self._batch(indices, key))

    def _batch(self, indices: list[Any], key: BatchKey) -> Any:
        # Looked up on the class: a wrapper's __getattr__ must not lead past its __getitem__.
        load_many = getattr(type(self.dataset), "__getitems__", None)
        if callable(load_many):
            return self.collate(load_many(self.dataset, indices))
        load_natively = getattr(type(self.dataset), "_load_natively", None)
        batch = load_natively(self.dataset, indices, key) if load_natively else None
        if batch is None:
            return self.collate([self._sample(index, key, i) for i, index in enumerate(indices)])
        return (
            batch.collated() if self.collate is default_collate else self.collate(batch.samples())
        )

    def _sample(self, index: Any, key: BatchKey, offset: int) -> Any:
        try:
            with loading_sample(key.stream(offset), self.threaded):
                return self.dataset[index]
        except StopIteration as error:
            raise RuntimeError(f"sample {index}: the dataset raised StopIteration") from error
        except Exception as error:
            name_sample(error, index)
            raise

    def stream(self, key: BatchKey, size: int | None, drop_last: bool) -> Iterator[Any]:
        """The batches of an iterable dataset."""
        samples = self._keyed_samples(key)
        groups = samples if size is None else in_batches(samples, size, drop_last)
        for number, group in enumerate(groups):
            with drawing_from(key._replace(position=number).batch_stream()):
                batch = self._finish(self.collate(group))
            yield batch

    def _keyed_samples(self, key: BatchKey) -> Iterator[Any]:
        with drawing_from(key.order_stream()):
            samples = iter(self.dataset)
        done, position = object(), 0
        while True:
            with loading_sample(key.stream(position), self.threaded):
                sample = next(samples, done)
            if sample is done:
                return
            yield sample
            position += 1

    def _finish(self, batch: Any) -> Any:
        if not (self.pin_memory and _torch.module and _torch.module.cuda.is_available()):
            return batch
        leaves = (
            leaf.pin_memory() if _torch.is_tensor(leaf) else leaf for leaf in leaves_of(batch)
        )
        return with_leaves(batch, leaves)
