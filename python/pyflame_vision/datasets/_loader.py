"""The DataLoader."""

import collections
import functools
import operator
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from typing import Any, Generic, Self

from .. import _core
from .._errors import ValidationError
from .._limits import check_limit
from .._random import checked_source, drawing_from
from ._collate import default_collate, default_convert
from ._dataset import T_co, is_stream
from ._fetch import Fetcher, Task
from ._native_batch import BatchKey
from ._samplers import (
    BatchSampler,
    RandomSampler,
    SequentialSampler,
    batch_count,
    check_positive,
)
from ._workers import Workers

_DONE = object()


class DataLoader(Generic[T_co]):
    """Batches of a dataset, with the arguments of `torch.utils.data.DataLoader`.

    Workers are threads, since our transforms release the GIL. Each sample draws from its own
    stream, keyed on the seed, the epoch and its position, so the number of workers changes nothing.
    Unless `seed` fixes it, the seed is drawn for each epoch from `generator` or the global one.
    An iterable dataset is read by one thread, however many are asked for.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[list[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: Any = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
        seed: int | None = None,
    ) -> None:
        _check_workers(num_workers, prefetch_factor, timeout)
        checked_source(generator)
        shuffle, drop_last = bool(shuffle), bool(drop_last)
        if is_stream(dataset):
            _refuse_with(
                "an iterable dataset", shuffle=shuffle, sampler=sampler, batch_sampler=batch_sampler
            )
            if batch_size is not None:
                BatchSampler((), batch_size, drop_last)
        elif batch_sampler is not None:
            _refuse_with(
                "batch_sampler",
                batch_size=batch_size != 1,
                shuffle=shuffle,
                sampler=sampler,
                drop_last=drop_last,
            )
            batch_size = None
        else:
            if sampler is not None:
                _refuse_with("sampler", shuffle=shuffle)
            elif shuffle:
                sampler = RandomSampler(dataset, generator=generator)
            else:
                sampler = SequentialSampler(dataset)
            if batch_size is not None:
                batch_sampler = BatchSampler(sampler, batch_size, drop_last)

        self.dataset = dataset
        self.batch_size = batch_size
        self.sampler: Any = sampler
        self.batch_sampler: Any = batch_sampler
        self.num_workers = num_workers
        self.collate_fn = collate_fn or (default_collate if self._batches() else default_convert)
        self.pin_memory = pin_memory
        self.drop_last = drop_last
        self.timeout = timeout
        self.worker_init_fn = worker_init_fn
        self.multiprocessing_context = multiprocessing_context
        self.generator = generator
        self.prefetch_factor = prefetch_factor or (2 if num_workers else None)
        self.persistent_workers = persistent_workers
        self.pin_memory_device = pin_memory_device
        self.in_order = in_order
        self.seed = None if seed is None else operator.index(seed)
        self._epoch = 0

    def _batches(self) -> bool:
        return self.batch_size is not None or self.batch_sampler is not None

    def __len__(self) -> int:
        if not is_stream(self.dataset):
            return len(self.batch_sampler if self._batches() else self.sampler)
        return batch_count(len(self.dataset), self.batch_size or 1, self.drop_last)

    def __iter__(self) -> Iterator[Any]:
        if self.seed is None:
            key = BatchKey(_core.draw_seed(checked_source(self.generator)), 0, 0)
        else:
            key = BatchKey(self.seed % 2**64, self._epoch, 0)
        self._epoch += 1

        fetcher = Fetcher(
            self.dataset, self.collate_fn, self._batches(), self.pin_memory, self.num_workers > 0
        )
        jobs: Iterator[Callable[[], Any]]
        if is_stream(self.dataset):
            batches = fetcher.stream(key, self.batch_size, self.drop_last)
            jobs = iter(lambda: functools.partial(next, batches, _DONE), None)
            count = min(self.num_workers, 1)
        else:
            jobs = (functools.partial(fetcher.fetch, task) for task in self._tasks(key))
            count = self.num_workers
        workers = Workers(count, key.seed, self.dataset, self.worker_init_fn) if count else None
        return _Epoch(self, jobs, workers, ahead=count * (self.prefetch_factor or 2))

    def _tasks(self, key: BatchKey) -> Iterator[Task]:
        # With a fixed seed the shuffle follows from it too; else it draws as torch's does.
        source = checked_source(None) if self.seed is None else key.order_stream()
        with drawing_from(source):
            order = iter(self.batch_sampler if self._batches() else self.sampler)
        while True:
            with drawing_from(source):
                indices: Any = next(order, _DONE)
            if indices is _DONE:
                return
            yield Task(indices, key)
            key = key._replace(position=key.position + (len(indices) if self._batches() else 1))


class _Epoch:
    """One pass over a loader. Dropping it stops its workers."""

    def __init__(
        self,
        loader: DataLoader[Any],
        jobs: Iterator[Callable[[], Any]],
        workers: Workers | None,
        ahead: int,
    ) -> None:
        self._loader = loader
        self._process = os.getpid()
        self._jobs = jobs
        self._workers = workers
        self._pending: collections.deque[Future[Any]] = collections.deque()
        for _ in range(ahead):
            self._submit()

    def _submit(self) -> None:
        if self._workers is not None and (job := next(self._jobs, None)) is not None:
            self._pending.append(self._workers.submit(job))

    def _next_batch(self) -> Any:
        if self._workers is None:
            job = next(self._jobs, None)
            return _DONE if job is None else job()
        if os.getpid() != self._process:
            raise RuntimeError(
                "[DataLoader] its threads stayed in the parent process; call iter() again"
            )
        if not self._pending:
            return _DONE
        timeout = self._loader.timeout or None
        if not wait([self._pending[0]], timeout).done:
            raise RuntimeError(f"[DataLoader] no batch came within the timeout of {timeout} s")
        self._submit()
        return self._pending.popleft().result()

    def __iter__(self) -> Self:
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        try:
            batch = self._next_batch()
        except StopIteration as error:
            raise RuntimeError("[DataLoader] loading a batch raised StopIteration") from error
        except KeyboardInterrupt:
            self.close()
            raise
        if batch is _DONE:
            self.close()
            raise StopIteration
        return batch

    def close(self) -> None:
        """Stop loading. It returns at once."""
        if self._workers is not None:
            self._workers.close()
        self._workers, self._jobs = None, iter(())
        self._pending.clear()

    __del__ = close


def _check_workers(num_workers: int, prefetch_factor: int | None, timeout: float) -> None:
    if num_workers != 0:
        check_positive("DataLoader", "num_workers, if not 0,", num_workers)
        check_limit("max_num_workers", "DataLoader", "num_workers", int(num_workers))
    if prefetch_factor is not None:
        check_positive("DataLoader", "prefetch_factor", prefetch_factor)
        check_limit("max_prefetch_factor", "DataLoader", "prefetch_factor", int(prefetch_factor))
    if not timeout >= 0:
        raise ValidationError(f"[DataLoader] timeout cannot be negative, got {timeout}")


def _refuse_with(given: str, **others: Any) -> None:
    for name, value in others.items():
        if value is not None and value is not False:
            raise ValidationError(f"[DataLoader] {name} cannot be combined with {given}")
