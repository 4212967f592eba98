"""Joining samples into a batch, with torch's dtypes, containers and errors."""

import contextlib
import copy
import math
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any

import numpy as np

from ... import _core
from ..._arrays.results import new_tensor, prefers_torch
from ..._arrays.sharing import share
from ..._frameworks import torch as _torch
from ..._frameworks import worker_info as _worker_info
from ..._support.errors import ValidationError
from ..._support.limits import check_limit
from ..._tensor import Tensor
from .promotion import array_of_numbers, as_array, check_numeric, common_dtype

_SMALLEST_POOLED_BYTES = 1 << 20


class CollateError(ValidationError, RuntimeError):
    """Samples that cannot be padded."""


def _blaming(position: int, error: Exception) -> Exception:
    vars(error)["_position_in_batch"] = position  # So that a loader can name the sample.
    return error


def _check_alike(what: str, values: list[Any], advice: str = "resize or crop to one size") -> None:
    for position, value in enumerate(values):
        if value != values[0]:
            message = (
                f"[default_collate] sample {position} of the batch has {what} {value}, but the "
                f"first has {values[0]}; {advice}, or pass a collate_fn"
            )
            raise _blaming(position, RuntimeError(message)) from None


def _from_numpy(array: Any) -> Any:
    array = array.astype(check_numeric(array.dtype), copy=False)
    return _torch.module.from_numpy(array) if prefers_torch() else new_tensor(share(array))


def _torchs() -> Any:
    return _torch.module.utils.data._utils.collate


def _registered_for(sample: Any) -> Any:
    """The function for `sample` in torch's `default_collate_fn_map`, which users extend."""
    if _torch.module is None:
        return None
    functions = _torchs().default_collate_fn_map
    if type(sample) in functions:
        return functions[type(sample)]
    return next((each for kind, each in functions.items() if isinstance(sample, kind)), None)


def _call(registered: Any, batch: Sequence[Any]) -> Any:
    return registered(batch, collate_fn_map=_torchs().default_collate_fn_map)


def _pooled_for(batch: Sequence[Any]) -> Any:
    """Memory that our pool has used before. Faulting in new pages costs more than sending them."""
    first = batch[0]
    dtype = getattr(_core.DType, str(first.dtype).removeprefix("torch."), None)
    if dtype is None or first.nbytes * len(batch) < _SMALLEST_POOLED_BYTES:
        return None
    for each in batch:
        is_plain = type(each) is _torch.module.Tensor and each.is_cpu and not each.requires_grad
        if not is_plain or (each.dtype, each.shape) != (first.dtype, first.shape):
            return None
    return Tensor._over(_core.Tensor.empty((len(batch), *first.shape), dtype)).torch()


def _stack_torch(batch: Sequence[Any]) -> Any:
    first = batch[0]
    is_dense = not first.is_nested and first.layout is _torch.module.strided
    try:
        if is_dense and _worker_info.of_process() and (out := _pooled_for(batch)) is not None:
            return _torch.module.stack(batch, out=out)
        return _torchs().collate_tensor_fn(batch)
    except RuntimeError:
        if is_dense and all(map(_torch.is_tensor, batch)):
            _check_alike("shape", [tuple(sample.shape) for sample in batch])
        raise


def _stack_numpy(arrays: Sequence[Any]) -> Any:
    dtypes = [check_numeric(dtype) for dtype in dict.fromkeys(each.dtype for each in arrays)]
    _check_alike("shape", [each.shape for each in arrays])
    # Left to itself, NumPy would keep the order of a transposed sample's axes in memory.
    stacked = np.empty((len(arrays), *arrays[0].shape), common_dtype(dtypes))
    with np.errstate(over="ignore"):
        return np.stack(arrays, out=stacked)


def _stack_ours(batch: Sequence[Any]) -> Tensor:
    for position, sample in enumerate(batch):
        if not isinstance(sample, Tensor):
            message = f"[default_collate] cannot batch a {type(sample).__name__} with tensors"
            raise _blaming(position, TypeError(message))
    first: Tensor = batch[0]
    dtypes = [sample._native.dtype.name for sample in batch]
    if "bfloat16" in dtypes:
        _check_alike("dtype", dtypes, "convert them to one")
    stacked = _stack_numpy([sample._bits() for sample in batch])
    return first._viewed(stacked) if len(set(dtypes)) == 1 else first._as_view(share(stacked))


def _stack(batch: Sequence[Any]) -> Any:
    if _torch.is_tensor(batch[0]):
        return _stack_torch(batch)
    if isinstance(batch[0], Tensor):
        return _stack_ours(batch)
    check_numeric(batch[0].dtype)
    return _from_numpy(_stack_numpy([as_array(sample) for sample in batch]))


def _stack_as_registered(batch: Sequence[Any]) -> Any:
    registered = _registered_for(batch[0])
    if registered is None:
        return _stack(batch)
    torchs = _torchs()
    own = torchs.collate_tensor_fn if _torch.is_tensor(batch[0]) else torchs.collate_numpy_array_fn
    # torch's function for arrays ends in the one for tensors, which a user may have replaced.
    for_tensors = torchs.default_collate_fn_map.get(_torch.tensor_class)
    is_plain = registered is own and for_tensors is torchs.collate_tensor_fn
    return _stack(batch) if is_plain else _call(registered, batch)


