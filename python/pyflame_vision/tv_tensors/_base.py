"""The base class of the typed tensors."""

from types import TracebackType
from typing import Any, Self

import numpy as np
import PIL.Image

from .._arrays.dtypes import DTypeLike, native_dtype
from .._arrays.results import prefers_torch
from .._arrays.sharing import share, to_torch
from .._frameworks import pyflame as _pyflame
from .._frameworks import torch as _torch
from .._support.errors import ValidationError
from .._tensor import Tensor
from ._twins import PACKAGE, TORCH_TWINS, AwaitsTwin, without_torch


class TVTensor(Tensor, metaclass=AwaitsTwin):  # type: ignore[metaclass]
    """The base of the typed tensors. Most operations on one give a plain tensor."""

    __module__ = PACKAGE

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if not hasattr(self, "_native"):
            super().__init__(*args, **kwargs)

    @classmethod
    def _holding(cls, tensor: Any, **metadata: Any) -> Self:
        """`tensor` as this class, or as the twin of it that is in the tensor's library."""
        chosen: Any = cls
        if _torch.is_tensor(tensor):
            chosen = TORCH_TWINS.get(cls, cls)
        elif cls.__module__ == PACKAGE:
            chosen = without_torch(cls)
        result: Self = _as_class(tensor, chosen)
        result.__dict__.update(metadata)
        return result

    def clone(self) -> Self:
        """A contiguous copy, with the same class and metadata."""
        return self._holding(super().clone(), **vars(self))

    @classmethod
    def wrap(cls, tensor: Any, like: Any, **kwargs: Any) -> Any:
        """What `tv_tensors.wrap` does for this class."""
        return retyped(tensor, like, kwargs)

    def __repr__(self) -> str:
        return with_metadata(super().__repr__(), self)


def _as_class(tensor: Any, cls: Any) -> Any:
    if issubclass(cls, Tensor):
        return cls._over(share(tensor))
    return (tensor if _torch.is_tensor(tensor) else to_torch(share(tensor))).as_subclass(cls)


def with_metadata(text: str, tensor: Any) -> str:
    extras = "".join(f", {name}={value}" for name, value in vars(tensor).items())
    return f"{text[:-1]}{extras})"


def untyped(value: Any) -> Any:
    """A typed tensor as a plain one over the same memory; anything else as it is."""
    if not isinstance(value, TVTensor):
        return value
    if _torch.is_tensor(value):
        return value.as_subclass(_torch.module.Tensor)
    return Tensor._over(value._native)


def as_tensor(data: Any, dtype: DTypeLike, device: Any, requires_grad: bool | None) -> Any:
    """The arguments of a constructor as a plain tensor of the preferred framework."""
    if isinstance(data, PIL.Image.Image):
        array = np.array(data)
        data = array[None] if array.ndim == 2 else array.transpose(2, 0, 1)
    elif _pyflame.is_tensor(data):
        data = _pyflame.to_numpy(data)
    if _torch.is_tensor(data) or (prefers_torch() and not isinstance(data, Tensor)):
        torch = _torch.module
        if isinstance(data, np.ndarray):
            data = to_torch(share(data))
        wanted = None if dtype is None else getattr(torch, native_dtype(dtype).name)
        tensor = torch.as_tensor(data, dtype=wanted, device=device)
        if requires_grad is not None:
            tensor = tensor.requires_grad_() if requires_grad else tensor.detach()
        return tensor.as_subclass(torch.Tensor)
    if isinstance(data, Tensor) and not requires_grad and "cuda" in f"{data.device}{device}":
        if dtype is not None and native_dtype(dtype) is not data._native.dtype:
            return as_tensor(data.cpu(), dtype, None, None).to(device or data.device)
        return Tensor._over(data._native).to(device or data.device)
    if requires_grad or str(device) not in ("None", "cpu"):
        raise ValidationError("[tv_tensors] gradients and devices other than the CPU need torch")
    array = np.asarray(data, dtype=None if dtype is None else native_dtype(dtype).name)
    if dtype is None and array.dtype == np.float64 and not hasattr(data, "dtype"):
        array = array.astype(np.float32)  # As torch reads Python's floats.
    return Tensor(array)


def retyped(wrappee: Any, like: Any, changes: dict[str, Any]) -> Any:
    """`wrappee` with the class and the metadata of `like`, unchecked."""
    metadata = {name: changes.get(name, value) for name, value in vars(like).items()}
    result = _as_class(wrappee, type(like))
    result.__dict__.update(metadata)
    return result


class _ReturnType:
    keeps_subclass = False

    def __init__(self, keeps_subclass: bool) -> None:
        self._previous = _ReturnType.keeps_subclass
        _ReturnType.keeps_subclass = keeps_subclass

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        _ReturnType.keeps_subclass = self._previous


def set_return_type(return_type: str) -> _ReturnType:
    """Make torch's operations on typed tensors give "Tensor" (the default) or "TVTensor".

    Call it once, or use it in a `with` statement.
    """
    if return_type.lower() not in ("tensor", "tvtensor"):
        raise ValidationError(f"[set_return_type] {return_type!r} is not 'Tensor' or 'TVTensor'")
    return _ReturnType(return_type.lower() == "tvtensor")
