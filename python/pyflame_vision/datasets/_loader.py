"""The DataLoader."""

import copy
import itertools
import operator
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from typing import Any, Generic, Literal

from .. import _core
from .._devices import CPU, DeviceLike, checked_device
from .._errors import ValidationError
from .._limits import check_limit
from .._random import checked_source
from .._worker_info import WorkerInfo
from ._collate import default_collate, default_convert
from ._dataset import T_co, is_stream
from ._epoch import Batches, Epoch, PrefetchingEpoch
from ._fetch import Fetcher, Loaded, StreamFetcher, Task
from ._generator_states import StandIn, State, globals_kept
from ._keys import BatchKey
from ._order import Order, Samplers
from ._routing import datasets_within
from ._sample_errors import SkippedSample
from ._samplers import (
    BatchSampler,
    RandomSampler,
    SequentialSampler,
    batch_count,
    check_positive,
)
from ._timings import Timings
from ._workers import ThreadWorker, Workers, pinning

_STATE_VERSION = 1
# The samplers are built from these, so a new value would go unnoticed. torch refuses them too.
_FIXED = ("dataset", "batch_size", "sampler", "batch_sampler", "drop_last")


class DataLoader(Generic[T_co]):
    """Batches of a dataset, with the arguments of `torch.utils.data.DataLoader`.

    Workers are threads, since our transforms release the GIL. Each sample draws from its own
    stream, keyed on the seed, the epoch and its position, so the number of workers changes nothing.
    Unless `seed` fixes it, the seed is drawn for each epoch from `generator` or the global one.
    An iterable dataset is read by one worker, however many are asked for.

    `worker_type="process"` suits a dataset that is heavy in Python; it also seeds NumPy, torch and
    `random` for each sample. It is the default where `multiprocessing_context` is given, or where
    the dataset has a `worker_type` attribute that says so.

    `on_error="skip"` leaves a failing sample out of its batch, warns, and lists it in `skipped`.
    `timings` says where the latest epoch's time went.

    `device="cuda"` gives every tensor of a batch on that GPU. Where the native job loads the
    images, only their 8-bit crops are uploaded, and the transform is finished there.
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
        worker_type: Literal["thread", "process"] | None = None,
        on_error: Literal["raise", "skip"] = "raise",
        device: DeviceLike = "cpu",
    ) -> None:
        usual = "thread" if multiprocessing_context is None else "process"
        self.worker_type = worker_type or _worker_type_of(dataset) or usual
        _check_choice("worker_type", self.worker_type, "thread", "process")
        _check_choice("on_error", on_error, "raise", "skip")
        _check_workers(num_workers, prefetch_factor, timeout)
        checked_source(generator)
        shuffle, drop_last = bool(shuffle), bool(drop_last)
        if is_stream(dataset):
            _refuse_with(
                "an iterable dataset", shuffle=shuffle, sampler=sampler, batch_sampler=batch_sampler
            )
            if on_error == "skip":
                raise ValidationError(
                    "[DataLoader] on_error='skip' needs a dataset with indices: an iterable one "
                    "cannot go on after it has raised"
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
        self.on_error = on_error
        self._device = checked_device("DataLoader", device)
        self.skipped: list[SkippedSample] = []
        self.timings = Timings()
        self._epoch = 0
        self._order: Order | None = None
        self._to_resume: State | None = None
        self._stand_in = StandIn(None)
        self._persistent: Workers | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and hasattr(self, "_persistent"):
            raise ValidationError(
                f"[DataLoader] {name} cannot be set once the loader is built; build another"
            )
        super().__setattr__(name, value)

    def _batches(self) -> bool:
        return self.batch_size is not None or self.batch_sampler is not None

    def _samplers(self) -> Samplers:
        return Samplers(self.batch_sampler if self._batches() else self.sampler, self.generator)

    def __len__(self) -> int:
        if not is_stream(self.dataset):
            return len(self.batch_sampler if self._batches() else self.sampler)
        return batch_count(len(self.dataset), self.batch_size or 1, self.drop_last)

    def __iter__(self) -> Iterator[Any]:
        order = self._next_order()
        epoch: Epoch
        if self.num_workers == 0:
            epoch = Epoch(order, self._loading_here())
        else:
            count = 1 if is_stream(self.dataset) else self.num_workers
            workers = self._workers(count, order.key)
            epoch = PrefetchingEpoch(
                order,
                workers,
                ahead=count * (self.prefetch_factor or 2),
                timeout=self.timeout,
                persistent=workers is self._persistent,
            )
        self.skipped, self.timings = epoch.skipped, epoch.timings
        return Batches(epoch, self.__len__, self._device)

    def _next_order(self) -> Order:
        samplers, source, saved = self._samplers(), self._stand_in.source(), self._to_resume
        if saved is not None:
            seed, epoch = saved["seed"], saved["epoch"]
        elif self.seed is None:
            seed, epoch = _core.draw_seed(source if self.generator is None else self.generator), 0
        else:
            seed, epoch = self.seed % 2**64, self._epoch
        key = BatchKey(seed, epoch, *samplers.rank())
        # With a fixed seed the shuffle follows from it too; else it draws as torch's does.
        source = source if self.seed is None else key.order_stream()
        if is_stream(self.dataset):
            order = Order(itertools.repeat(None), self.batch_size or 1, samplers, key, source)
        elif self._batches():
            order = Order(self.batch_sampler, None, samplers, key, source)
        else:
            order = Order(self.sampler, 1, samplers, key, source)
        if saved is None:
            self._epoch += 1
        else:
            order.resume(saved)
        self._order, self._to_resume = order, None
        return order

    def _fetcher(self) -> Fetcher:
        in_process = self.worker_type == "process"
        among_threads = self.num_workers > 0 and not in_process
        shared = (self.dataset, self.collate_fn, self._batches(), self.on_error == "skip")
        stop = _core.StopFlag() if among_threads else None
        if not is_stream(self.dataset):
            device = CPU if in_process else self._device
            return Fetcher(*shared, among_threads, in_process, stop, device)
        size = self.batch_size or 1
        return StreamFetcher(*shared, among_threads, in_process, stop, CPU, size, self.drop_last)

    def _loading_here(self) -> Callable[[Task], Loaded]:
        fetcher, pinned = self._fetcher(), pinning(self.pin_memory)

        def load(task: Task) -> Loaded:
            with globals_kept() if fetcher.seeds_globals else nullcontext():
                loaded = fetcher.fetch(task)
            return pinned(loaded)

        return load

    def _workers(self, count: int, key: BatchKey) -> Workers:
        kept = self._persistent
        if kept is not None and kept.is_sound():
            return kept
        fetcher, initialise = self._fetcher(), self.worker_init_fn
        first_seed = _core.draw_seed(key.order_stream()) // 2 + key.position * count
        infos = [WorkerInfo(n, count, first_seed + n, self.dataset) for n in range(count)]
        if self.worker_type == "thread":
            # A `worker_init_fn` seeds its own process. Here that would rewind the whole program.
            with globals_kept() if initialise else nullcontext():
                return Workers(
                    [ThreadWorker(fetcher, i, initialise) for i in infos], self.pin_memory
                )

        from ._processes import start_processes

        started = start_processes(self.multiprocessing_context, fetcher, infos, initialise)
        workers = Workers(started, self.pin_memory)
        if self.persistent_workers:
            if kept is not None:
                kept.close()
            self._persistent = workers
            weakref.finalize(self, workers.close)
        return workers

    def _layout(self) -> dict[str, Any]:
        """What must be the same for a state to mean the same."""
        sized = hasattr(self.dataset, "__len__") and not is_stream(self.dataset)
        return {
            "samples": len(self.dataset) if sized else None,
            "batch_size": None if self.batch_size is None else int(self.batch_size),
            "drop_last": self.drop_last,
            "ranks": self._samplers().rank()[1],
        }

    def state_dict(self) -> dict[str, Any]:
        """Where the latest iterator stands, as plain data. Batches that were prefetched but not yet
        handed over do not count."""
        order = self._order
        unfinished = self._to_resume or (order.state() if order and not order.finished else None)
        return {
            "version": _STATE_VERSION,
            "layout": self._layout(),
            "seed": self.seed,
            "epochs_begun": self._epoch,
            "unfinished": copy.deepcopy(unfinished),
            "samplers": self._samplers().state(),
            "source": self._stand_in.state() if self.seed is None else None,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Make the next iterator go on from a `state_dict`, with any number of workers."""
        version = state.get("version") if isinstance(state, dict) else None
        if version != _STATE_VERSION:
            raise ValidationError(
                f"[DataLoader] the state has version {version!r}; "
                f"this release reads version {_STATE_VERSION}"
            )
        if missing := self.state_dict().keys() - state.keys():
            raise ValidationError(f"[DataLoader] the state lacks {', '.join(sorted(missing))}")
        for name, here in self._layout().items():
            if state["layout"][name] != here:
                raise ValidationError(
                    f"[DataLoader] the state was saved with {name} = {state['layout'][name]}, "
                    f"but this loader has {here}"
                )
        stand_in = StandIn(state["source"])
        self._samplers().set_state(state["samplers"])
        self.seed, self._epoch, self._stand_in = state["seed"], state["epochs_begun"], stand_in
        self._order, self._to_resume = None, copy.deepcopy(state["unfinished"])

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_order": None, "_persistent": None}


def _worker_type_of(dataset: Any) -> str | None:
    wishes = (getattr(each, "worker_type", None) for each in datasets_within(dataset))
    return next(filter(None, wishes), None)


def _check_choice(name: str, value: Any, *choices: str) -> None:
    if value not in choices:
        raise ValidationError(
            f"[DataLoader] {name} is {value!r}; it must be {' or '.join(map(repr, choices))}"
        )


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
