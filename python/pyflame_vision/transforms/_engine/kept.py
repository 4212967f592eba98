"""Keeps a transform's native step, until anything that it was built from changes."""

import enum
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from ... import _core
from ..._frameworks import torch as _torch
from ..._random import Generator, drawing_from
from .run import Laziness

_IMMUTABLE = (type(None), int, float, str, enum.Enum, type, np.number, np.bool_, np.dtype, range)
_HOOKS = ("_forward_hooks", "_forward_pre_hooks")
_BOOKKEEPING = ("_log", "_kept")
_MOST_SNAPSHOTS = 1000  # It also ends the walk through a list that holds itself.


class _ThreadState(threading.local):
    rehearsing = False


_thread = _ThreadState()


@contextmanager
def rehearsal() -> Iterator[None]:
    """Steps built here leave no trace: they touch no user's generator, and log no draws."""
    previous, _thread.rehearsing = _thread.rehearsing, True
    try:
        with drawing_from(Generator(0)):
            yield
    finally:
        _thread.rehearsing = previous


def is_rehearsing() -> bool:
    return _thread.rehearsing


class WholeCall(NamedTuple):
    """All that calling a transform does is `run(steps, sample, laziness)`."""

    steps: list[_core.Transform]
    laziness: Laziness


class _Built(NamedTuple):
    """What a transform gave while its snapshots held."""

    owner: int
    snapshots: list[object]
    step: _core.Transform | None = None
    call: WholeCall | None = None


_NOTHING = _Built(0, [])


class _Kept:
    """A box, so that renewing its contents does not count as a change to the transform."""

    built = _NOTHING


class _Builder(Protocol):
    _is_ours: ClassVar[bool]

    def _new_step(self) -> _core.Transform | None: ...
    def _whole_call(self, step: _core.Transform) -> WholeCall | None: ...


def kept(transform: _Builder) -> _Built:
    """The step and the call that still hold for a transform; None for what cannot be kept."""
    if _thread.rehearsing or not type(transform)._is_ours:
        return _NOTHING
    box: _Kept | None = transform.__dict__.get("_kept")
    if box is None:  # A transform that is used only once is not worth watching.
        transform.__dict__["_kept"] = _Kept()
        return _NOTHING
    built = box.built
    if built.owner == id(transform) and _core.snapshots_hold(built.snapshots):
        return built
    # The snapshots come first, so that they also catch another thread's edit during the build.
    watch = _Watch(transform)
    built = _Built(id(transform), watch.snapshots)
    if watch.sees_all and (step := transform._new_step()):
        built = built._replace(step=step, call=transform._whole_call(step))
    box.built = built
    return built


class _Watch:
    """Snapshots of a transform, and of all the transforms, lists and dicts that it holds."""

    __slots__ = ("sees_all", "snapshots")

    def __init__(self, transform: object) -> None:
        self.snapshots: list[object] = []
        self.sees_all = True
        """False if something can change unseen, as an array or a generator can."""
        waiting = [transform]
        while waiting and self.sees_all:
            waiting += self._take(waiting.pop())

    def _take(self, value: Any) -> list[Any]:
        """Watch one value, and return those inside it."""
        if isinstance(value, _IMMUTABLE) or _is_torch_dtype(value):
            return []
        cls = type(value)
        if cls is tuple:
            return list(value)
        if len(self.snapshots) < _MOST_SNAPSHOTS:
            if cls is list or cls is dict:
                self.snapshots.append(_core.snapshot(value))
                return list(value.values() if cls is dict else value)
            if getattr(cls, "_is_ours", False) and cls._follows_from_attributes:
                return self._take_attributes(value)
        self.sees_all = False
        return []

    def _take_attributes(self, transform: object) -> list[Any]:
        state = vars(transform)
        subjects = transform, state, *(state[name] for name in _HOOKS if name in state)
        self.snapshots += map(_core.snapshot, subjects)
        return [
            value
            for name, value in list(state.items())
            if name not in _BOOKKEEPING and (name not in _torch.module_state or value)
        ]


def _is_torch_dtype(value: object) -> bool:
    return _torch.module is not None and isinstance(value, _torch.module.dtype)
