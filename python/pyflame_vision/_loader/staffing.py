"""Who loads an epoch of a loader: the consumer itself, threads or processes."""

import copy
import functools
import multiprocessing
import weakref
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Literal

from .. import _core
from .._arrays.devices import CPU, checked_device
from .._frameworks import worker_info as _worker_info
from .._frameworks.distributed import rank_in_group
from .._frameworks.worker_info import WorkerInfo
from . import lightning as _lightning
from . import our_code as _our_code
from .batches import datapipes as _datapipes
from .batches.draws import Draws, Place, Seeding, on_main_thread
from .batches.fetch import Begun, Fetcher, Loaded, Task, is_our_collate
from .batches.generator_states import State, globals_kept
from .batches.keys import BatchKey
from .batches.routing import datasets_within
from .batches.streams import Reading, StreamFetcher
from .epoch import Epoch, PrefetchingEpoch
from .order import Order, Samplers
from .protocol import Loader, is_stream
from .workers.pool import ThreadWorker, Workers, pinning

WORKER_TYPES = ("thread", "process")


class Persistent:
    """Workers that live as long as their loader, or an epoch, holds this."""

    def __init__(self, workers: Workers, number: int, first_seed: int) -> None:
        self.workers, self.number, self.first_seed = workers, number, first_seed
        self._shutdown_workers = weakref.finalize(self, workers.close)  # torch's name.


