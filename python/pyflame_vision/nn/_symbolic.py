"""Values that stand for tensors while a `forward` is traced."""

import functools
import math
import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple, NoReturn, ParamSpec, Self

import numpy as np

from .. import _core
from .._arrays.plain import detached, in_framework_of, is_array
from .._arrays.sharing import share
from .._frameworks import torch as _torch
from .._support.errors import ValidationError
from .._support.tree import leaves_of, with_leaves
from ._memory import Memory, Place

_P = ParamSpec("_P")


class Call(NamedTuple):
    """What a module took and gave during a trace."""

    module: Any
    inputs: tuple[Any, ...]
    named: dict[str, Any]
    output: Any


class _Tracing(threading.local):
    calls: list[Call] | None = None
    note_read: Callable[[Any, str, Any], None] | None = None


tracing = _Tracing()


@contextmanager
def traced() -> Iterator[list[Call]]:
    previous, tracing.calls = tracing.calls, (calls := list[Call]())
    try:
        yield calls
    finally:
        tracing.calls = previous


def shared_input(op: str, array: Any) -> _core.Tensor:
    if _torch.is_tensor(array) and array.requires_grad:
        if _torch.module.is_grad_enabled():
            raise ValidationError(
                f"[{op}] the input requires a gradient, but these models only infer, so none would "
                "flow back through this call. Keep torchvision (or torch.nn) for this call; if no "
                "gradient is wanted, make it under torch.no_grad()"
            )
        array = array.detach()
    return share(array)


def copied(data: Any) -> _core.Value:
    """Native code shares what is read-only, but such an array may be a view of one that is not."""
    is_read_only = isinstance(data, np.ndarray) and not data.flags.writeable
    return _core.Value.constant(share(np.array(data) if is_read_only else detached(data)))


def value_of(operand: Any) -> _core.Value:
    if isinstance(operand, Symbolic):
        return operand._value
    if isinstance(operand, int | float | np.number):
        return _core.Value.number(float(operand))
    if is_array(operand):
        return copied(operand)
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
            shared_input("nn", array)
        (result,) = _core.make_plan([], [function(*args, **kwargs)], _core.Arenas()).run([])
        return in_framework_of(arrays[0] if arrays else None, result)

    return call


def _view(of_place: Callable[..., Any]) -> Callable[[Callable[_P, _core.Value]], Callable[_P, Any]]:
    """As `symbolic`, for a view. `of_place(array, shape, *arguments)` takes that view in NumPy."""

    def decorate(function: Callable[_P, _core.Value]) -> Callable[_P, Any]:
        method = symbolic(function)

        @functools.wraps(function)
        def call(*args: _P.args, **kwargs: _P.kwargs) -> Any:
            base: Any = args[0]
            if tracing.calls is None and not isinstance(base, TensorSpec):
                shape = function(*args, **kwargs).shape
                return base._viewed(lambda whole: of_place(whole, shape, *args[1:], **kwargs))
            result = method(*args, **kwargs)
            if isinstance(base, TensorSpec):
                result._memory = base._memory.viewed(
                    lambda place: of_place(place, result.shape, *args[1:], **kwargs)
                )
            return result

        return call

    return decorate


def _reshaped(place: Place, shape: tuple[int, ...], /, *args: Any, **kwargs: Any) -> Place:
    return place.reshape(shape)


def _indexed(place: Place, shape: tuple[int, ...], index: Any) -> Place:
    parts = index if isinstance(index, tuple) else (index,)
    return place[parts if ... in parts else (*parts, ...)]  # An array, even of one number.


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

    apply.__doc__ = f"The elementwise `{name}` with a tensor or a number, which is broadcast."
    return symbolic(apply)


