"""Counts and times of one process, in files that outlive it, since workers are often killed."""

import json
import mmap
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

TAKEN = ""
"""The reason of what did not fall through."""
_MOST_ROWS = 4096
_ROW_BYTES = 16


class Row(NamedTuple):
    name: str
    reason: str
    calls: int
    seconds: float


class _Nested(threading.local):
    seconds = 0.0


class Ledger:
    """`X.names` has a line for each row of `X.counts` but the first, which has the CPU time."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._nested = _Nested()
        self.start_afresh()

    def start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._rows: dict[tuple[str, str], int] = {}
        self._counts: memoryview[float] | None = None

    def timed(self, name: str, reason: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call it, and book its time less that of the calls that are booked within it."""
        outer, self._nested.seconds = self._nested.seconds, 0.0
        start = time.thread_time()
        try:
            return function(*arguments)
        finally:
            seconds = time.thread_time() - start
            self._add(name, reason, seconds - self._nested.seconds)
            self._nested.seconds = outer + seconds

    def _add(self, name: str, reason: str, seconds: float) -> None:
        with self._lock:
            row = self._rows.get((name, reason)) or self._new_row(name, reason)
            if row and (counts := self._counts):
                counts[1] = time.process_time()
                counts[2 * row] += 1
                counts[2 * row + 1] += seconds

    def _new_row(self, name: str, reason: str) -> int:
        """0 if it cannot be stored, as after the report has been printed."""
        if len(self._rows) + 1 == _MOST_ROWS:
            return 0
        try:
            if self._counts is None:
                handle, self._path = tempfile.mkstemp(".counts", dir=self.folder)
                with open(handle, "r+b") as file:
                    file.write(bytes(_MOST_ROWS * _ROW_BYTES))
                    file.flush()
                    self._counts = memoryview(mmap.mmap(handle, 0)).cast("d")
            with open(Path(self._path).with_suffix(".names"), "a") as names:
                names.write(json.dumps([name, reason]) + "\n")
        except OSError:
            return 0
        return self._rows.setdefault((name, reason), len(self._rows) + 1)


def processes_in(folder: str | os.PathLike[str]) -> Iterator[tuple[float, list[Row]]]:
    """The CPU time and the rows of each process."""
    for path in Path(folder).glob("*.names"):
        counts = memoryview(path.with_suffix(".counts").read_bytes()).cast("d")
        keys = map(json.loads, path.read_text().split("\n")[:-1])
        yield (
            counts[1],
            [
                Row(name, reason, int(counts[2 * row]), counts[2 * row + 1])
                for row, (name, reason) in enumerate(keys, 1)
            ],
        )
