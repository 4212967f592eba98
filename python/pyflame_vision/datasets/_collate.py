"""Joining samples into a batch."""

import copy
import math
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np

from .. import _torch
from .._errors import ValidationError
from .._limits import check_limit
from .._results import new_tensor, prefers_torch
from .._sharing import share
from .._tensor import Tensor


class CollateError(ValidationError, RuntimeError):
    """Samples that do not stack. torch raises RuntimeError for these, so this is one too."""


def _misfit(position: int, message: str) -> CollateError:
    error = CollateError(message)
    vars(error)["_position_in_batch"] = position  # So that a loader can name the sample.
    return error


def _check_alike(what: str, values: list[Any]) -> None:
    for position, value in enumerate(values):
        if value != values[0]:
            raise _misfit(
                position,
                f"[default_collate] sample {position} of the batch has {what} {value}, but the "
                f"first has {values[0]}; resize or crop to one size, or pass a collate_fn",
            )


def _from_numpy(array: Any) -> Any:
    if array.dtype.kind in "SUO":
        raise TypeError(f"[default_collate] an array of dtype {array.dtype} is not numeric")
    return _torch.module.from_numpy(array) if prefers_torch() else new_tensor(share(array))


def _stack(batch: Sequence[Any]) -> Any:
    _check_alike("shape", [tuple(sample.shape) for sample in batch])
    first = batch[0]
    if _torch.is_tensor(first):
        return _torch.module.utils.data.default_collate(list(batch))
    if isinstance(first, Tensor):
        _check_alike("dtype", [sample.dtype for sample in batch])
        return first._viewed(np.stack([sample._bits() for sample in batch]))
    return _from_numpy(np.stack(batch))


def _mapping_like(model: Mapping[Any, Any], items: dict[Any, Any]) -> Any:
    if not isinstance(model, MutableMapping):
        return items
    result = copy.copy(model)
    result.update(items)
    return result


def collate_with(batch: Sequence[Any], stack: Callable[[Sequence[Any]], Any]) -> Any:
    first = batch[0]
    if isinstance(first, Tensor | np.ndarray) or _torch.is_tensor(first):
        return stack(batch)
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, int | float | np.number | np.bool_):
        return _from_numpy(np.array(batch, dtype=np.float64 if type(first) is float else None))
    if isinstance(first, Mapping):
        return _mapping_like(first, {k: collate_with([s[k] for s in batch], stack) for k in first})
    if isinstance(first, Sequence):
        _check_alike("length", [len(sample) for sample in batch])
        columns = [collate_with(column, stack) for column in zip(*batch, strict=True)]
        return type(first)(*columns) if hasattr(first, "_fields") else columns
    raise TypeError(
        f"[default_collate] cannot batch a {type(first).__name__}; it takes tensors, arrays, "
        "numbers, strings, and dicts or lists of them. For images, end the transform in ToTensor()"
    )


def default_collate(batch: Sequence[Any]) -> Any:
    """Stack tensors, arrays and numbers along a new first axis, within any dicts and lists."""
    return collate_with(batch, _stack)


def _stack_padded(batch: Sequence[Any], fill: float) -> Any:
    first, shapes = batch[0], [tuple(sample.shape) for sample in batch]
    for position, sample in enumerate(batch):
        if (sample.ndim, sample.dtype) != (first.ndim, first.dtype):
            raise _misfit(
                position,
                f"[pad_collate] sample {position} of the batch is {sample.dtype} "
                f"{shapes[position]}, but the first is {first.dtype} {shapes[0]}; padding changes "
                "neither the dtype nor the number of axes",
            )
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
    return collate_with(batch, lambda arrays: _stack_padded(arrays, padding_value))


def default_convert(data: Any) -> Any:
    """Turn the NumPy arrays within one sample into tensors."""
    if isinstance(data, np.ndarray | np.number | np.bool_):
        return (
            data if data.dtype.kind in "SUO" else _from_numpy(np.array(data, copy=None, order="C"))
        )
    if isinstance(data, Mapping):
        return _mapping_like(data, {key: default_convert(value) for key, value in data.items()})
    if isinstance(data, list | tuple):
        items = [default_convert(item) for item in data]
        return type(data)(*items) if hasattr(data, "_fields") else items
    return data
