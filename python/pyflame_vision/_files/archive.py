"""Reading tar, zip and compressed files into a folder."""

import bz2
import errno
import gzip
import lzma
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

from .._support.errors import ValidationError
from .paths import DatasetError
from .scratch import scratch_folder
from .staging import CHUNK, OP, Staging

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SHORT_SUFFIXES = {".tgz": ".tar.gz", ".tbz": ".tar.bz2", ".tbz2": ".tar.bz2", ".txz": ".tar.xz"}
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# zipfile inflates all that it reads of such a member at once, whatever size the member states.
# So few bytes can hold at most two blocks of bzip2, or 7 MB of LZMA's.
_MOST_READ = {zipfile.ZIP_BZIP2: 32, zipfile.ZIP_LZMA: 1024}


class _TarSource:
    """Watches tarfile's reads: it takes a header of any size, and a damaged one for the end."""

    def __init__(self, stream: Any, staging: Staging) -> None:
        self._stream, self._staging = stream, staging
        self.seek, self.tell = stream.seek, stream.tell
        self.last = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 16 * CHUNK:
            raise tarfile.ReadError(f"it has a header of {size} bytes")
        content: bytes = self._stream.read(size)
        self._staging.check_total(self.tell())
        self.last = content
        return content

    def seekable(self) -> bool:
        return True


def _read_tar(stream: Any, staging: Staging) -> None:
    source: Any = _TarSource(stream, staging)
    with tarfile.open(fileobj=source, mode="r:") as tar:
        for member in tar:
            if member.isdir():
                staging.add_folder(member.name)
            elif member.isreg():
                executable = bool(member.mode & stat.S_IXUSR)
                staging.add_file(member.name, tar.extractfile(member), member.size, executable)
            elif member.issym():
                staging.add_link(member.name, member.linkname)
            elif member.islnk():
                staging.add_hard_link(member.name, member.linkname)
            else:
                raise staging.refusal(member.name, "is a device or a pipe")
    if source.last != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("it breaks off before its end marker")
    while source.read(CHUNK):  # A compressed stream's checksum comes last.
        pass


class _ZipSource:
    """Gives zipfile at most `most_read` bytes at a time."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable
        self.most_read: int | None = None

    def read(self, size: int = -1) -> bytes:
        content: bytes = self._stream.read(min(size, self.most_read or size))
        return content


def _read_zip(stream: Any, staging: Staging) -> None:
    source: Any = _ZipSource(stream)
    with zipfile.ZipFile(source) as archive:
        staging.check_total(sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            name, kind = member.filename, stat.S_IFMT(member.external_attr >> 16)
            if name.endswith("/"):
                staging.add_folder(name)
            # zip marks what it read from standard input as a pipe, and it is a plain file.
            elif kind in (stat.S_IFCHR, stat.S_IFBLK, stat.S_IFSOCK):
                raise staging.refusal(name, "is a device or a socket")
            elif member.flag_bits & 1:
                raise staging.refusal(name, "is encrypted")
            else:
                with archive.open(member) as content:
                    source.most_read = _MOST_READ.get(member.compress_type)
                    if kind == stat.S_IFLNK:
                        staging.add_link(name, os.fsdecode(content.read(CHUNK)))
                    else:
                        staging.add_file(name, content, member.file_size)
                    source.most_read = None


def extract(path: str, folder: str) -> str:
    """Gives `folder` for an archive, and the new file's path for one compressed file."""
    name = os.path.basename(path)
    stem, suffix = os.path.splitext(name)
    stem, suffix = os.path.splitext(stem + _SHORT_SUFFIXES.get(suffix.lower(), suffix))
    opener = _OPENERS.get(suffix.lower())
    container = (os.path.splitext(stem)[1] if opener else suffix).lower()
    read = {".tar": _read_tar, ".zip": _read_zip}.get(container)
    if opener is None and read is None:
        known = ", ".join([".tar", ".zip", *_OPENERS, *_SHORT_SUFFIXES])
        raise DatasetError(f"[{OP}] the name of {path} ends in none of {known}")
    if opener is None or (read is _read_zip and zipfile.is_zipfile(path)):
        opener = open  # In a .zip.xz, the members may be what is compressed.

    with opener(path, "rb") as stream, scratch_folder(folder or ".", f"extract {name}") as scratch:
        staging = Staging(path, scratch)
        try:
            if read is None:
                staging.add_file(stem, stream, 0)
            else:
                read(stream, staging)
            staging.move_into(folder or ".")
        except ValidationError:
            raise
        except (*_DAMAGE, OSError, ValueError, NotImplementedError, RecursionError) as error:
            if isinstance(error, OSError) and error.errno in _NO_ROOM:  # The archive is sound.
                raise OSError(error.errno, error.strerror, folder) from error
            raise DatasetError(f"[{OP}] cannot unpack {path}: {error}") from error
    return folder if read else os.path.join(folder, stem)
