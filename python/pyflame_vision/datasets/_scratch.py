"""Writing into a folder that other processes write to as well."""

import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def _short(name: str) -> str:
    """Stands for `name` in a file name, however long that is."""
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:16]


def _take_lock(path: str) -> int | None:
    while True:
        try:
            handle = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        except OSError:
            return None
        held = False
        try:
            fcntl.flock(handle, fcntl.LOCK_EX)
            # The last holder removed the file, so ours may no longer be the one that others see.
            held = os.path.samestat(os.fstat(handle), os.stat(path))
        except FileNotFoundError:
            pass
        except OSError:
            with suppress(OSError):
                os.unlink(path)
            return None
        finally:
            if not held:
                os.close(handle)
        if held:
            return handle


@contextmanager
def one_at_a_time(folder: str, job: str) -> Iterator[bool]:
    """Wait for others who do `job` in `folder`. A holder that dies lets go.

    Where the file system has no locks it gives False and goes on: work is then repeated, and
    renames still keep each file whole.
    """
    os.makedirs(folder, exist_ok=True)
    path = os.path.join(folder, f".{_short(job)}.lock")
    handle = _take_lock(path)
    try:
        yield handle is not None
    finally:
        if handle is not None:
            with suppress(OSError):
                os.unlink(path)
            fcntl.flock(handle, fcntl.LOCK_UN)  # A process forked meanwhile shares the handle.
            os.close(handle)


@contextmanager
def scratch_folder(folder: str, job: str) -> Iterator[str]:
    """A hidden folder within `folder`, from which finished files can be renamed into place."""
    # Some cluster file systems lock within a machine only, so only this one's leavings are cleared.
    prefix = f".{_short(job + os.uname().nodename)}.partial-"
    with one_at_a_time(folder, job) as alone:
        for name in os.listdir(folder) if alone else ():
            if name.startswith(prefix):
                shutil.rmtree(os.path.join(folder, name), ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=prefix, dir=folder) as scratch:
            yield scratch
