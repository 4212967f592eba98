"""Copies of what was downloaded."""

import contextlib
import hashlib
import operator
import os
import struct
import zlib
from typing import Any

from ..._files.scratch import one_at_a_time
from ..._files.storage import Stamp, StoredFile
from ..._support.errors import ValidationError
from ..._support.typing import PathLike

_TRAILER = struct.Struct("<4sI")  # The format's mark, and the CRC-32 of what comes before.
_MARK = b"PFV1"
_ENDING = ".shard"


class ShardCache:
    """Shards and row groups from URLs, kept in `folder`. Pass it to a dataset as `disk_cache=`.

    They come in until the folder holds `max_bytes`; the others are downloaded each time. So is a
    file that has changed. Threads, processes and datasets may share a folder.
    """

    def __init__(self, folder: PathLike, max_bytes: int) -> None:
        self.folder = os.path.abspath(os.path.expanduser(os.fsdecode(folder)))
        self.max_bytes = int(max_bytes) if type(max_bytes) is float else operator.index(max_bytes)
        if self.max_bytes < 0:
            raise ValidationError(f"[ShardCache] max_bytes cannot be negative, got {max_bytes}")
        os.makedirs(self.folder, exist_ok=True)
        self._has_counted = False

    def size(self) -> int:
        """The bytes that the folder's entries take."""
        total = 0
        for path in self._entries():
            with contextlib.suppress(FileNotFoundError):
                total += os.path.getsize(path)
        return total

    def clear(self) -> None:
        """Drop all entries. This is also what frees those of files that have changed."""
        with one_at_a_time(self.folder, "shards"):
            for path in [*self._entries(), self._path("draft"), self._path("used")]:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(path)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder, self.max_bytes)

    def __repr__(self) -> str:
        return f"ShardCache({self.folder!r}, max_bytes={self.max_bytes})"

    def _path(self, name: str) -> str:
        return os.path.join(self.folder, f".shards-{name}")

    def _entries(self) -> list[str]:
        names = (name for name in os.listdir(self.folder) if len(name) == 64 + len(_ENDING))
        return [os.path.join(self.folder, name) for name in names if name.endswith(_ENDING)]

    def _entry(self, identity: str) -> str:
        name = hashlib.sha256(identity.encode(errors="backslashreplace")).hexdigest()
        return os.path.join(self.folder, name + _ENDING)

    def _find(self, identity: str, size: int) -> memoryview | None:
        with contextlib.suppress(OSError), open(self._entry(identity), "rb") as file:
            data = file.read(size)
            if file.read(_TRAILER.size + 1) == _TRAILER.pack(_MARK, zlib.crc32(data)):
                return memoryview(data)
        return None

    def _store(self, identity: str, data: memoryview) -> None:
        """A full disk only stops the cache from growing."""
        path, draft, size = self._entry(identity), self._path("draft"), len(data) + _TRAILER.size
        with contextlib.suppress(OSError), one_at_a_time(self.folder, "shards"):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)  # It is damaged, or another process was quicker.
                self._has_counted = False
            if not self._reserve(size):
                return
            try:
                with open(draft, "wb") as file:
                    file.write(data)
                    file.write(_TRAILER.pack(_MARK, zlib.crc32(data)))
                os.replace(draft, path)
            except OSError:
                self._has_counted = False
                os.unlink(draft)

    def _reserve(self, size: int) -> bool:
        """A running total spares a listing for each entry. It errs only upwards."""
        used = None
        if self._has_counted:
            with (
                contextlib.suppress(FileNotFoundError, ValueError),
                open(self._path("used")) as file,
            ):
                used = int(file.read())
        used = self.size() if used is None else used
        fits = used + size <= self.max_bytes
        with open(self._path("used"), "w") as file:
            file.write(str(used + size * fits))
        self._has_counted = True
        return fits


def checked_cache(op: str, cache: Any) -> ShardCache | None:
    if not (cache is None or isinstance(cache, ShardCache)):
        raise TypeError(f"[{op}] disk_cache must be a ShardCache, got a {type(cache).__name__}")
    return cache


def read_through(
    cache: ShardCache | None, file: StoredFile, stamp: Stamp, stretch: range | None = None
) -> memoryview:
    """A stretch of the file that `stamp` is of, or all of it."""
    start, end = (0, stamp.size) if stretch is None else (stretch.start, stretch.stop)
    # Without a version, a new file of the old size would be taken for the old one.
    if file.url is None or stamp.version is None or end is None:
        cache = None
    identity = f"{file.identity(stamp)} {start} {end}"
    if cache is not None and (data := cache._find(identity, (end or 0) - start)) is not None:
        return data
    data = file.read(stamp, start, end)
    if cache is not None or stretch is not None:
        file.check_unchanged(stamp)
    if cache is not None:
        cache._store(identity, data)
    return data
