"""Views of a tensor on a GPU. On the CPU NumPy makes them, but it cannot hold this memory."""

import operator
from typing import Any

import numpy as np

from .. import _core
from .gpu_exchange import dense_strides


def _hollow(native: _core.Tensor) -> Any:
    """An array of the same shape and no memory, so that NumPy checks the arguments."""
    return np.broadcast_to(False, native.shape)


def permuted(native: _core.Tensor, *axes: Any) -> _core.Tensor:
    shape = _hollow(native).transpose(*axes).shape
    order = np.ravel(axes) if axes else reversed(range(len(shape)))
    return native.restrided(shape, tuple(native.strides[axis] for axis in order))


def reshaped(native: _core.Tensor, *sides: Any) -> _core.Tensor:
    shape = _hollow(native).reshape(*sides).shape
    dense = native if native.is_contiguous() else native.clone()
    return dense.restrided(shape, dense_strides(shape))


def picks_a_view(item: Any) -> bool:
    is_number = isinstance(item, int | np.integer) and not isinstance(item, bool)
    return is_number or item is None or item is ... or isinstance(item, slice)


def indexed(native: _core.Tensor, items: tuple[Any, ...]) -> _core.Tensor:
    _hollow(native)[items]
    unnamed = len(native.shape) - sum(item is not None and item is not ... for item in items)
    axis = 0
    for item in items:
        if item is ...:
            axis += unnamed
        elif item is None:
            native, axis = native.unsqueeze(axis), axis + 1
        elif isinstance(item, slice):
            native, axis = _sliced(native, axis, range(native.shape[axis])[item]), axis + 1
        else:
            native = native.select(axis, operator.index(item) % native.shape[axis])
    return native


def _sliced(native: _core.Tensor, axis: int, picked: range) -> _core.Tensor:
    first = native.narrow(axis, picked[0], 1) if picked else native
    shape, strides = list(native.shape), list(native.strides)
    shape[axis] = len(picked)
    strides[axis] *= picked.step if len(picked) > 1 else 1
    return first.restrided(tuple(shape), tuple(strides))
