"""One pass over a loader."""

import collections
import os
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, Self

from ._delivery import delivered
from ._fetch import Loaded, NoBatch, Task
from ._order import Order, Progress
from ._sample_errors import SkippedSample, SkippedSampleWarning
from ._timings import Timings
from ._workers import Workers

# A signal that another thread happens to receive does not wake a waiting one.
_SIGNAL_POLL_SECONDS = 0.05


class Batches:
    """What the user holds of an epoch. Dropping it ends the epoch, whatever else refers to that."""

    def __init__(self, epoch: "Epoch", length: Callable[[], int], device: int) -> None:
        self._epoch = epoch
        self._length = length
        self._device = device

    def __iter__(self) -> Self:
        return self

    def __len__(self) -> int:
        return self._length()

    def __next__(self) -> Any:
        try:
            return delivered(self._epoch.next_batch(), self._device)
        except BaseException:
            del self  # The traceback holds this frame, and may be kept for long.
            raise

    def close(self) -> None:
        """Stop loading. It returns at once."""
        self._epoch.close()

    __del__ = close


class Epoch:
    """Loads each batch when it is asked for."""

    def __init__(self, order: Order, load: Callable[[Task], Loaded] | None) -> None:
        self.timings = Timings()
        self.skipped: list[SkippedSample] = []
        self._order = order
        self._load = load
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
            loaded = self._next_loaded()
            if loaded is None or loaded.batch is NoBatch.END_OF_STREAM:
                self._finish()
                break
            self.timings += loaded.timings
            self.skipped += loaded.skipped
            for skipped in loaded.skipped:
                warnings.warn(str(skipped), SkippedSampleWarning, stacklevel=4)
            if loaded.batch is not NoBatch.ALL_SKIPPED:
                return loaded.batch
        return NoBatch.END_OF_STREAM

    def _next_loaded(self) -> Loaded | None:
        drawn = self._order.next_task()
        if drawn is None or self._load is None:
            return None
        task, progress = drawn
        loaded = self._load(task)
        self._order.consumed = progress
        return loaded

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
        *,
        ahead: int,
        timeout: float,
        persistent: bool,
    ) -> None:
        super().__init__(order, None)
        self._workers = workers
        self._timeout = timeout
        self._persistent = persistent
        self._pending: collections.deque[tuple[Future[Loaded], Progress]] = collections.deque()
        try:
            for _ in range(ahead):
                self._submit()
        except BaseException:
            self.close()
            raise

    def _submit(self) -> None:
        if (drawn := self._order.next_task()) is not None:
            self._pending.append((self._workers.submit(drawn[0]), drawn[1]))

    def _next_loaded(self) -> Loaded | None:
        if os.getpid() != self._workers.process:
            raise RuntimeError(
                "[DataLoader] its threads stayed in the parent process; call iter() again"
            )
        if not self._pending:
            return None
        self._wait_for_first()
        self._submit()
        progress = self._pending[0][1]
        loaded = self._pending.popleft()[
            0
        ].result()  # A named future would be in its own traceback.
        self._order.consumed = progress
        return loaded

    def _wait_for_first(self) -> None:
        future, start = self._pending[0][0], time.monotonic()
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
        if os.getpid() == self._workers.process:
            for future, _ in self._pending:
                future.cancel()
        self._pending.clear()
        if self._interrupted or not self._persistent:
            self._workers.close()
