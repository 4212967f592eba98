"""Workers that are processes, for users' code."""

import contextlib
import multiprocessing
import multiprocessing.connection
import os
import pickle
import queue
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

from ... import _core
from ..._frameworks import torch as _torch
from ..._frameworks import worker_info as _worker_info
from ..._frameworks.worker_info import WorkerInfo
from ..batches.draws import seed_as_worker
from ..batches.fetch import Fetcher, Loaded, Task
from ..batches.streams import Reading
from . import wire as _wire
from .pool import Worker
from .process_settings import ProcessSettings

_SECONDS_TO_EXIT = 2
_SOCKET_BYTES = 4 << 20


class Start(NamedTuple):
    """What a process does before its first task."""

    info: WorkerInfo
    initialise: Callable[[int], None] | None
    keeps_seeds: bool
    """Whether the generators that `initialise` seeds are then left to run on."""


class ProcessWorker:
    """A process, as the thread that takes its batches sees it."""

    def __init__(self, context: Any, fetcher: Fetcher, start: Start) -> None:
        self._channel, theirs = socket.socketpair()
        self._channel.setblocking(True)
        self._is_interrupted = False
        self._process = context.Process(
            target=_serve,
            args=(ProcessSettings.current(), theirs, fetcher, start),
            name=f"loader-{start.info.id}",
            daemon=True,
        )
        with theirs:
            self._process.start()

    def start(self) -> None:
        pass

    def announce(self, task: Task) -> None:
        with contextlib.suppress(ConnectionError):  # `fetch` says how it died.
            _wire.send(self._channel, _wire.pack(task))

    def fetch(self, task: Task) -> Loaded:
        try:
            # A child of the worker may hold the socket open after the worker's death.
            while not multiprocessing.connection.wait([self._channel], 0.5):
                if self._process.exitcode is not None:
                    raise EOFError
            reply: Loaded | BaseException = _wire.receive(self._channel)
        except (EOFError, ConnectionError):
            raise RuntimeError(self._obituary(task)) from None
        if isinstance(reply, BaseException):
            try:
                raise reply
            finally:
                del reply  # A cycle through the traceback would keep the user's frames alive.
        return reply

    def _obituary(self, task: Task) -> str:
        if self._is_interrupted:
            return "[DataLoader] its workers were stopped; call iter() again"
        self._process.join(1)
        code = self._process.exitcode
        how = f"exited with code {code}"
        if code is not None and code < 0:
            how = f"was ended by signal {-code} ({signal.strsignal(-code)})"
            how += ", perhaps for lack of memory" if code == -signal.SIGKILL else ""
        samples = (
            ""
            if isinstance(task.indices, Reading)
            else f"; it was given the samples {task.indices}"
        )
        return f"[DataLoader] worker process {self._process.pid} {how}{samples}"

    def is_alive(self) -> bool:
        return self._process.exitcode is None

    def interrupt(self, at_once: bool) -> None:
        self._is_interrupted = True
        with contextlib.suppress(OSError):
            # Closing would not do: every process forked since has a copy of this end.
            self._channel.shutdown(socket.SHUT_RDWR)
        if at_once:
            self._process.kill()

    def finish(self) -> None:
        self._process.join(_SECONDS_TO_EXIT)
        self._process.kill()
        self._process.join()
        self._channel.close()


def start_processes(context: Any, fetcher: Fetcher, starts: list[Start]) -> list[Worker]:
    started: list[Worker] = []
    try:
        for start in starts:
            started.append(ProcessWorker(context or multiprocessing.get_context(), fetcher, start))
    except BaseException:
        for worker in started:
            worker.interrupt(at_once=True)
            worker.finish()
        raise
    return started


def _serve(
    settings: ProcessSettings, channel: socket.socket, fetcher: Fetcher, start: Start
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears Ctrl-C, and ends us.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # Not the parent's handler, which may checkpoint.
    channel.setblocking(True)
    channel.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BYTES)
    fetcher.stop = _core.StopFlag()
    tasks: queue.SimpleQueue[Task | Exception | None] = queue.SimpleQueue()
    settings.apply()
    threading.Thread(target=_listen, args=(channel, tasks, fetcher.stop), daemon=True).start()

    failed_start = None
    try:
        _become_worker(fetcher, start)
    except Exception as error:
        failed_start = _wire.pack(_portable(error))
    with contextlib.suppress(ConnectionError):
        while (task := tasks.get()) is not None and not fetcher.stop.is_set():
            _wire.send(channel, failed_start or _reply(fetcher, task))


def _become_worker(fetcher: Fetcher, start: Start) -> None:
    info, initialise, keeps_seeds = start
    _worker_info.enter_process(info)
    _core.set_thread_serial(True)
    if _torch.module is not None:
        _torch.module.set_num_threads(1)
    seed_as_worker(info.seed - info.id, info.id, {"random", "numpy", "torch"})
    if initialise is not None:
        with fetcher.draws.keeping_seeds() if keeps_seeds else contextlib.nullcontext():
            initialise(info.id)
    fetcher.draws.follow_seeding()


def _listen(
    channel: socket.socket,
    tasks: "queue.SimpleQueue[Task | Exception | None]",
    stop: _core.StopFlag,
) -> None:
    """Takes tasks as they come, so that the loader never waits to send one."""
    # Neither sign is enough: a fork server outlives the loader's process, and that process's other
    # children may hold open the pipe that `is_alive` watches.
    forked_by, loader = os.getppid(), multiprocessing.parent_process()
    while os.getppid() == forked_by and loader is not None and loader.is_alive():
        try:
            if multiprocessing.connection.wait([] if stop.is_set() else [channel], 0.2):
                tasks.put(_wire.receive(channel))
        except (EOFError, ConnectionError):
            stop.set()
            tasks.put(None)
        except Exception as error:  # An index that cannot be unpickled here.
            tasks.put(error)
    os._exit(1)


def _reply(fetcher: Fetcher, task: Task | Exception) -> tuple[bytes, list[memoryview]]:
    try:
        if isinstance(task, Exception):
            raise task
        return _wire.pack(fetcher.fetch(task))
    except Exception as error:
        return _wire.pack(_portable(error))
    finally:
        for stream in (sys.stdout, sys.stderr):  # We may end by being killed.
            with contextlib.suppress(Exception):
                stream.flush()


def _portable(error: Exception) -> Exception:
    """The error with its traceback as a note, or its text if it does not survive a pickle."""
    story = "".join(traceback.format_exception(error)).rstrip()
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"In worker process {os.getpid()}:\n{story}")
    return copy
