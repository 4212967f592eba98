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
from typing import Any, Protocol, TypeAlias

from ... import _core
from ..._frameworks import torch as _torch
from ..._frameworks import worker_info as _worker_info
from ..._frameworks.worker_info import WorkerInfo
from ..._support.tree import leaves_of, with_leaves
from ..batches.fetch import Begun, Fetcher, Loaded, Task


class Worker(Protocol):
    def start(self) -> None:
        """On its thread, before any task."""

    def announce(self, task: Task) -> None:
        """On the consumer's thread, for each task that it will be asked to fetch."""

    def fetch(self, task: Task) -> Loaded: ...

    def is_alive(self) -> bool: ...

    def interrupt(self, at_once: bool) -> None:
        """From any thread. It must not wait."""

    def finish(self) -> None:
        """On its thread, after the last task."""


@dataclass
class ThreadWorker:
    fetcher: Fetcher
    info: WorkerInfo
    initialise: Callable[[int], None] | None = None
    runs_users_code: bool = False
    """If not, it gives a `Begun` in place of a batch that needs such code."""

    def start(self) -> None:
        _worker_info.enter_thread(self.info)
        _core.set_thread_serial(True)
        if self.runs_users_code:
            _worker_info.answer_for_torch()
        if self.initialise is not None:
            self.initialise(self.info.id)

    def announce(self, task: Task) -> None:
        pass

    def fetch(self, task: Task) -> Loaded:
        if self.runs_users_code:
            return self.fetcher.fetch(task)
        begun = self.fetcher.begin(task)
        return Loaded(begun) if self.fetcher.needs_users_code(begun) else self.fetcher.finish(begun)

    def is_alive(self) -> bool:
        return True

    def interrupt(self, at_once: bool) -> None:
        if self.fetcher.stop is not None:
            self.fetcher.stop.set()

    def finish(self) -> None:
        pass


_Jobs: TypeAlias = "queue.SimpleQueue[tuple[Future[Loaded], Task] | None]"
_running: "weakref.WeakKeyDictionary[threading.Thread, Workers]" = weakref.WeakKeyDictionary()


class Workers:
    """Daemon threads, so that a stalled sample can hold up neither `close` nor the exit."""

    def __init__(self, workers: Sequence[Worker], pin_memory: bool, *, take_turns: bool) -> None:
        """Unless they take turns, as torch's do, a task goes to the first that is free."""
        self.closed = False
        self.process = os.getpid()
        self._workers = workers
        self._pinned = pinning(pin_memory)
        shared: _Jobs = queue.SimpleQueue()
        self._jobs: list[_Jobs] = [queue.SimpleQueue() if take_turns else shared for _ in workers]
        try:
            for number, worker in enumerate(workers):
                ready: Future[None] = Future()
                thread = threading.Thread(
                    target=self._serve,
                    args=(worker, self._jobs[number], ready),
                    name=f"loader-{number}",
                    daemon=True,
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
        turn = task.number % len(self._workers)
        self._workers[turn].announce(task)
        self._jobs[turn].put((future, task))
        return future

    def close(self, at_once: bool = False) -> None:
        """Drop the waiting tasks, and interrupt those under way. It returns at once."""
        if self.closed or os.getpid() != self.process:
            return
        self.closed = True
        for worker, jobs in zip(self._workers, self._jobs, strict=True):
            worker.interrupt(at_once)
            jobs.put(None)

    def _serve(self, worker: Worker, jobs: _Jobs, ready: Future[None]) -> None:
        _settle(ready, worker.start)
        while True:
            idle_since = time.perf_counter()
            job = jobs.get()
            if job is None or self.closed:
                break
            _settle(job[0], self._load, worker, job[1], time.perf_counter() - idle_since)
            del job  # Or the batch would stay alive while this thread waits.
        worker.finish()

    def _load(self, worker: Worker, task: Task, idle: float) -> Loaded:
        loaded = worker.fetch(task)
        loaded.timings.waiting_for_consumer = idle
        return loaded if isinstance(loaded.batch, Begun) else self._pinned(loaded)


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
        workers.close(at_once=True)
    for thread, _ in running:
        thread.join(max(deadline - time.monotonic(), 0))
