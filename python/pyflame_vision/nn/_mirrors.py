"""What users get to see of a weight, such that their edits reach it.

A plan holds its weights repacked, so their memory is never handed out. A mirror is a copy that is
handed out instead, and whose edits are passed on. It lives as long as any view of it.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays.sharing import as_array
from .._frameworks import torch as _torch
from .._support.errors import ValidationError
from .._support.tree import leaves_of, with_leaves
from . import _changes


class Mirror:
    def __init__(self, parameter: Any) -> None:
        self._is_exposed = False
        self._tensor: Any = None
        self.parameter, self.shows = parameter, parameter._value
        self._array: NDArray[Any] = self.shows.tensor().numpy().copy()
        _changes.tick()  # Models must learn that there is a mirror to watch.

    @property
    def __array_interface__(self) -> dict[str, Any]:
        # torch writes even to a read-only array, and only comparing can tell.
        self._is_exposed = True
        return {**self._array.__array_interface__, "data": (self._array.ctypes.data, True)}

    def tensor(self, like: NDArray[Any] | None = None, offset: int = 0) -> Any:
        """A torch view of all of it, or of the part with the shape and strides of `like`."""
        torch = _torch.module
        with torch.inference_mode(False):  # Whose tensors do not count their changes.
            if self._tensor is None:
                whole = torch.from_numpy(self._array)
                self._version, self._tensor = whole._version, whole
            view = self._tensor
            if like is not None:
                view = view.as_strided(
                    like.shape, [n // like.itemsize for n in like.strides], offset
                )
            return _attached(view.detach(), self)

    def follow(self) -> None:
        """Show the parameter's new numbers, which have the same shape and dtype."""
        self.shows = self.parameter._stored
        self._array[...] = self.shows.tensor().numpy()

    def was_written(self) -> bool:
        return self._tensor is not None and self._tensor._version != self._version

    def settle(self) -> None:
        """Pass any edit on to the parameter."""
        if self._is_exposed or self.was_written():
            if self._tensor is not None:
                self._version = self._tensor._version
            if self.shows is self.parameter._stored and not self.holds(self.shows):
                self.parameter._take_from(self, self._array)

    def holds(self, value: Any) -> bool:
        """Whether it has these very bits."""
        ours, theirs = self._array, value.tensor().numpy()
        bits = f"i{ours.itemsize}"
        return ours.dtype == theirs.dtype and np.array_equal(ours.view(bits), theirs.view(bits))

    __del__ = settle


def _attached(tensor: Any, mirror: Mirror) -> Any:
    weight = tensor.as_subclass(_weight_class())
    weight._mirror = mirror
    return weight


def _plain(weight: Any) -> Any:
    with _torch.module._C.DisableTorchFunctionSubclass():
        return weight.detach().requires_grad_(weight.requires_grad)


def _dispatch(cls: type, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
    """Runs one of torch's functions, attaches the views that it gives, and passes its edits on."""
    kwargs = kwargs or {}
    if not all(issubclass(each, _torch.module.Tensor) for each in types):
        return NotImplemented
    weights: list[Any] = [x for x in leaves_of((args, kwargs)) if type(x) is cls]
    mirrors = {weight._mirror for weight in weights}
    with _torch.module._C.DisableTorchFunctionSubclass():
        result = function(*args, **kwargs)
        for mirror in filter(Mirror.was_written, mirrors):
            mirror.settle()
            if mirror.shows is not mirror.parameter._stored:
                raise ValidationError(
                    "[Parameter] this view was taken before the weight last changed, so an edit "
                    "cannot reach the model. Take it again, or clone() it to edit a copy"
                )

        def kept(leaf: Any) -> Any:
            if type(leaf) is _torch.tensor_class:
                for mirror in mirrors:
                    if _torch.module._C._is_alias_of(leaf, mirror._tensor):
                        return _attached(leaf, mirror)
            return leaf

        if type(result) in (list, tuple):
            return with_leaves(result, map(kept, leaves_of(result)))
        return kept(result)


@functools.cache
def _weight_class() -> Any:
    base: Any = _torch.tensor_class

    class Weight(base):  # type: ignore[misc]
        """A view of a mirror. What is computed or copied from it is a plain tensor."""

        _mirror: Mirror
        __torch_function__ = classmethod(_dispatch)  # type: ignore[var-annotated]

        @property
        def data(self) -> Any:
            return self.detach()  # torch's own would not count changes.

        @data.setter
        def data(self, values: Any) -> None:
            if values.shape != self.shape:
                raise ValidationError(
                    f"[Parameter] a view of {list(self.shape)} cannot take {list(values.shape)}; "
                    "assign to the layer's weight"
                )
            self.detach().copy_(values.detach())

        def requires_grad_(self, requires_grad: bool = True) -> Any:
            base.requires_grad.__set__(self, requires_grad)
            if (parameter := self._mirror.parameter)._stand_in() is self:
                parameter._is_frozen = not requires_grad
            return self

        def __setattr__(self, name: str, value: Any) -> None:
            if name == "requires_grad":
                self.requires_grad_(value)
            else:
                super().__setattr__(name, value)

        def numpy(self, *, force: bool = False) -> NDArray[Any]:
            part, whole = _plain(self).numpy(force=force), np.asarray(self._mirror)
            offset = self.storage_offset() * part.itemsize if part.size else 0
            return np.ndarray(part.shape, part.dtype, whole, offset, part.strides)

        def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
            return as_array(self.numpy(), dtype, copy)

        def __dlpack__(self, **options: Any) -> Any:
            return self.numpy().__dlpack__(**options)

        def __reduce_ex__(self, protocol: Any) -> Any:
            return _plain(self).__reduce_ex__(protocol)

        def __deepcopy__(self, memo: Any) -> Any:
            return self.detach().clone().requires_grad_(self.requires_grad)

        def __format__(self, spec: str) -> str:
            return format(_plain(self), spec)

        def __repr__(self) -> str:
            return repr(_plain(self))

    return Weight
