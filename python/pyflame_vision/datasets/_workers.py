"""The threads that load batches ahead of the consumer, themselves or through a process each."""

import atexit
import os
import queue
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Protocol

from .. import _core, _torch, _worker_info
from .._tree import leaves_of, with_leaves
from .._worker_info import WorkerInfo
from ._fetch import Fetcher, Loaded, Task


class Worker(Protocol):
    def start(self) -> None:
        """On its thread, before any task."""

    def fetch(self, task: Task) -> Loaded: ...

    def is_alive(self) -> bool: ...

    def interrupt(self) -> None:
        """From any thread. It must not wait."""

    def finish(self) -> None:
        """On its thread, after the last task."""


@dataclass
class ThreadWorker:
    fetcher: Fetcher
    info: WorkerInfo
    initialise: Callable[[int], None] | None

    def start(self) -> None:
        _worker_info.enter_thread(self.info)
        _core.set_thread_serial(True)
        if self.initialise is not None:
            self.initialise(self.info.id)

    def fetch(self, task: Task) -> Loaded:
        return self.fetcher.fetch(task)

    def is_alive(self) -> bool:
        return True

    def interrupt(self) -> None:
        if self.fetcher.stop is not None:
            self.fetcher.stop.set()

    def finish(self) -> None:
        pass


_running: "weakref.WeakKeyDictionary[threading.Thread, Workers]" = weakref.WeakKeyDictionary()


class Workers:
    """Daemon threads, so that a stalled sample can hold up neither `close` nor the exit."""

    def __init__(self, workers: Sequence[Worker], pin_memory: bool) -> None:
        self.closed = False
        self.process = os.getpid()
        self._workers = workers
        self._pinned = pinning(pin_memory)
        self._jobs: queue.SimpleQueue[tuple[Future[Loaded], Task] | None] = queue.SimpleQueue()
        try:
            for number, worker in enumerate(workers):
                ready: Future[None] = Future()
                thread = threading.Thread(
                    target=self._serve, args=(worker, ready), name=f"loader-{number}", daemon=True
                )
                _running[thread] = self
                thread.start()
                ready.result()
        except BaseException:
            self.close()
            raise

    def is_sound(self) -> bool:
        ours = self.process == os.getpid()
        return ours and not self.closed and all(worker.is_alive() for worker in self._workers)

    def submit(self, task: Task) -> Future[Loaded]:
        future: Future[Loaded] = Future()
        self._jobs.put((future, task))
        return future

    def close(self) -> None:
        """Drop the waiting tasks, and interrupt those under way. It returns at once."""
        if self.closed or os.getpid() != self.process:
            return
        self.closed = True
        for worker in self._workers:
            worker.interrupt()
            self._jobs.put(None)

    def _serve(self, worker: Worker, ready: Future[None]) -> None:
        _settle(ready, worker.start)
        while True:
            idle_since = time.perf_counter()
            job = self._jobs.get()
            if job is None or self.closed:
                break
            _settle(job[0], self._load, worker, job[1], time.perf_counter() - idle_since)
            del job  # Or the batch would stay alive while this thread waits.
        worker.finish()

    def _load(self, worker: Worker, task: Task, idle: float) -> Loaded:
        loaded = worker.fetch(task)
        loaded.timings.waiting_for_consumer = idle
        return self._pinned(loaded)


def pinning(wanted: bool) -> Callable[[Loaded], Loaded]:
    """Call it on the consumer's thread: a new one would start CUDA on device 0, on every rank."""
    if not (wanted and _torch.module and _torch.module.cuda.is_available()):
        return lambda loaded: loaded
    cuda = _torch.module.cuda
    device = cuda.current_device()

    def pinned(loaded: Loaded) -> Loaded:
        if threading.current_thread() in _running:
            cuda.set_device(device)
        leaves = leaves_of(loaded.batch)
        moved = (
            leaf.pin_memory() if hasattr(type(leaf), "pin_memory") else leaf for leaf in leaves
        )
        loaded.batch = with_leaves(loaded.batch, moved)
        return loaded

    return pinned


def _settle(future: Future[Any], job: Callable[..., Any], *arguments: Any) -> None:
    if not future.set_running_or_notify_cancel():
        return
    try:
        future.set_result(job(*arguments))
    except BaseException as error:
        future.set_exception(error)
        del future  # The traceback holds this frame, and a cycle would keep the iterator alive.


@atexit.register
def _stop_all() -> None:
    # A daemon thread that is inside another library's native code at the exit can abort it.
    deadline = time.monotonic() + 2
    running = list(_running.items())
    for _, workers in running:
        workers.close()
    for thread, _ in running:
        thread.join(max(deadline - time.monotonic(), 0))
