"""Reading an iterable dataset: each worker reads it for itself, and they take turns."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..._frameworks.worker_info import get_worker_info
from . import datapipes as _datapipes
from .fetch import Fetcher, Loaded, NoBatch, Task, timed
from .generator_states import State, globals_kept, set_global_states
from .keys import BatchKey
from .sample_errors import name_sample


class Reading(NamedTuple):
    """What decides the samples of one epoch of a stream. A resumed epoch keeps all of it."""

    workers: int
    seed: int | None
    """Of the first worker's draws. None gives each sample its own stream, as in version 1."""
    worker_seed: int
    """What `get_worker_info()` tells the first worker."""
    shared_seed: int | None = None
    """For a DataPipe, which must shuffle alike on all ranks."""


@dataclass
class StreamFetcher(Fetcher):
    """A task that does not follow this worker's last one reads the stream again from its start."""

    batch_size: int = 1
    drop_last: bool = False
    globals_at_start: State | None = None
    """For a resumed stream that draws from the program's own generators."""
    _samples: Iterator[Any] | None = None
    _expected: tuple[int, int, int] | None = None

    def fetch(self, task: Task) -> Loaded:
        reading, key = task.indices, task.key
        number, worker = divmod(task.number, max(reading.workers, 1))
        with self.draws.batch(key):
            if self._expected != (key.seed, key.epoch, number):
                self._restart(reading, key._replace(position=0), worker, number)
            self._expected = key.seed, key.epoch, number + 1
            return self._next_batch(reading, key, number)

    def _restart(self, reading: Reading, key: BatchKey, worker: int, batches: int) -> None:
        self._expected = self._samples = None
        rewinds = self.globals_at_start is not None and batches > 0
        with globals_kept(self.draws.left_to_the_program()) if rewinds else nullcontext():
            if rewinds:
                set_global_states(self.globals_at_start or {}, self.draws.left_to_the_program())
            if reading.seed is None:
                self.draws.start(key, 0, key.order_stream())
            else:
                self.draws.start_stream(reading.seed, worker)
            if reading.shared_seed is not None:
                _datapipes.seed(self.dataset, reading.shared_seed)
            self._samples = iter(self.dataset)
            for number in range(batches):
                # Collating may draw too, so it is not left out.
                self._next_batch(reading, key.advanced(number * self.batch_size), number)

    def _next_batch(self, reading: Reading, key: BatchKey, number: int) -> Loaded:
        loaded, samples = Loaded(NoBatch.END_OF_STREAM), list[Any]()
        with timed(loaded.timings):
            while self._samples is not None and len(samples) < self.batch_size:
                self._check_stop()
                if reading.seed is None:
                    self.draws.start(key, len(samples))
                try:
                    samples.append(next(self._samples))
                except StopIteration:
                    self._samples = None
                except Exception as error:
                    name_sample(error, None, number * self.batch_size + len(samples))
                    if reading.workers > 1:
                        error.add_note(f"of the stream of worker {get_worker_info().id}")
                    raise
        if len(samples) == self.batch_size or (samples and not self.drop_last):
            if reading.seed is None:
                self.draws.start(key.for_whole_batch(), 0)
            self._collate(samples, loaded)
        return loaded
