"""The stand-in `SdkRuntime`. It refuses what the real one might misread."""

import enum
import operator
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _core
from .._support.errors import ValidationError
from .compiler import load
from .launchers import SEED_VARIABLE, STARVE_VARIABLE


class MemcpyDataType(enum.Enum):
    MEMCPY_32BIT = 32
    MEMCPY_16BIT = 16


class MemcpyOrder(enum.Enum):
    ROW_MAJOR = "C"
    COL_MAJOR = "F"


def _setting(variable: str, highest: int) -> int:
    text = os.environ.get(variable) or "0"
    if not text.isdecimal() or int(text) > highest:
        raise ValidationError(f"[csl] {variable} must be from 0 to {highest}, not {text!r}")
    return int(text)


def _words(array: NDArray[Any], shape: tuple[int, int, int], order: MemcpyOrder) -> NDArray[Any]:
    """A view of a host array as words, indexed by row, column and element."""
    if not isinstance(array, np.ndarray) or array.itemsize != 4 or array.dtype.kind not in "fiu":
        given = getattr(array, "dtype", type(array).__name__)
        raise TypeError(f"[csl] a copy needs a NumPy array of 32-bit numbers, not {given}")
    height, width, count = shape
    if min(shape) < 1 or array.shape != (height * width * count,) or not array.flags.c_contiguous:
        raise ValidationError(
            f"[csl] {count} elements on each of {width}x{height} PEs need a flat, contiguous array "
            f"of {height * width * count}, and at least one; this has shape {array.shape} and "
            f"strides {array.strides}"
        )
    return array.view(np.uint32).reshape(shape, order=order.value)


def _bits(argument: object) -> int:
    if not isinstance(argument, np.number) or argument.itemsize not in (2, 4):
        given = type(argument).__name__
        raise TypeError(f"[csl] a launch takes NumPy scalars of 16 or 32 bits, not {given}")
    return int.from_bytes(argument.tobytes(), "little")


def memcpy_view(array: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """The low part of each 32-bit element of `array`, as `dtype`."""
    dtype = np.dtype(dtype)
    if array.itemsize != 4 or dtype.itemsize not in (1, 2, 4):
        raise TypeError(f"[csl] memcpy_view cannot see {array.dtype} as {dtype}")
    return array.view(dtype)[..., :: 4 // dtype.itemsize]


class SdkRuntime:
    """Copies always wait and launches never do, whatever `nonblock` says."""

    def __init__(self, folder: str | os.PathLike[str], *, cmaddr: str | None = None) -> None:
        if cmaddr:
            raise ValidationError(f"[csl] the stand-in SDK cannot use the system at {cmaddr}")
        self._executable = load(Path(folder))
        self._names = self._executable.names
        self._loaded = False
        self._machine: _core.CslMachine | None = None

    def get_id(self, name: str) -> int:
        if name not in self._names:
            raise ValidationError(f"[csl] the program does not export {name!r}")
        return self._names.index(name)

    def load(self) -> None:
        self._loaded = True

    def run(self) -> None:
        if not self._loaded:
            raise ValidationError("[csl] each run() needs a load() before it")
        self._loaded = False
        seed, starve = _setting(SEED_VARIABLE, 2**64 - 1), _setting(STARVE_VARIABLE, 1)
        self._machine = _core.start_csl(self._executable, seed, bool(starve))

    def stop(self) -> None:
        machine, self._machine = self._running(), None
        machine.stop()

    def launch(self, name: str, *arguments: object, nonblock: bool) -> None:
        self._running().launch(name, [_bits(argument) for argument in arguments])

    def memcpy_h2d(
        self,
        symbol: int,
        array: NDArray[Any],
        x: int,
        y: int,
        width: int,
        height: int,
        count: int,
        /,
        *,
        streaming: bool,
        order: MemcpyOrder,
        data_type: MemcpyDataType,
        nonblock: bool,
    ) -> None:
        name = self._array_name(symbol, streaming)
        words = _words(array, (height, width, count), order).ravel()
        self._running().copy_in(name, (x, y, width, height), words, data_type.value)

    def memcpy_d2h(
        self,
        array: NDArray[Any],
        symbol: int,
        x: int,
        y: int,
        width: int,
        height: int,
        count: int,
        /,
        *,
        streaming: bool,
        order: MemcpyOrder,
        data_type: MemcpyDataType,
        nonblock: bool,
    ) -> None:
        name = self._array_name(symbol, streaming)
        target = _words(array, (height, width, count), order)
        words = np.empty(target.size, np.uint32)
        self._running().copy_out(name, (x, y, width, height), words, data_type.value)
        target[...] = words.reshape(target.shape)

    def _array_name(self, symbol: int, streaming: bool) -> str:
        if streaming:
            raise ValidationError("[csl] the stand-in SDK has no streaming copies")
        if not 0 <= operator.index(symbol) < len(self._names):
            raise ValidationError(f"[csl] {symbol} did not come from get_id()")
        return self._names[symbol]

    def _running(self) -> _core.CslMachine:
        if self._machine is None:
            raise ValidationError("[csl] commands belong between run() and stop()")
        return self._machine
