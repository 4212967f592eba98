"""Batches for torch's worker processes to send, in shared memory that is used again.

torch takes new shared memory for each batch, and its page faults cost as much as decoding does.
"""

import ctypes
import fcntl
import functools
import os
import sys
from collections import deque
from typing import Any

from ..._frameworks import torch as _torch

_CLOSE_ON_EXEC = 1
_FEWEST_BYTES = 1 << 20
_MOST_BLOCKS = 5
"""Two batches that are fetched ahead, one in use, one being pinned, and one being made."""

_blocks: deque[int] = deque()


def has_blocks() -> bool:
    return sys.platform == "linux"


def _new_block() -> int:
    """conda's Pythons are built for a glibc so old that they lack `os.memfd_create`."""
    block: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"batch", _CLOSE_ON_EXEC)
    if block < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return block


def _forget_blocks() -> None:
    while _blocks:
        os.close(_blocks.pop())


def _free_block() -> int:
    """Whoever is lent a block shares a lock on it, which lasts until their last mapping is gone."""
    for block in _blocks:
        try:
            fcntl.flock(block, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            continue
        fcntl.flock(block, fcntl.LOCK_UN)
        return block
    if len(_blocks) == _MOST_BLOCKS:
        os.close(_blocks.popleft())
    _blocks.append(_new_block())
    return _blocks[-1]


def _storage_of(images: list[Any]) -> Any:
    torch, each = _torch.module, images[0].nbytes
    lent = os.open(f"/proc/self/fd/{_free_block()}", os.O_RDWR)  # A lock belongs to one opening.
    with open(lent, "r+b") as file:
        fcntl.flock(lent, fcntl.LOCK_SH)
        for image in images:
            file.write(image.view(-1).view(torch.uint8).numpy())
        file.flush()
        return torch.UntypedStorage._new_shared_fd_cpu(lent, each * len(images))


def stacked_for_sending(images: list[Any]) -> Any:
    """What `torch.stack` gives, or None where torch's own way is to be taken."""
    torch, first = _torch.module, images[0]
    is_stack = all(
        type(image) is torch.Tensor
        and image.is_cpu
        and image.is_contiguous()
        and (image.shape, image.dtype) == (first.shape, first.dtype)
        for image in images
    )
    if not is_stack or not first.ndim or first.nbytes * len(images) < _FEWEST_BYTES:
        return None
    if not has_blocks() or torch.multiprocessing.get_sharing_strategy() != "file_descriptor":
        return None
    try:
        storage = _storage_of(images)
    except OSError:  # As without /proc.
        return None
    return first.new_empty(0).set_(storage).view(len(images), *first.shape)


def _skip_moved_storages(torch: Any) -> None:
    """torch knows a received storage by its file, even after the `file_system` strategy has moved
    it elsewhere. That frees its block, whose next batch would be taken for the old one."""
    reductions = torch.multiprocessing.reductions
    theirs = reductions.storage_from_cache

    @functools.wraps(theirs)
    def storage_from_cache(cls: Any, key: Any) -> Any:
        storage = theirs(cls, key)
        if storage is not None and isinstance(key, tuple) and storage.device.type == "cpu":
            try:
                storage._get_shared_fd()
            except RuntimeError:
                return None
        return storage

    reductions.storage_from_cache = storage_from_cache


_torch.when_imported(_skip_moved_storages)
os.register_at_fork(after_in_child=_forget_blocks)
