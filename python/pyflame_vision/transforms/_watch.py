"""Notices any change to a transform, so that its native step can be kept until then."""

import enum
from typing import Any

import numpy as np

from .. import _core, _torch

_IMMUTABLE = (type(None), int, float, str, enum.Enum, type, np.number, np.bool_, np.dtype, range)
_HOOKS = ("_forward_hooks", "_forward_pre_hooks")
_BOOKKEEPING = ("_log", "_kept")
_MOST_SNAPSHOTS = 1000  # It also ends the walk through a list that holds itself.


class Watch:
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
