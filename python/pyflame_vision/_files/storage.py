"""Files on this machine or behind a URL of fsspec's, read with retries."""

import errno
import io
import itertools
import os
import random
import re
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from .._support.errors import ValidationError, printable
from .._support.exhaustion import is_out_of_resources
from .._support.limits import check_limit
from .._support.typing import PathLike
from .credentials import public, scrubbed, without_user
from .patterns import expanded, is_url, listed_in, local_files
from .rooms import room_for

T = TypeVar("T")

FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 10.0
_SILENT_SECONDS = 60
_CHUNK = 1 << 18  # What asyncio receives at once. aiohttp would copy parts into a larger one.
_HTTP = ("http://", "https://")
_MOST_FILES = 1 << 20
# What file systems call the mark of a file's contents, the most telling first.
_VERSIONS = ("ETag", "etag", "blob_id", "generation", "Content-MD5", "Digest", "Last-Modified")
_TIMES = ("LastModified", "last_modified", "mtime", "created")
_jitter = random.SystemRandom()  # The program's own generator is left alone.


class Stamp(NamedTuple):
    size: int | None
    version: str | None


@dataclass(frozen=True)
class Access:
    """What the files of one dataset share."""

    op: str
    options: Mapping[str, Any] = field(repr=False)
    retries: int

    def __post_init__(self) -> None:
        if type(self.retries) is not int or self.retries < 0:
            raise ValidationError(f"[{self.op}] retries must be 0 or more, got {self.retries!r}")


@dataclass(frozen=True, slots=True)
class StoredFile:
    name: str
    """Fit to be shown."""
    access: Access = field(repr=False)
    url: str | None = field(default=None, repr=False)
    """None for a local file."""
    path: str | None = field(default=None, repr=False)
    """Within the file system of `url`, if that is a pattern."""

    def identity(self, stamp: Stamp) -> str:
        """What tells these contents from any other. It may hold a query, so it must be hashed."""
        options = self.access.options
        host = options.get("endpoint_url") or options.get("client_kwargs", {}).get("endpoint_url")
        return without_user(f"{host} {self.path or self.url} {self.name} {tuple(stamp)}")

    def stamp(self) -> Stamp:
        if self.url is None:
            status = os.stat(self.name)
            return Stamp(status.st_size, str(status.st_mtime_ns))
        return self.ask(_stamp_of)

    def check_unchanged(self, stamp: Stamp, now: Stamp | None = None) -> None:
        pairs = zip(stamp, now or self.stamp(), strict=True)
        if any(None not in pair and pair[0] != pair[1] for pair in pairs):
            raise self._changed()

    def read(self, stamp: Stamp, start: int = 0, end: int | None = None) -> memoryview:
        """All of the stretch, or an error."""
        end = stamp.size if end is None else end
        if end is None:
            return memoryview(self.ask(self._read_to_its_end))
        size, tries = end - start, itertools.count()
        self._check_size(size)
        if self.url is None:
            with open(self.name, "rb") as file:
                file.seek(start)
                if file.readinto(room := room_for(size)) < size:
                    raise self._changed()
                return room

        def read(system: Any, path: str) -> memoryview:
            if next(tries):  # The last try may have failed because the file was replaced.
                self.check_unchanged(stamp, _stamp_of(system, path))
            is_part = size != stamp.size
            if str(self.url).startswith(_HTTP) and size:
                headers = dict(system.kwargs.get("headers", {}))
                headers |= {"Range": f"bytes={start}-{end - 1}"} if is_part else {}
                sink = _Sink(size, stamp.size or size)
                system.get_file(path, sink, chunk_size=_CHUNK, headers=headers)
                data = sink.room[: sink.filled]
            else:
                bounds = {"start": start, "end": end} if is_part else {}
                data = memoryview(system.cat_file(path, **bounds))
            if len(data) == stamp.size:  # A server may ignore the range.
                data = data[start:end]
            if len(data) != size:
                raise ConnectionError(f"the reply has {len(data)} bytes, not {size}")
            return data

        return self.ask(read)

    def _changed(self) -> ValidationError:
        return ValidationError(f"[{self.access.op}] {self.name} has changed since it was opened")

    def _check_size(self, size: int) -> None:
        check_limit("max_file_size", self.access.op, f"the size of a read from {self.name}", size)

    def _read_to_its_end(self, system: Any, path: str) -> bytes:
        parts, size = [], 0
        with system.open(path, block_size=0) as file:
            while part := file.read(1 << 20):
                self._check_size(size := size + len(part))
                parts.append(part)
        return b"".join(parts)

    def ask(self, request: Callable[[Any, str], T]) -> T:
        """Calls it with the file system and the path, again if its failure may pass."""
        assert self.url is not None
        for tries in itertools.count(1):
            try:
                system, path = _file_system(self.url, self.access.options)
                return request(system, self.path or path)
            except ValidationError:
                raise
            except Exception as error:
                code, failure = self._failure(error, tries)
            # Out here it has no context, which would quote the URL.
            if code != errno.EIO or tries > self.access.retries:
                raise failure
            pause = min(FIRST_PAUSE * 2 ** min(tries - 1, 20), _LONGEST_PAUSE)
            time.sleep(pause * _jitter.uniform(0.5, 1))
        raise AssertionError

    def _failure(self, error: Exception, tries: int) -> tuple[int, Exception]:
        # fsspec calls any failure to learn a size over HTTP a missing file.
        is_masked = isinstance(error, FileNotFoundError) and error.errno is None
        is_http = str(self.url).rpartition("::")[2].startswith("http")
        cause = error.__cause__ if is_masked and is_http and error.__cause__ else error
        code = _code_of(cause)
        said = scrubbed(f"{type(cause).__name__}: {cause}", str(self.url), self.access.options)
        after = f" in {tries} tries" * (tries > 1)
        text = printable(f"[{self.access.op}] cannot read {self.name}{after}: {said}")
        if isinstance(cause, ImportError):
            return code, ImportError(
                f"{text}; pip install 'pyflame-vision[remote]' has S3 and HTTP"
            )
        return code, OSError(code, text)


