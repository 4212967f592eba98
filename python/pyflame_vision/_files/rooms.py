"""Memory for whole shards. It is used again, as clearing fresh pages costs more than the read."""

import weakref

import numpy as np
from numpy.typing import NDArray

# Finalizers run at any point of any thread, so these change only by single calls, with no lock.
_idle: dict[int, NDArray[np.uint8]] = {}
_lent_bytes: dict[int, int] = {}


def room_for(size: int) -> memoryview:
    """Uninitialised bytes, which go back when nothing refers to them."""
    step = 1 << max(size.bit_length() - 3, 0)
    capacity = -(-size // step) * step  # So that shards of similar size share blocks.
    fitting = (_idle.pop(key, None) for key, each in _idle.copy().items() if len(each) == capacity)
    block = next((each for each in fitting if each is not None), None)
    if block is None:
        block = np.empty(capacity, np.uint8)  # NumPy asks for huge pages.
    _lent_bytes[id(block)] = capacity
    # Through a memoryview, or NumPy would let a slice refer to the block and not to this.
    room = np.frombuffer(block.data[:size], np.uint8)
    weakref.finalize(room, _take_back, block).atexit = False
    return room.data


def _take_back(block: NDArray[np.uint8]) -> None:
    """No more stays idle than is in use, so nothing stays once the reading has ended."""
    del _lent_bytes[id(block)]
    allowed = sum(_lent_bytes.copy().values())
    _idle[id(block)] = block
    for key, each in reversed(_idle.copy().items()):
        if (allowed := allowed - len(each)) < 0:
            _idle.pop(key, None)
