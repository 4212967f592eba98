"""The threads that load batches ahead of the consumer."""

import atexit
import queue
import random
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .. import _core, _torch


@dataclass(frozen=True)
class WorkerInfo:
    id: int
    num_workers: int
    seed: int
    dataset: Any


_Job: TypeAlias = tuple[Future[Any], Callable[[], Any]]
_current = threading.local()
_running: "weakref.WeakKeyDictionary[threading.Thread, Workers]" = weakref.WeakKeyDictionary()


def get_worker_info() -> Any:
    """In a loader's worker, its `id`, `num_workers`, `seed` and `dataset`; elsewhere None."""
    info = getattr(_current, "info", None)
    if info is None and _torch.module is not None:
        return _torch.module.utils.data.get_worker_info()
    return info


class Workers:
    """Daemon threads, so that a stalled sample can hold up neither `close` nor the exit."""

    def __init__(
        self, count: int, seed: int, dataset: Any, initialise: Callable[[int], None] | None
    ) -> None:
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._count = count
        self._closed = False
        try:
            with _generators_kept(initialise is not None):
                for number in range(count):
                    self._start(WorkerInfo(number, count, seed + number, dataset), initialise)
        except BaseException:
            self.close()
            raise

    def _start(self, info: WorkerInfo, initialise: Callable[[int], None] | None) -> None:
        ready: Future[Any] = Future()
        first_job = (ready, lambda: initialise(info.id)) if initialise else None
        thread = threading.Thread(
            target=self._serve, args=(info, first_job), name=f"loader-{info.id}", daemon=True
        )
        _running[thread] = self
        thread.start()
        if first_job:
            ready.result()

    def submit(self, job: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self._jobs.put((future, job))
        return future

    def close(self) -> None:
        """Drop the waiting jobs. Each thread ends after the job that it is in."""
        self._closed = True
        for _ in range(self._count):
            self._jobs.put(None)

    def _serve(self, info: WorkerInfo, first_job: _Job | None) -> None:
        _current.info = info
        _core.set_thread_serial(True)
        if first_job:
            _settle(*first_job)
        while (entry := self._jobs.get()) is not None and not self._closed:
            _settle(*entry)
            del entry  # Or the batch would stay alive while this thread waits.


def _settle(future: Future[Any], job: Callable[[], Any]) -> None:
    try:
        future.set_result(job())
    except BaseException as error:
        future.set_exception(error)


@contextmanager
def _generators_kept(needed: bool) -> Iterator[None]:
    """A `worker_init_fn` seeds its own process. Among threads that would rewind the whole program
    at each epoch, so the global generators are put back afterwards."""
    saved: list[tuple[Callable[[Any], Any], Any]] = []
    if needed:
        saved += [
            (random.setstate, random.getstate()),
            (np.random.set_state, np.random.get_state()),
        ]
        if _torch.module is not None:
            saved.append((_torch.module.set_rng_state, _torch.module.get_rng_state()))
    try:
        yield
    finally:
        for restore, state in saved:
            restore(state)


@atexit.register
def _stop_all() -> None:
    # A daemon thread that is inside another library's native code at the exit can abort it.
    deadline = time.monotonic() + 2
    running = list(_running.items())
    for _, workers in running:
        workers.close()
    for thread, _ in running:
        thread.join(max(deadline - time.monotonic(), 0))
