"""One pass over a loader."""

import collections
import itertools
import os
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import Any, Self

from .batches.fetch import Begun, Loaded, NoBatch, Task
from .batches.sample_errors import SkippedSample, SkippedSampleWarning
from .batches.timings import Timings
from .delivery import delivered
from .order import Order, Progress
from .workers.pool import Workers

# A signal that another thread happens to receive does not wake a waiting one.
_SIGNAL_POLL_SECONDS = 0.05


class Batches:
    """What the user holds of an epoch. Dropping it ends the epoch, whatever else refers to that."""

    def __init__(
        self, epoch: "Epoch | Callable[[], Epoch]", length: Callable[[], int], device: int
    ) -> None:
        """Given a function, the epoch starts when its first batch is asked for."""
        self._epoch = epoch
        self._length = length
        self._device = device

    def __iter__(self) -> Self:
        return self

    def __len__(self) -> int:
        return self._length()

    def __next__(self) -> Any:
        try:
            if not isinstance(self._epoch, Epoch):
                self._epoch = self._epoch()
            return delivered(self._epoch.next_batch(), self._device)
        except BaseException:
            del self  # The traceback holds this frame, and may be kept for long.
            raise

    def close(self) -> None:
        """Stop loading. It returns at once."""
        if isinstance(self._epoch, Epoch):
            self._epoch.close()

    __del__ = _shutdown_workers = close  # The second is torch's name.


class Epoch:
    """Loads each batch when it is asked for."""

    def __init__(
        self, order: Order, load: Callable[[Task], Loaded] | None, *, keeps_count: bool
    ) -> None:
        """With `keeps_count`, a batch that is skipped whole is replaced, not left out."""
        self.timings = Timings()
        self.skipped: list[SkippedSample] = []
        self._order = order
        self._load = load
        self._keeps_count = keeps_count
        self._sound: Task | None = None
        """The samples that last loaded."""
        self._closed = self._interrupted = False
        self._is_whole = order.consumed.batches == 0
        self._left_at = time.perf_counter()

    def next_batch(self) -> Any:
        if self._interrupted:
            raise RuntimeError(
                "[DataLoader] Ctrl-C stopped this iterator; for the rest of its epoch, call "
                "loader.load_state_dict(loader.state_dict()) and then iter() again"
            )
        start = time.perf_counter()
        if self._load is not None and not self._closed:
            self.timings.waiting_for_consumer += start - self._left_at
        try:
            batch = self._next_unskipped()
        except StopIteration as error:
            raise RuntimeError("[DataLoader] loading a batch raised StopIteration") from error
        except KeyboardInterrupt:
            self._interrupted = True
            self.close()
            raise
        finally:
            self._left_at = time.perf_counter()
            self.timings.waiting_for_batches += self._left_at - start
        if batch is NoBatch.END_OF_STREAM:
            raise StopIteration
        return batch

    def _next_unskipped(self) -> Any:
        while not self._closed:
            drawn = self._next_loaded()
            if drawn is None or drawn[1].batch is NoBatch.END_OF_STREAM:
                self._finish()
                break
            task, loaded = drawn
            self.timings += loaded.timings
            self.skipped += loaded.skipped
            for skipped in loaded.skipped:
                warnings.warn(str(skipped), SkippedSampleWarning, stacklevel=4)
            if self._keeps_count:
                return self._kept_or_replaced(task, loaded)
            if loaded.batch is not NoBatch.ALL_SKIPPED:
                return loaded.batch
        return NoBatch.END_OF_STREAM

    def _kept_or_replaced(self, task: Task, loaded: Loaded) -> Any:
        """A rank with a batch fewer would leave the others waiting for it for ever."""
        others = self._other_tasks(task)
        while loaded.batch is NoBatch.ALL_SKIPPED:
            if (other := next(others, None)) is None:
                raise RuntimeError(
                    "[DataLoader] no sample loads that could keep this rank in step with the "
                    f"others; the first failed with {self.skipped[0].error}"
                )
            task = task._replace(indices=other.indices)
            loaded = self._load_now(task)
            self.timings += loaded.timings
        if loaded.skipped:
            bad = [each.sample for each in loaded.skipped]
            task = task._replace(indices=[index for index in task.indices if index not in bad])
        self._sound = task
        return loaded.batch

    def _other_tasks(self, failed: Task) -> Iterator[Task]:
        if (sound := self._sound) is not None:
            if self._order.gives_lists:
                sound = sound._replace(indices=list(sound.indices)[: len(failed.indices)])
            yield sound
        yield from itertools.chain(self._submitted(), self._order.tasks_nearby())

    def _submitted(self) -> list[Task]:
        return []

    def _load_now(self, task: Task) -> Loaded:
        assert self._load is not None
        return self._load(task)

    def _next_loaded(self) -> tuple[Task, Loaded] | None:
        if (drawn := self._order.next_task()) is None:
            return None
        task, progress = drawn
        loaded = self._load_now(task)
        self._order.advance(progress)
        return task, loaded

    def _finish(self) -> None:
        self._order.finished = True
        self.close()
        if self._is_whole and self.skipped and not self.timings.samples:
            raise RuntimeError(
                f"[DataLoader] all {len(self.skipped)} samples of the epoch failed; the first with "
                f"{self.skipped[0].error}"
            )

    def close(self) -> None:
        self._closed = True


