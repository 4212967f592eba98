"""Which worker of a loader, ours or torch's, the calling code runs in."""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from . import torch as _torch


@dataclass(frozen=True)
class WorkerInfo:
    id: int
    num_workers: int
    seed: int
    dataset: Any
    rng: Any = None
    worker_method: str = "multiprocessing"


class _ThreadState(threading.local):
    info: WorkerInfo | None = None
    stacks_tensors = False


_thread = _ThreadState()
_process: WorkerInfo | None = None


def enter_thread(info: WorkerInfo) -> None:
    _thread.info = info


def enter_process(info: WorkerInfo) -> None:
    global _process
    _process, _thread.info = info, None
    answer_for_torch()


@contextmanager
def acting_as(info: WorkerInfo) -> Iterator[None]:
    answer_for_torch()
    previous, _thread.info = _thread.info, info
    try:
        yield
    finally:
        _thread.info = previous


def of_process() -> Any:
    return _process or (_torch.module and _torch.module.utils.data._utils.worker._worker_info)


def get_worker_info() -> Any:
    """In a loader's worker, its `id`, `num_workers`, `seed` and `dataset`; elsewhere None."""
    return _thread.info or of_process()


@functools.cache
def answer_for_torch() -> None:
    """From now on, torch's `get_worker_info()` knows our workers too."""
    _torch.when_imported(_take_over)


def _take_over(torch: Any) -> None:
    def get_worker_info(answer: Callable[[], Any]) -> Any:
        return answer()

    # Datasets have imported the function by name, so it is changed in place.
    theirs = torch.utils.data.get_worker_info
    theirs.__defaults__, theirs.__code__ = (_answer_to_torch,), get_worker_info.__code__

    collate = torch.utils.data._utils.collate
    stack = collate.collate_tensor_fn

    @functools.wraps(stack)
    def stack_privately(*arguments: Any, **named: Any) -> Any:
        """In a worker, torch stacks into shared memory. Ours need none."""
        _thread.stacks_tensors = bool(_thread.info or _process)
        try:
            return stack(*arguments, **named)
        finally:
            _thread.stacks_tensors = False

    collate.collate_tensor_fn = stack_privately
    if collate.default_collate_fn_map.get(torch.Tensor) is stack:
        collate.default_collate_fn_map[torch.Tensor] = stack_privately


def _answer_to_torch() -> Any:
    return None if _thread.stacks_tensors else get_worker_info()