class Staffing:
    """For one epoch."""

    def __init__(self, loader: Loader) -> None:
        self._loader, self._seed = loader, loader._run_of_epochs.seed
        rank = Samplers(loader).rank()[0]
        self._asked = _type_asked_for(loader)
        self._is_stream = is_stream(loader.dataset)
        self._is_native = (
            loader._auto_collation and not self._is_stream and _our_code.is_native(loader.dataset)
        )
        self._has_own_generator = self._is_native and _our_code.has_own_generator(loader.dataset)
        # Lightning's only gives each rank and worker its own draws. Our streams do that too.
        self._only_seeds = (
            not self._is_stream and _lightning.rank_that_it_seeds(loader.worker_init_fn) == rank
        )
        self._initialises = loader.worker_init_fn is not None and not self._only_seeds
        self._seeds_each_sample = self._seed is not None or self._asked == "process"
        self.worker_type: Literal["thread", "process"] = self._asked or (
            "thread" if self._suits_threads() else "process"
        )
        self.count: int = loader.num_workers
        if self.worker_type == "process" and multiprocessing.current_process().daemon:
            # It may not have children. One worker shares its dataset with no other.
            self.worker_type = self._asked = "thread"
            self.count = min(self.count, 1) if self._initialises else 0

    def _suits_threads(self) -> bool:
        if not self._is_native or self._has_own_generator or self._initialises:
            return False
        leaves_work = _our_code.has_target_transform(self._loader.dataset) or not is_our_collate(
            self._loader.collate_fn
        )
        # Another thread cannot borrow the generators for that work while the main one trains.
        return not leaves_work or on_main_thread()

    def _first_seed(self, key: BatchKey) -> int:
        if self._seed is None:
            return key.seed  # As under torch.
        return _core.draw_seed(key.order_stream()) // 2 + key.position * self.count

    def _kept(self) -> Persistent | None:
        kept = self._loader._iterator
        fits = isinstance(kept, Persistent) and kept.number == self.count
        return kept if fits and kept.workers.is_sound() else None

    def reading(self, key: BatchKey) -> Reading:
        seed, kept = self._first_seed(key), self._kept()
        is_pipe = _datapipes.is_pipe(self._loader.dataset)
        shared_seed = _datapipes.seed_of_first_rank(seed) if is_pipe else None
        return Reading(self.count, seed, kept.first_seed if kept else seed, shared_seed)

    def start(self, order: Order, reading: Reading | None) -> Epoch:
        loader = self._loader
        shares_epoch = max(order.key.step, rank_in_group()[1]) > 1 and Samplers(loader).pads()
        keeps_count = loader.on_error == "skip" and shares_epoch
        first_seed = self._first_seed(order.key)
        if reading is not None:
            self.count, first_seed = reading.workers, reading.worker_seed
        if self.count == 0:
            return Epoch(order, self._loading_here(order.globals_at_start), keeps_count=keeps_count)

        finish, kept = None, self._kept()
        if self.worker_type == "thread":
            workers, finish = self._threads(first_seed)
        elif kept is not None and (reading is None or kept.first_seed == first_seed):
            workers = kept.workers
        else:
            workers = self._processes(first_seed)
        return PrefetchingEpoch(
            order,
            workers,
            finish,
            count=self.count,
            prefetch_factor=loader.prefetch_factor or 2,
            timeout=loader.timeout,
            owner=loader._iterator
            if getattr(loader._iterator, "workers", None) is workers
            else None,
            keeps_count=keeps_count,
        )

    def _fetcher(self, dataset: Any, place: Place, usual: Seeding) -> Fetcher:
        loader = self._loader
        seeding = Seeding.EACH_SAMPLE if self._seeds_each_sample else usual
        shared = dataset, loader.collate_fn, Draws(place, seeding), loader._auto_collation
        stop = _core.StopFlag() if place is Place.AMONG_THREADS else None
        if self._is_stream:
            size, drop_last = loader.batch_size or 1, loader.drop_last
            return StreamFetcher(*shared, stop=stop, batch_size=size, drop_last=drop_last)
        named = loader._run_of_epochs.device
        device = CPU if place is Place.OWN_PROCESS else checked_device("DataLoader", named)
        return Fetcher(*shared, loader.on_error == "skip", stop, device, self._has_own_generator)

    def _loading_here(self, globals_at_start: State | None) -> Callable[[Task], Loaded]:
        dataset, pinned = self._loader.dataset, pinning(self._loader.pin_memory)
        fetcher = self._fetcher(dataset, Place.CONSUMER, Seeding.NEVER)
        if isinstance(fetcher, StreamFetcher):
            fetcher.globals_at_start = globals_at_start
        if _datapipes.is_pipe(dataset):
            _datapipes.shard(dataset, *rank_in_group())
        return lambda task: pinned(fetcher.fetch(task))

    def _worker_init_fn(self) -> Callable[[int], None] | None:
        function = self._loader.worker_init_fn
        if _datapipes.is_pipe(self._loader.dataset):
            return functools.partial(_datapipes.shard_then, function, *rank_in_group())
        return function

    def _processes(self, first_seed: int) -> Workers:
        from .workers.processes import Start, start_processes

        loader, count = self._loader, self.count
        infos = [WorkerInfo(n, count, first_seed + n, loader.dataset) for n in range(count)]
        starts = [Start(info, self._worker_init_fn(), self._initialises) for info in infos]
        fetcher = self._fetcher(loader.dataset, Place.OWN_PROCESS, Seeding.EACH_BATCH)
        started = start_processes(loader.multiprocessing_context, fetcher, starts)
        workers = Workers(started, loader.pin_memory, take_turns=True)
        if loader.persistent_workers:
            loader._iterator = Persistent(workers, count, first_seed)
        return workers

    def _threads(self, first_seed: int) -> tuple[Workers, Callable[[Begun], Loaded]]:
        """The threads, and the consumer's part of a batch."""
        loader, run_all = self._loader, self._asked == "thread"
        dataset = loader.dataset if run_all else _our_code.snapshot(loader.dataset)
        initialise = self._worker_init_fn() if run_all else None
        workers = []
        for number in range(self.count):
            own = copy.copy(dataset) if self._is_stream and self.count > 1 else dataset
            info = WorkerInfo(number, self.count, first_seed + number, own, worker_method="thread")
            fetcher = self._fetcher(own, Place.AMONG_THREADS, Seeding.NEVER)
            workers.append(ThreadWorker(fetcher, info, initialise, run_all))

        here = self._fetcher(dataset, Place.CONSUMER, Seeding.EACH_BATCH)
        pinned = pinning(loader.pin_memory)

        def finish(begun: Begun) -> Loaded:
            info = workers[begun.task.number % len(workers)].info
            with _worker_info.acting_as(info):
                return pinned(here.finish(begun))

        # A `worker_init_fn` seeds its own process. Here that would rewind the whole program.
        with globals_kept() if initialise else nullcontext():
            return Workers(workers, loader.pin_memory, take_turns=self._is_stream), finish


def _type_asked_for(loader: Loader) -> Literal["thread", "process"] | None:
    wishes = [vars(loader)["worker_type"]]
    wishes += (getattr(each, "worker_type", None) for each in datasets_within(loader.dataset))
    wishes.append(loader.multiprocessing_context and "process")
    # A wrapper may answer to any name.
    named: list[Any] = [wish for wish in wishes if isinstance(wish, str) and wish in WORKER_TYPES]
    return named[0] if named else None
