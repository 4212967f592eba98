"""The base of the typed tensors on torch's `Tensor`. Imported only when torch already is."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from .._support.imports import after_import
from .._tensor import Tensor, _blank
from . import _base
from ._annotations import BoundingBoxFormat
from ._base import _ReturnType, as_tensor, retyped, with_metadata
from ._twins import PACKAGE, TORCH_TWINS, MatchesTwins, make_twins

_KEEP_TYPE = {
    torch.Tensor.clone,
    torch.Tensor.detach,
    torch.Tensor.pin_memory,
    torch.Tensor.requires_grad_,
    torch.Tensor.to,
}


class _TensorMeta(MatchesTwins, type(torch.Tensor)):  # type: ignore[misc]
    pass


class TVTensor(torch.Tensor, metaclass=_TensorMeta):
    """The base of the typed tensors. Most operations on one give a plain tensor."""

    __module__ = PACKAGE
    _without_torch = _base.TVTensor
    _holding = vars(_without_torch)["_holding"]
    wrap = vars(_without_torch)["wrap"]

    def __new__(cls, data: Any = (), *args: Any, **kwargs: Any) -> Any:
        options = map(kwargs.get, ("dtype", "device", "requires_grad"))
        return cls._holding(as_tensor(data, *options))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    @staticmethod
    def _to_tensor(
        data: Any, dtype: Any = None, device: Any = None, requires_grad: bool | None = None
    ) -> Any:
        """Private in torchvision too, but users' subclasses call it."""
        return as_tensor(torch.as_tensor(data, dtype=dtype), None, device, requires_grad)

    @classmethod
    def __torch_function__(
        cls,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        with torch._C.DisableTorchFunctionSubclass():
            result = func(*args, **(kwargs or {}))
        if _ReturnType.keeps_subclass:
            return _retyped(result, _first_of(cls, args))
        if func in _KEEP_TYPE and isinstance(args[0], cls):
            return _retyped(result, args[0])
        return result.as_subclass(torch.Tensor) if cls in type(result).__mro__ else result

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self.detach().clone().requires_grad_(self.requires_grad)

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, tuple) and len(state) == 4:  # It was pickled as one of our `Tensor`s.
            stored = _blank(_Stored)
            stored.__setstate__(state)
            self.data, state = stored.torch(), vars(stored)
        torch._utils._set_obj_state(self, state)

    def __repr__(self, *, tensor_contents: Any = None) -> str:
        return with_metadata(torch.Tensor.__repr__(self), self)


class _Stored(Tensor):
    """It has room for metadata."""


def _first_of(cls: type, values: Sequence[Any]) -> Any:
    for value in values:
        found = _first_of(cls, value) if isinstance(value, list | tuple) else value
        if isinstance(found, cls):
            return found
    return None


def _retyped(result: Any, like: Any) -> Any:
    if type(result) in (list, tuple):
        return type(result)(_retyped(item, like) for item in result)
    return (
        retyped(result, like, {}) if like is not None and type(result) is torch.Tensor else result
    )


def _join_torchvision(theirs: Any) -> None:
    """torchvision picks a kernel by its own classes, so ours become their subclasses."""
    for cls in TORCH_TWINS.values():
        namesake = getattr(theirs, cls.__name__, None)
        if cls.__module__ == PACKAGE and type(namesake) is type(torch.Tensor):
            cls.__bases__ = (namesake,) if cls is TVTensor else (TVTensor, namesake)
    if TVTensor.__base__ is not torch.Tensor:
        BoundingBoxFormat.__bases__ += (theirs.BoundingBoxFormat,)


make_twins(TVTensor._without_torch, TVTensor)
after_import("torchvision.tv_tensors", _join_torchvision)
