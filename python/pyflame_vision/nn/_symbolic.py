"""Values that stand for tensors while a `forward` is traced."""

import functools
import math
import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn, ParamSpec, Self

import numpy as np

from .. import _core
from .._arrays import detached, in_framework_of, is_array
from .._errors import ValidationError
from .._tensor import share
from .._tree import leaves_of, with_leaves

_P = ParamSpec("_P")


class Call(NamedTuple):
    """What a module took and gave during a trace."""

    module: Any
    inputs: tuple[Any, ...]
    output: Any


class _Tracing(threading.local):
    calls: list[Call] | None = None


tracing = _Tracing()


@contextmanager
def traced() -> Iterator[list[Call]]:
    previous, tracing.calls = tracing.calls, (calls := list[Call]())
    try:
        yield calls
    finally:
        tracing.calls = previous


def value_of(operand: Any) -> _core.Value:
    if isinstance(operand, Symbolic):
        return operand._value
    if isinstance(operand, int | float | np.number):
        return _core.Value.number(float(operand))
    if is_array(operand):
        return _core.Value.constant(share(detached(operand)))
    raise TypeError(f"[nn] a tensor or a number is needed here, got {type(operand).__name__}")


def maybe_value_of(operand: Any) -> _core.Value | None:
    return None if operand is None else value_of(operand)


def specs_in(tree: Any) -> list["TensorSpec"]:
    return [leaf for leaf in leaves_of(tree) if isinstance(leaf, TensorSpec)]


def filled(tree: Any, tensors: Iterator[Any]) -> Any:
    """The tree, with the next of `tensors` in place of each TensorSpec."""
    leaves = (next(tensors) if isinstance(x, TensorSpec) else x for x in leaves_of(tree))
    return with_leaves(tree, leaves)


def symbolic(function: Callable[_P, _core.Value]) -> Callable[_P, Any]:
    """Gives a TensorSpec within a trace or of one, and otherwise computes the result."""

    @functools.wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> Any:
        if tracing.calls is not None or specs_in((args, kwargs)):
            return TensorSpec._over(function(*args, **kwargs))
        arrays = [leaf for leaf in leaves_of((args, kwargs)) if is_array(leaf)]
        for array in arrays:
            share(array)  # Refuses one that requires a gradient.
        (result,) = _core.make_plan([], [function(*args, **kwargs)]).run([])
        return in_framework_of(arrays[0] if arrays else None, result)

    return call


def sides(given: Sequence[Any]) -> tuple[int, ...]:
    """From `f(2, 3)` or `f((2, 3))`."""
    flat = given[0] if len(given) == 1 and isinstance(given[0], Sequence) else given
    if len(flat) > 8:
        raise ValidationError(f"[nn] a tensor has at most 8 axes, got {tuple(flat)}")
    return tuple(map(operator.index, flat))


def _arithmetic(name: str, swapped: bool = False) -> Callable[[Any, Any], Any]:
    def apply(first: Any, second: Any) -> _core.Value:
        operands = value_of(first), value_of(second)
        result: _core.Value = getattr(_core.Value, name)(*(operands[::-1] if swapped else operands))
        return result

    return symbolic(apply)