class _Sink(io.RawIOBase):
    """Takes a reply as it comes, so that it is never in memory twice."""

    def __init__(self, expected: int, most: int) -> None:
        self.room, self.filled, self._most = room_for(expected), 0, most

    def write(self, part: Any) -> int:
        if self.filled + len(part) > self._most:
            raise ConnectionError(f"the reply has more than {self._most} bytes")
        if self.filled + len(part) > len(self.room):
            received, self.room = self.room[: self.filled], room_for(self._most)
            self.room[: self.filled] = received
        self.room[self.filled : self.filled + len(part)] = part
        self.filled += len(part)
        return len(part)


def _stamp_of(system: Any, path: str) -> Stamp:
    info = system.info(path)
    marks = (str(info[key]) for key in (*_VERSIONS, *_TIMES) if info.get(key))
    return Stamp(info.get("size"), next(marks, None))


def _code_of(error: BaseException) -> int:
    """EIO for a failure that may pass."""
    status = getattr(error, "status", None)
    status = status or getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, FileNotFoundError) or status in (404, 410):
        return errno.ENOENT
    if isinstance(error, PermissionError) or status in (401, 403):
        return errno.EACCES
    if is_out_of_resources(error):
        return errno.ENOMEM
    is_refused = isinstance(status, int) and 400 <= status < 500 and status not in (408, 416, 429)
    is_misuse = isinstance(error, ImportError | TypeError | ValueError | NotImplementedError)
    lacks_keys = "Credentials" in type(error).__name__
    return errno.EINVAL if is_refused or is_misuse or lacks_keys else errno.EIO


def _file_system(url: str, options: Mapping[str, Any]) -> tuple[Any, str]:
    """fsspec keeps one for each process and set of options."""
    import fsspec

    usual: dict[str, Any] = {}
    if url.startswith(("s3://", "s3a://", "gs://", "gcs://")):
        usual["use_listings_cache"] = False  # It would hide a change, and grow with the files.
    elif url.startswith(_HTTP):
        import aiohttp

        # Its own limit is on a whole reply, however large.
        silence = aiohttp.ClientTimeout(sock_connect=_SILENT_SECONDS, sock_read=_SILENT_SECONDS)
        client = {"timeout": silence, "read_bufsize": 1 << 20, **options.get("client_kwargs", {})}
        options = {**options, "client_kwargs": client}
    found: tuple[Any, str] = fsspec.core.url_to_fs(url, **{**usual, **options})
    return found


def find_files(
    given: PathLike | Iterable[PathLike], suffix: str, access: Access
) -> list[StoredFile]:
    """Of paths, URLs, folders and patterns. A URL with no wildcard costs no request."""
    texts = [given] if isinstance(given, str | bytes | os.PathLike) else given
    files: list[StoredFile] = []
    for pattern in (each for text in texts for each in listed_in(access.op, os.fsdecode(text))):
        if not is_url(pattern):
            files += (StoredFile(path, access) for path in local_files(access.op, pattern, suffix))
            continue
        urls = list(itertools.islice(expanded(pattern), _MOST_FILES + 1))
        if len(urls) > _MOST_FILES:
            raise ValidationError(
                f"[{access.op}] {public(pattern)} stands for more than {_MOST_FILES:,} files"
            )
        for url in urls:
            files += _matches(StoredFile(public(url), access, url), suffix, len(urls) == 1)
    return files


def _matches(file: StoredFile, suffix: str, may_be_folder: bool) -> list[StoredFile]:
    name = file.name
    if re.search(r"[*?]|(?<!://)\[", name):
        ending = ""
    elif name.endswith("/") or (
        may_be_folder
        and not name.endswith(suffix)
        and not name.startswith("http")  # There, any page counts as a folder.
        and file.ask(lambda system, path: system.isdir(path))
    ):
        ending = f"/*{suffix}"
    else:
        return [file]

    def listed(system: Any, path: str) -> list[StoredFile]:
        paths = sorted(system.glob(path.rstrip("/") + ending))
        return [
            StoredFile(public(system.unstrip_protocol(each)), file.access, file.url, each)
            for each in paths
        ]

    if not (found := file.ask(listed)):
        pattern = name.rstrip("/") + ending
        raise FileNotFoundError(printable(f"[{file.access.op}] no file matches {pattern}"))
    return found