class Symbolic:
    """The tensor methods that a `forward` may use. They are torch's."""

    _value: _core.Value
    __array_ufunc__ = None  # So that `array + self` comes here.
    device = "cpu"

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._value.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    def dim(self) -> int:
        """`ndim`, as a method."""
        return self.ndim

    def size(self, dim: int | None = None) -> Any:
        """The shape, or the length of one axis."""
        return self.shape if dim is None else self.shape[dim]

    def numel(self) -> int:
        """The number of values."""
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def contiguous(self) -> Self:
        """Itself: a plan chooses its own layouts."""
        return self

    def detach(self) -> Self:
        """Itself: there are no gradients."""
        return self

    @symbolic
    def clone(self) -> _core.Value:
        """A copy, which changes in place do not reach."""
        return value_of(self)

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
        """The matrix product over the last two axes."""
        return _core.matmul(value_of(self), value_of(other))

    __matmul__ = matmul

    @_view(_reshaped)
    def reshape(self, *shape: Any) -> _core.Value:
        """The same values in another shape. One length may be -1."""
        return value_of(self).reshape(sides(shape))

    view = reshape

    @_view(_reshaped)
    def flatten(self, start_dim: int = 0, end_dim: int = -1) -> _core.Value:
        """The axes from `start_dim` to `end_dim` as one."""
        return value_of(self).flatten(start_dim, end_dim)

    @_view(lambda place, _, *dims: place.transpose(sides(dims)))
    def permute(self, *dims: Any) -> _core.Value:
        """A view with the axes in this order."""
        return value_of(self).permute(sides(dims))

    @_view(lambda place, _, dim0, dim1: place.swapaxes(dim0, dim1))
    def transpose(self, dim0: int, dim1: int) -> _core.Value:
        """A view with two axes swapped."""
        return value_of(self).transpose(dim0, dim1)

    @_view(lambda place, shape, *_: np.broadcast_to(place, shape))
    def expand(self, *sizes: Any) -> _core.Value:
        """A view that repeats axes of length 1. -1 keeps a length."""
        return value_of(self).expand(sides(sizes))

    @_view(_reshaped)
    def unsqueeze(self, dim: int) -> _core.Value:
        """A view with a new axis of length 1."""
        return value_of(self).unsqueeze(dim)

    def _axis(self, op: str, dim: int) -> int:
        if not -self.ndim <= dim < self.ndim:
            raise ValidationError(f"[{op}] the shape {list(self.shape)} has no axis {dim}")
        return dim % self.ndim

    def squeeze(self, dim: int | Sequence[int] | None = None) -> Any:
        """A view without the axes of length 1, or without those among `dim`."""
        dims = range(self.ndim) if dim is None else sides([dim])
        axes = [self._axis("squeeze", each) for each in dims]
        return self.reshape([n for axis, n in enumerate(self.shape) if n != 1 or axis not in axes])

    @symbolic
    def mean(self, dim: int | Sequence[int] | None = None, keepdim: bool = False) -> _core.Value:
        """The mean over these axes, or over all."""
        value, axes = value_of(self), () if dim is None else sides([dim])
        return _core.mean(value, axes or tuple(range(len(value.shape))), keepdim)

    @symbolic
    def softmax(self, dim: int) -> _core.Value:
        """exp(x), scaled to sum to 1 along `dim`."""
        if dim is None:
            raise TypeError("[softmax] give dim, the axis along which the results sum to 1")
        return _core.softmax(value_of(self), dim)

    @symbolic
    def _activated(self, name: str, negative_slope: float = 0) -> _core.Value:
        return _core.activate(value_of(self), _core.Activation[name], negative_slope)

    def relu(self) -> Any:
        """max(x, 0)"""
        return self._activated("relu")

    def sigmoid(self) -> Any:
        """1 / (1 + exp(-x))"""
        return self._activated("sigmoid")

    def tanh(self) -> Any:
        """The hyperbolic tangent."""
        return self._activated("tanh")

    def chunk(self, chunks: int, dim: int = 0) -> tuple[Any, ...]:
        """At most `chunks` views along an axis; the last may be shorter."""
        if chunks < 1:
            raise ValidationError(f"[chunk] chunks must be positive, got {chunks}")
        before = (slice(None),) * self._axis("chunk", dim)
        size = -(-self.shape[dim] // chunks)
        starts = range(0, self.shape[dim], size) if size else [0] * chunks
        return tuple(self[*before, at : at + size] for at in starts)

    def unbind(self, dim: int = 0) -> tuple[Any, ...]:
        """A view for each index of an axis, without that axis."""
        before = (slice(None),) * self._axis("unbind", dim)
        return tuple(self[*before, index] for index in range(self.shape[dim]))

    def __iter__(self) -> Iterator[Any]:
        return iter(self.unbind())

    @_view(_indexed)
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

    _call_for_torch: ClassVar[Callable[[Any, Any, dict[str, Any]], Any]]
    """Set by `_from_torch`, which is built on this module."""

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return Symbolic._call_for_torch(function, args, kwargs or {})


class TensorSpec(Symbolic):
    """A float32 tensor's shape, without its numbers. A module called on one infers its output's.

    It is also what `forward` is given, once for each input shape, to learn what it computes.
    """

    dtype = np.dtype(np.float32)
    __hash__ = object.__hash__

    def __init__(self, shape: Sequence[int], dtype: Any = "float32") -> None:
        if not str(getattr(dtype, "__name__", dtype)).endswith("float32"):
            raise ValidationError(f"[TensorSpec] models compute in float32, got {dtype}")
        self._latest = _core.Value.input(sides([shape]))

    @classmethod
    def _over(cls, value: _core.Value) -> Self:
        spec = cls.__new__(cls)
        spec._latest = value
        return spec

    @property
    def _value(self) -> _core.Value:  # type: ignore[override]
        if "_memory" in vars(self) and self._memory.was_written_by_another():
            raise ValidationError(
                f"[nn] a tensor of {list(self.shape)} is used after another view of its numbers "
                "was changed in place, which a trace cannot follow. Write y = y + 1 for y += 1, "
                "use inplace=False, or clone() the view"
            )
        return self._latest

    @functools.cached_property
    def _memory(self) -> Memory:
        return Memory(np.empty(self.shape, np.uint8))

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._latest.shape

    def contiguous(self) -> Any:
        """Itself, or a copy of a view with gaps or reordered axes."""
        return self if self._memory.place.flags.c_contiguous else self.clone()

    def _becomes(self, result: "TensorSpec") -> Self:
        """For an operation in place."""
        if result.shape != self.shape:
            raise ValidationError(
                f"[nn] a result of {list(result.shape)} cannot be put in the place of "
                f"{list(self.shape)}; write y = y + x for y += x"
            )
        self._latest = result._value
        if "_memory" in vars(self):
            self._memory.note_write()
        return self

    def __setitem__(self, index: Any, values: Any) -> NoReturn:
        raise TypeError("[nn] forward cannot assign to a part of a tensor; join the parts with cat")

    def __getattr__(self, name: str) -> NoReturn:
        known = ", ".join(each for each in dir(Symbolic) if not each.startswith("_"))
        raise AttributeError(f"[nn] a traced tensor has no {name}; it has {known}")

    def __iadd__(self, other: Any) -> Self:
        return self._becomes(self + other)

    def __isub__(self, other: Any) -> Self:
        return self._becomes(self - other)

    def __imul__(self, other: Any) -> Self:
        return self._becomes(self * other)

    def __itruediv__(self, other: Any) -> Self:
        return self._becomes(self / other)

    def _has_no_numbers(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raises TypeError, since only the shape is known."""
        raise TypeError(
            "[nn] forward is traced once for each input shape, so it cannot look at a tensor's "
            "numbers. Do that outside the module, on its result"
        )

    __array__ = __bool__ = __float__ = __lt__ = __le__ = __gt__ = __ge__ = _has_no_numbers
    numpy = item = tolist = _has_no_numbers

    def __eq__(self, other: object) -> bool:
        in_forward = tracing.calls is not None and isinstance(other, Symbolic)
        if in_forward or isinstance(other, int | float | np.number) or is_array(other):
            self._has_no_numbers()
        return isinstance(other, TensorSpec) and self.shape == other.shape

    def __repr__(self) -> str:
        return f"TensorSpec({self.shape})"
