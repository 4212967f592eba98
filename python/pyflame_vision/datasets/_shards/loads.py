"""A piece is a tar shard or a row group: what is read whole, on a thread of its own."""

import atexit
import copy
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from ... import _core

_SIGNAL_POLL_SECONDS = 0.05
_threads: "weakref.WeakSet[threading.Thread]" = weakref.WeakSet()


class Piece(NamedTuple):
    images: _core.Shard
    target: Callable[[int], Any]
    size: int
    """In bytes."""


class Load:
    """A piece that is on its way, or here, or could not be read."""

    def __init__(self, read: Callable[[], Piece], turns: threading.Semaphore) -> None:
        self.piece: Piece | None = None
        self.error: Exception | None = None
        self.ended_at = 0.0
        self._done = threading.Event()
        # A daemon, so that a stalled server cannot hold up the exit.
        arguments = weakref.ref(self), read, turns
        thread = threading.Thread(target=_run, args=arguments, name="read-ahead", daemon=True)
        _threads.add(thread)
        thread.start()

    def wait(self) -> None:
        while not self._done.wait(_SIGNAL_POLL_SECONDS):
            pass

    def result(self) -> Piece:
        self.wait()
        if self.piece is None:
            assert self.error is not None
            raise copy.copy(self.error)  # The loader adds each sample's name to its error.
        return self.piece


def _run(
    wanted: "weakref.ref[Load]", read: Callable[[], Piece], turns: threading.Semaphore
) -> None:
    with turns:
        if (load := wanted()) is None:
            return
        try:
            load.piece = read()
        except Exception as error:
            load.error = copy.copy(error)  # Its traceback would keep the bytes alive.
        finally:
            load.ended_at = time.monotonic()
            load._done.set()


@atexit.register
def _let_them_end() -> None:
    # A daemon thread that is inside another library's native code at the exit can abort it.
    deadline = time.monotonic() + 2
    for thread in list(_threads):
        if thread.is_alive():
            thread.join(max(deadline - time.monotonic(), 0))
