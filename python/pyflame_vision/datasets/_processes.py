"""Workers that are processes, for datasets that are heavy in Python."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from .. import _core, _torch, _worker_info
from .._worker_info import WorkerInfo
from . import _wire
from ._fetch import Fetcher, Loaded, Task
from ._process_settings import ProcessSettings
from ._workers import Worker


class ProcessWorker:
    """A process, as the thread that feeds it sees it."""

    def __init__(
        self,
        context: Any,
        fetcher: Fetcher,
        info: WorkerInfo,
        initialise: Callable[[int], None] | None,
    ) -> None:
        self._connection, theirs = context.Pipe()
        self._process = context.Process(
            target=_serve,
            args=(ProcessSettings.current(), theirs, fetcher, info, initialise),
            name=f"loader-{info.id}",
            daemon=True,
        )
        with theirs:
            self._process.start()

    def start(self) -> None:
        pass

    def fetch(self, task: Task) -> Loaded:
        try:
            _wire.send(self._connection, _wire.pack(task))
            # A child of the worker may hold the socket open after the worker's death.
            while not self._connection.poll(0.5):
                if self._process.exitcode is not None:
                    raise EOFError
            reply: Loaded | BaseException = _wire.receive(self._connection)
        except (EOFError, ConnectionError):
            raise RuntimeError(self._obituary(task)) from None
        if isinstance(reply, BaseException):
            try:
                raise reply
            finally:
                del reply  # A cycle through the traceback would keep the user's frames alive.
        return reply

    def _obituary(self, task: Task) -> str:
        self._process.join(1)
        code = self._process.exitcode
        how = f"exited with code {code}"
        if code is not None and code < 0:
            how = f"was ended by signal {-code} ({signal.strsignal(-code)})"
            how += ", perhaps for lack of memory" if code == -signal.SIGKILL else ""
        samples = "" if task.indices is None else f"; it was given the samples {task.indices}"
        return f"[DataLoader] worker process {self._process.pid} {how}{samples}"

    def is_alive(self) -> bool:
        return self._process.exitcode is None

    def interrupt(self) -> None:
        self._process.kill()

    def finish(self) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()


def start_processes(
    context: Any,
    fetcher: Fetcher,
    infos: list[WorkerInfo],
    initialise: Callable[[int], None] | None,
) -> list[Worker]:
    if context is None or isinstance(context, str):
        context = multiprocessing.get_context(context)
    started: list[Worker] = []
    try:
        for info in infos:
            started.append(ProcessWorker(context, fetcher, info, initialise))
    except BaseException:
        for worker in started:
            worker.finish()
        raise
    return started


def _serve(
    settings: ProcessSettings,
    connection: Connection,
    fetcher: Fetcher,
    info: WorkerInfo,
    initialise: Callable[[int], None] | None,
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears Ctrl-C, and ends us.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # Not the parent's handler, which may checkpoint.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    settings.apply()
    _worker_info.enter_process(info)
    _core.set_thread_serial(True)
    if _torch.module is not None:
        _torch.module.set_num_threads(1)

    failed_start = None
    try:
        if initialise is not None:
            initialise(info.id)
    except Exception as error:
        failed_start = _wire.pack(_portable(error))
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            task = _wire.receive(connection)
            _wire.send(connection, failed_start or _reply(fetcher, task))


def _reply(fetcher: Fetcher, task: Task) -> tuple[bytes, list[memoryview]]:
    try:
        return _wire.pack(fetcher.fetch(task))
    except Exception as error:
        return _wire.pack(_portable(error))
    finally:
        for stream in (sys.stdout, sys.stderr):  # We end by being killed.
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


def _exit_with_parent() -> None:
    # Neither sign is enough: a fork server outlives the loader's process, and that process's other
    # children may hold open the pipe that `is_alive` watches.
    forked_by, loader = os.getppid(), multiprocessing.parent_process()
    while os.getppid() == forked_by and loader is not None and loader.is_alive():
        time.sleep(0.2)
    os._exit(1)
