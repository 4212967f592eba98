"""Writing into a folder that other processes write to as well."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


def _short(name: str) -> str:
    """Stands for `name` in a file name, however long that is."""
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:16]


@contextmanager
def one_at_a_time(folder: str, job: str) -> Iterator[bool]:
    """Wait for others who do `job` in `folder`. A holder that dies lets go.

    Where the file system has no locks it gives False and goes on: work is then repeated, and
    renames still keep each file whole.
    """
    import filelock  # It loads slowly.

    os.makedirs(folder, exist_ok=True)
    path = os.path.join(folder, f".{_short(job)}.lock")
    # A soft lock could outlive its holder, and keep the next one waiting for good.
    lock = filelock.FileLock(path, fallback_to_soft=False)
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(lock)
        try:
            yield lock.is_locked
        finally:
            with suppress(OSError):  # filelock would leave it in the user's folder.
                os.unlink(path)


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
