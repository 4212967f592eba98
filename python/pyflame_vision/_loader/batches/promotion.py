"""torch's choice of dtype for a batch, where the result is not torch's. NumPy's would differ."""

import array
import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._frameworks import torch as _torch
from ..._tensor import Tensor

_PYTHON_DTYPES = {bool: "bool", int: "int64", float: "float32", complex: "complex64"}


def check_numeric(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind not in "biufc" or dtype.char in "gG":
        raise TypeError(f"[default_collate] no tensor can hold the dtype {dtype}")
    return dtype.newbyteorder("=")


def _promoted(one: np.dtype[Any], other: np.dtype[Any]) -> np.dtype[Any]:
    if (one.kind in "fc") != (other.kind in "fc"):
        return one if one.kind in "fc" else other
    if one != other and any(each.kind == "u" and each.itemsize > 1 for each in (one, other)):
        raise RuntimeError(f"[default_collate] {one} and {other} do not mix in one batch")
    return np.promote_types(one, other)


def common_dtype(dtypes: Iterable[np.dtype[Any]]) -> np.dtype[Any]:
    return functools.reduce(_promoted, map(check_numeric, dict.fromkeys(dtypes)))


def _dtype_of(value: Any) -> np.dtype[Any]:
    if isinstance(value, np.generic | np.ndarray | Tensor) or _torch.is_tensor(value):
        return check_numeric(np.asarray(value).dtype)
    for kind, name in _PYTHON_DTYPES.items():
        if isinstance(value, kind):
            return np.dtype(name)
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return common_dtype(map(_dtype_of, value or [0.0]))
    error = TypeError if isinstance(value, str | bytes) else RuntimeError
    raise error(f"[default_collate] cannot batch a {type(value).__name__} with numbers")


def as_array(value: Any) -> NDArray[Any]:
    """One sample of a batch that starts with an array."""
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return np.array([as_array(item) for item in value], _dtype_of(value))
    return np.asarray(value) if hasattr(value, "dtype") else _filled([value], _dtype_of(value))[0]


def array_of_numbers(batch: Sequence[Any]) -> NDArray[Any]:
    first = batch[0]
    if isinstance(first, float) and not isinstance(first, np.generic):
        return _filled(batch, np.dtype("float64"))
    is_uniform = len(set(map(type, batch))) == 1
    return _filled(batch, common_dtype(map(_dtype_of, [first] if is_uniform else batch)))


def _filled(numbers: Sequence[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    # NumPy alone would take None as NaN, and parse strings.
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return np.array(array.array("d", numbers), dtype)
    if dtype.kind in "iu":
        try:
            return np.array(array.array("q", numbers), dtype)
        except OverflowError:
            raise ValueError("[default_collate] an integer does not fit in int64") from None
    if not {bool, np.bool_}.issuperset(map(type, numbers)) and any(map(np.ndim, numbers)):
        raise TypeError("[default_collate] cannot batch a sequence with numbers")
    return np.array(numbers, dtype)
