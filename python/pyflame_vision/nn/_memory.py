"""Which traced values would share memory in torch.

An operation in place gives one TensorSpec a new value. In torch it would also change every view of
the same numbers, so those views must not be read afterwards.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Place: TypeAlias = NDArray[np.uint8]


class Memory:
    """One value's part of a tensor's memory. An array that is never filled stands for it."""

    def __init__(self, place: Place, writes: list[Place] | None = None) -> None:
        self.place = place
        self._writes = [] if writes is None else writes
        self._writes_seen = len(self._writes)

    def viewed(self, view: Callable[[Place], Any]) -> "Memory":
        return Memory(view(self.place), self._writes)

    def note_write(self) -> None:
        self._writes.append(self.place)
        self._writes_seen = len(self._writes)

    def was_written_by_another(self) -> bool:
        return any(np.shares_memory(self.place, each) for each in self._writes[self._writes_seen :])
