"""Which worker of a loader, ours or torch's, the calling code runs in."""

import threading
from dataclasses import dataclass
from typing import Any

from . import _torch


@dataclass(frozen=True)
class WorkerInfo:
    id: int
    num_workers: int
    seed: int
    dataset: Any


_thread = threading.local()
_process: WorkerInfo | None = None


def enter_thread(info: WorkerInfo) -> None:
    _thread.info = info


def enter_process(info: WorkerInfo) -> None:
    global _process
    _process, _thread.info = info, None


def of_process() -> Any:
    return _process or (_torch.module and _torch.module.utils.data.get_worker_info())


def get_worker_info() -> Any:
    """In a loader's worker, its `id`, `num_workers`, `seed` and `dataset`; elsewhere None."""
    return getattr(_thread, "info", None) or of_process()
