"""The typed tensors as subclasses of torch's. Imported only when torch already is."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from ._base import _ReturnType, retyped, with_metadata

_KEEP_TYPE = {
    torch.Tensor.clone,
    torch.Tensor.detach,
    torch.Tensor.pin_memory,
    torch.Tensor.requires_grad_,
    torch.Tensor.to,
}


class TVTensor(torch.Tensor):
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
        return result.as_subclass(torch.Tensor) if isinstance(result, cls) else result

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self.detach().clone().requires_grad_(self.requires_grad)

    def __repr__(self, *, tensor_contents: Any = None) -> str:
        return with_metadata(super().__repr__(), self)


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


class Image(TVTensor):
    pass


class Video(TVTensor):
    pass


class Mask(TVTensor):
    pass


class BoundingBoxes(TVTensor):
    pass


class KeyPoints(TVTensor):
    pass