class PrefetchingEpoch(Epoch):
    """Keeps workers ahead of the consumer. Closing it stops them, unless they persist."""

    def __init__(
        self,
        order: Order,
        workers: Workers,
        finish: Callable[[Begun], Loaded] | None,
        *,
        count: int,
        prefetch_factor: int,
        timeout: float,
        owner: object,
        keeps_count: bool,
    ) -> None:
        """`finish` runs the user's code that a thread has left to the consumer. Workers that
        persist have an `owner`, which stops them once it is dropped."""
        super().__init__(order, None, keeps_count=keeps_count)
        self._workers, self._count = workers, count
        self._finish_here = finish
        self._timeout = timeout
        self._persistent, self._owner = owner is not None, owner
        self._ended: set[int] = set()
        """The workers whose streams have run out."""
        self._pending: collections.deque[tuple[Task, Progress, Future[Loaded]]]
        self._pending = collections.deque()
        try:
            for _ in range(count * prefetch_factor):
                self._submit()
        except BaseException:
            self.close()
            raise

    def _submit(self) -> None:
        while len(self._ended) < self._count and (drawn := self._order.next_task()) is not None:
            if drawn[0].number % self._count not in self._ended:
                self._pending.append((*drawn, self._workers.submit(drawn[0])))
                return

    def _submitted(self) -> list[Task]:
        return [task for task, _, _ in self._pending]

    def _load_now(self, task: Task) -> Loaded:
        future = self._workers.submit(task)
        self._wait_for(future)
        try:
            return self._finished(future.result())
        finally:
            del future  # Or it would be in its own traceback.

    def _next_loaded(self) -> tuple[Task, Loaded] | None:
        if os.getpid() != self._workers.process:
            raise RuntimeError(
                "[DataLoader] its threads stayed in the parent process; call iter() again"
            )
        while self._pending and len(self._ended) < self._count:
            self._wait_for(self._pending[0][2])
            self._submit()
            task, progress = self._pending[0][:2]
            loaded = self._finished(self._pending.popleft()[2].result())
            if loaded.batch is not NoBatch.END_OF_STREAM:
                self._order.advance(progress)
                return task, loaded
            self._ended.add(task.number % self._count)
        return None

    def _finished(self, loaded: Loaded) -> Loaded:
        if self._finish_here is None or not isinstance(loaded.batch, Begun):
            return loaded
        finished = self._finish_here(loaded.batch)
        finished.timings += loaded.timings
        return finished

    def _wait_for(self, future: Future[Loaded]) -> None:
        start = time.monotonic()
        while not future.done():
            if self._workers.closed:
                raise RuntimeError("[DataLoader] its workers were stopped; call iter() again")
            if self._timeout and time.monotonic() - start >= self._timeout:
                raise RuntimeError(
                    f"[DataLoader] no batch came within the timeout of {self._timeout} s"
                )
            wait([future], _SIGNAL_POLL_SECONDS)

    def close(self) -> None:
        super().close()
        self._pending.clear()
        if self._interrupted or not self._persistent:
            self._workers.close(at_once=self._interrupted)
        self._owner = None
