"""Element types. Anywhere a dtype is asked for, ours, NumPy's, torch's or its name will do."""

from typing import Any, Final, TypeAlias

import numpy as np

from .. import _core

DTypeLike: TypeAlias = Any

uint8: Final = np.dtype("uint8")
int8: Final = np.dtype("int8")
uint16: Final = np.dtype("uint16")
int16: Final = np.dtype("int16")
int32: Final = np.dtype("int32")
int64: Final = np.dtype("int64")
float16: Final = np.dtype("float16")
float32: Final = np.dtype("float32")
float64: Final = np.dtype("float64")
bfloat16: Final = "bfloat16"  # NumPy has no such dtype.

_KNOWN: dict[Any, _core.DType] = dict(_core.DType.__members__)


def native_dtype(dtype: DTypeLike) -> _core.DType:
    try:
        return _KNOWN[dtype]
    except (KeyError, TypeError):
        pass
    if type(dtype).__module__ == "torch":
        name = str(dtype).removeprefix("torch.")
    else:
        name = np.dtype(dtype).name if dtype is not None else "None"
    if name not in _core.DType.__members__:
        raise TypeError(f"dtype {dtype!r} is not one of {', '.join(_core.DType.__members__)}")
    _KNOWN[dtype] = _core.DType[name]
    return _core.DType[name]


def split_vector_dtype(dtype: DTypeLike) -> tuple[_core.DType, tuple[int, ...]]:
    """A name such as "uint8x3" as (uint8, (3,)), and a scalar dtype as (dtype, ())."""
    if isinstance(dtype, str):
        scalar, _, count = dtype.rpartition("x")
        if scalar in _core.DType.__members__:
            if count not in ("1", "2", "3", "4"):
                raise TypeError(f"dtype {dtype!r} must end in a channel count from 1 to 4")
            return _core.DType[scalar], (int(count),)
    return native_dtype(dtype), ()


def public_dtype(dtype: _core.DType) -> DTypeLike:
    return bfloat16 if dtype is _core.DType.bfloat16 else np.dtype(dtype.name)
