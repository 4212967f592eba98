"""The threads that load batches ahead of the consumer."""

import atexit
import queue
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from .. import _core, _torch


@dataclass(frozen=True)
class WorkerInfo:
    id: int
    num_workers: int
    seed: int
    dataset: Any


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
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]
        self._jobs = queue.SimpleQueue()
        self._count = count
        self._closed = False
        for number in range(count):
            info = WorkerInfo(number, count, seed + number, dataset)
            thread = threading.Thread(
                target=self._serve, args=(info, initialise), name=f"loader-{number}", daemon=True
            )
            _running[thread] = self
            thread.start()

    def submit(self, job: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self._jobs.put((future, job))
        return future

    def close(self) -> None:
        """Drop the waiting jobs. Each thread ends after the job that it is in."""
        self._closed = True
        for _ in range(self._count):
            self._jobs.put(None)

    def _serve(self, info: WorkerInfo, initialise: Callable[[int], None] | None) -> None:
        _current.info = info
        _core.set_thread_serial(True)
        while (entry := self._jobs.get()) is not None and not self._closed:
            future, job = entry
            try:
                if initialise is not None:
                    initialise(info.id)
                    initialise = None
                future.set_result(job())
            except BaseException as error:
                future.set_exception(error)
            del entry, future, job  # Or the batch would stay alive while this thread waits.


@atexit.register
def _stop_all() -> None:
    # Python kills a daemon thread that returns from native code after the exit has begun.
    deadline = time.monotonic() + 2
    running = list(_running.items())
    for _, workers in running:
        workers.close()
    for thread, _ in running:
        thread.join(max(deadline - time.monotonic(), 0))