def _mapping_like(model: Mapping[Any, Any], items: dict[Any, Any]) -> Any:
    with contextlib.suppress(TypeError):  # Not every class can be rebuilt.
        if not isinstance(model, MutableMapping):
            return type(model)(items)  # type: ignore[call-arg]
        result = copy.copy(model)
        result.update(items)
        return result
    return items


def _sequence_like(model: Sequence[Any], items: list[Any]) -> Any:
    if _is_named_tuple(model):
        return type(model)(*items)
    if isinstance(model, tuple) or type(model) is list:
        return items
    with contextlib.suppress(TypeError):
        if not isinstance(model, MutableSequence):
            return type(model)(items)  # type: ignore[call-arg]
        result = copy.copy(model)
        for place, item in enumerate(items):
            result[place] = item
        return result
    return items


def _is_named_tuple(value: Any) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields")


def _collate(batch: Sequence[Any], stack: Callable[[Sequence[Any]], Any]) -> Any:
    first = batch[0]
    if isinstance(first, Tensor | np.ndarray) or _torch.is_tensor(first):
        return stack(batch)
    registered = _registered_for(first)
    if isinstance(first, int | float | np.number | np.bool_) and (
        registered is None
        or (not prefers_torch() and getattr(registered, "__module__", "") == _torchs().__name__)
    ):
        return _from_numpy(array_of_numbers(batch))
    if registered is not None:
        return _call(registered, batch)
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, Mapping):
        return _mapping_like(first, {k: _collate([s[k] for s in batch], stack) for k in first})
    if isinstance(first, Sequence):
        if not _is_named_tuple(first):
            _check_alike("length", [len(sample) for sample in batch], "pad them to one length")
        columns = zip(*batch, strict=False)
        return _sequence_like(first, [_collate(column, stack) for column in columns])
    raise TypeError(
        f"[default_collate] cannot batch a {type(first).__name__}; it takes tensors, arrays, "
        "numbers, strings, and dicts or lists of them. For images, end the transform in ToTensor()"
    )


def default_collate(batch: Sequence[Any]) -> Any:
    """Stack tensors, arrays and numbers along a new first axis, within any dicts and lists.

    Dtypes, containers and errors are torch's, and additions to its `default_collate_fn_map` count.
    """
    return _collate(batch, _stack_as_registered)


def _stack_padded(batch: Sequence[Any], fill: float) -> Any:
    first, shapes = batch[0], [tuple(sample.shape) for sample in batch]
    for position, sample in enumerate(batch):
        if (sample.ndim, sample.dtype) != (first.ndim, first.dtype):
            error = CollateError(
                f"[pad_collate] sample {position} of the batch is {sample.dtype} "
                f"{shapes[position]}, but the first is {first.dtype} {shapes[0]}; padding changes "
                "neither the dtype nor the number of axes"
            )
            raise _blaming(position, error)
    if len(set(shapes)) == 1:
        return _stack(batch)
    _check_fill(fill, str(first.dtype).removeprefix("torch."))
    shape = (len(batch), *map(max, zip(*shapes, strict=True)))
    itemsize = (first._bits() if isinstance(first, Tensor) else first).itemsize
    check_limit("max_tensor_bytes", "pad_collate", "the batch's size", math.prod(shape) * itemsize)
    if _torch.is_tensor(first):
        padded = _torch.module.full(shape, fill, dtype=first.dtype, device=first.device)
    else:
        if isinstance(first, Tensor):
            batch = [sample._bits() for sample in batch]
        if str(first.dtype) == "bfloat16":
            fill = int(np.float32(fill).view(np.uint32)) >> 16
        padded = np.full(shape, fill, batch[0].dtype)
    for position, sample in enumerate(batch):
        padded[(position, *map(slice, sample.shape))] = sample
    if isinstance(first, Tensor):
        return first._viewed(padded)
    return _from_numpy(padded) if isinstance(first, np.ndarray) else padded


def _check_fill(fill: float, dtype: str) -> None:
    if dtype.startswith(("int", "uint")):
        bounds = np.iinfo(dtype)
        if not bounds.min <= fill <= bounds.max or fill != int(fill):
            raise CollateError(f"[pad_collate] padding_value {fill} does not fit in {dtype}")


def pad_collate(batch: Sequence[Any], padding_value: float = 0) -> Any:
    """`default_collate` for arrays of differing size.

    Each is padded to the batch's largest at the end of every axis: for an image, at the bottom
    and the right, so that coordinates on it stay right.
    """
    return _collate(batch, lambda arrays: _stack_padded(arrays, padding_value))


def default_convert(data: Any) -> Any:
    """Turn the NumPy arrays within one sample into tensors."""
    if isinstance(data, np.ndarray | np.generic):
        # A subclass from elsewhere, such as a masked array, holds more than a tensor could.
        if data.dtype.kind in "SUO" or type(data).__module__ != "numpy":
            return data
        return _from_numpy(np.asarray(data, order="C"))
    if isinstance(data, Mapping):
        return _mapping_like(data, {key: default_convert(data[key]) for key in data})
    if isinstance(data, Sequence) and not isinstance(data, str | bytes):
        return _sequence_like(data, [default_convert(item) for item in data])
    return data