class Symbolic:
    """The tensor methods that a `forward` may use. They are torch's."""

    _value: _core.Value
    __array_ufunc__ = None  # So that `array + self` comes here.
    device = "cpu"

    @property
    def shape(self) -> tuple[int, ...]:
        return self._value.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def dim(self) -> int:
        return self.ndim

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def numel(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def contiguous(self) -> Self:
        return self

    detach = contiguous

    __add__ = __radd__ = add = _arithmetic("add")
    __mul__ = __rmul__ = mul = _arithmetic("mul")
    __sub__ = sub = _arithmetic("sub")
    __truediv__ = div = _arithmetic("div")
    __rsub__ = _arithmetic("sub", swapped=True)
    __rtruediv__ = _arithmetic("div", swapped=True)

    def __neg__(self) -> Any:
        return self * -1

    @symbolic
    def matmul(self, other: Any) -> _core.Value:
        return _core.matmul(value_of(self), value_of(other))

    __matmul__ = matmul

    @symbolic
    def reshape(self, *shape: Any) -> _core.Value:
        return value_of(self).reshape(sides(shape))

    view = reshape

    @symbolic
    def flatten(self, start_dim: int = 0, end_dim: int = -1) -> _core.Value:
        return value_of(self).flatten(start_dim, end_dim)

    @symbolic
    def permute(self, *dims: Any) -> _core.Value:
        return value_of(self).permute(sides(dims))

    @symbolic
    def transpose(self, dim0: int, dim1: int) -> _core.Value:
        return value_of(self).transpose(dim0, dim1)

    @symbolic
    def expand(self, *sizes: Any) -> _core.Value:
        return value_of(self).expand(sides(sizes))

    @symbolic
    def unsqueeze(self, dim: int) -> _core.Value:
        return value_of(self).unsqueeze(dim)

    def squeeze(self, dim: int | None = None) -> Any:
        if dim is None:
            return self.reshape([side for side in self.shape if side != 1])
        return self[(slice(None),) * (dim % self.ndim) + (0,)] if self.shape[dim] == 1 else self

    @symbolic
    def mean(self, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> _core.Value:
        value = value_of(self)
        return _core.mean(value, sides([range(len(value.shape)) if dim is None else dim]), keepdim)

    @symbolic
    def softmax(self, dim: int) -> _core.Value:
        return _core.softmax(value_of(self), dim)

    @symbolic
    def _activated(self, name: str, negative_slope: float = 0) -> _core.Value:
        return _core.activate(value_of(self), _core.Activation[name], negative_slope)

    def relu(self) -> Any:
        return self._activated("relu")

    def sigmoid(self) -> Any:
        return self._activated("sigmoid")

    def tanh(self) -> Any:
        return self._activated("tanh")

    def chunk(self, chunks: int, dim: int = 0) -> tuple[Any, ...]:
        size, before = -(-self.shape[dim] // chunks), (slice(None),) * (dim % self.ndim)
        return tuple(self[*before, at : at + size] for at in range(0, self.shape[dim], size))

    def unbind(self, dim: int = 0) -> tuple[Any, ...]:
        before = (slice(None),) * (dim % self.ndim)
        return tuple(self[*before, index] for index in range(self.shape[dim]))

    def __iter__(self) -> Iterator[Any]:
        return iter(self.unbind())

    @symbolic
    def __getitem__(self, index: Any) -> _core.Value:
        parts = index if isinstance(index, tuple) else (index,)
        value, axis = self._value, 0
        for part in parts:
            if part is Ellipsis:
                axis += self.ndim - sum(p is not None and p is not Ellipsis for p in parts)
            elif part is None:
                value, axis = value.unsqueeze(axis), axis + 1
            elif isinstance(part, slice) and axis < len(value.shape):
                chosen = range(value.shape[axis])[part]
                value, axis = value.narrow(axis, chosen.start, len(chosen), chosen.step), axis + 1
            elif isinstance(part, int | np.integer) and not isinstance(part, bool):
                value = value.select(axis, int(part))
            else:
                raise TypeError(
                    f"[nn] {index!r} does not index {self.shape} by numbers, slices, None and ..."
                )
        return value

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        from ._from_torch import call_for

        return call_for(function, args, kwargs or {})


class TensorSpec(Symbolic):
    """A float32 tensor's shape, without its numbers. A module called on one infers its output's.

    It is also what `forward` is given, once for each input shape, to learn what it computes.
    """

    dtype = np.dtype(np.float32)
    __hash__ = object.__hash__

    def __init__(self, shape: Sequence[int], dtype: Any = "float32") -> None:
        if not str(getattr(dtype, "__name__", dtype)).endswith("float32"):
            raise ValidationError(f"[TensorSpec] models compute in float32, got {dtype}")
        self._value = _core.Value.input(sides([shape]))

    @classmethod
    def _over(cls, value: _core.Value) -> Self:
        spec = cls.__new__(cls)
        spec._value = value
        return spec

    def _becomes(self, result: "TensorSpec") -> Self:
        """For an operation in place."""
        self._value = result._value
        return self

    def __iadd__(self, other: Any) -> Self:
        return self._becomes(self + other)

    def __isub__(self, other: Any) -> Self:
        return self._becomes(self - other)

    def __imul__(self, other: Any) -> Self:
        return self._becomes(self * other)

    def __itruediv__(self, other: Any) -> Self:
        return self._becomes(self / other)

    def _has_no_numbers(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "[nn] forward is traced once for each input shape, so it cannot look at a tensor's "
            "numbers. Do that outside the module, on its result"
        )

    __array__ = __bool__ = __float__ = __lt__ = __le__ = __gt__ = __ge__ = _has_no_numbers
    numpy = item = tolist = _has_no_numbers

    def __eq__(self, other: object) -> bool:
        if isinstance(other, int | float) or is_array(other):
            self._has_no_numbers()
        return isinstance(other, TensorSpec) and self.shape == other.shape

    def __repr__(self) -> str:
        return f"TensorSpec({self.shape})"
