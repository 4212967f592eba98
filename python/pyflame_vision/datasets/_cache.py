"""The decoded cache."""

import operator
import os
from typing import Any, NamedTuple

from .. import _core
from .._support.typing import PathLike


class CacheInfo(NamedTuple):
    hits: int
    misses: int
    """These two count this object's look-ups, and so not those of worker processes."""
    entries: int
    bytes: int


class DecodedCache:
    """Decoded images, kept in `folder`. Pass it to a dataset as `cache=`.

    Images come in until the folder holds `max_bytes`; the others are decoded each time. A file that
    has changed is decoded again. Threads, processes and datasets may share a folder.
    """

    __module__ = "pyflame_vision.datasets"

    def __init__(self, folder: PathLike, max_bytes: int) -> None:
        self.folder = os.path.abspath(os.path.expanduser(os.fsdecode(folder)))
        self.max_bytes = int(max_bytes) if type(max_bytes) is float else operator.index(max_bytes)
        self._native = _core.open_cache(self.folder, min(self.max_bytes, 2**62))

    def info(self) -> CacheInfo:
        """How well it is doing, and how full it is."""
        return CacheInfo(*self._native.info())

    def clear(self) -> None:
        """Drop all entries. This is also what frees those of files that have changed."""
        self._native.clear()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder, self.max_bytes)

    def __repr__(self) -> str:
        return f"DecodedCache({self.folder!r}, max_bytes={self.max_bytes})"
