"""What the whole accelerator shares: its settings, and the thread that has stepped aside."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from .._frameworks import torch as _torch
from .._support.settings import get_num_threads, set_num_threads
from .ledger import Ledger

_Result = TypeVar("_Result")
_ALWAYS_VERIFIED = 16
_THEN_ONE_IN = 50

verifies = False
ledger: Ledger | None = None


class VerificationFailure(BaseException):
    """Not an `Exception`, because datasets catch those and go on to the next file."""


class _Thread(threading.local):
    stands_aside = False


thread = _Thread()


def unaided(function: Callable[..., _Result], *arguments: Any) -> _Result:
    """Call it with nothing taken over."""
    before, thread.stands_aside = thread.stands_aside, True
    try:
        return function(*arguments)
    finally:
        thread.stands_aside = before


def is_sampled(calls: int) -> bool:
    """Whether to verify an op's call of this number."""
    return calls <= _ALWAYS_VERIFIED or calls % _THEN_ONE_IN == 0


def stop_if_verifying(name: str, difference: str) -> None:
    if verifies:
        raise VerificationFailure(f"{name} gives another result when accelerated: {difference}")


def fallen_through(name: str, reason: str, function: Callable[..., Any], *arguments: Any) -> Any:
    if ledger is None:
        return function(*arguments)
    return ledger.timed(name, reason, function, *arguments)


def follow_torch_workers() -> None:
    """A loader's workers already fill the cores, so torch gives each one thread."""
    torch = _torch.module
    is_alone = torch is not None and torch.get_num_threads() == 1 and get_num_threads() > 1
    if is_alone and torch.utils.data.get_worker_info() is not None:
        set_num_threads(1)
