"""A module's weights."""

import operator
import weakref
from collections.abc import Callable
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arrays.plain import detached, is_array
from .._arrays.results import prefers_torch
from .._arrays.sharing import as_array
from .._support.errors import ValidationError
from .._tensor import Tensor
from . import _changes
from ._mirrors import Mirror
from ._symbolic import Symbolic, copied, specs_in, tracing


def refuse_training(what: str) -> NoReturn:
    raise NotImplementedError(
        f"[nn] {what} asks for training, but these models only infer. Train torchvision's model of "
        "the same name, and bring the result here with model.load_state_dict(trained.state_dict())"
    )


def constant_of(data: Any) -> _core.Value:
    if isinstance(data, Parameter):
        return data._value
    if str(getattr(data, "dtype", "")).endswith("bool"):
        raise ValidationError(
            "[Parameter] a module holds floats, and 0 and 1 do not always mean what bools do. "
            "Convert the mask yourself: to 0 and 1 to multiply by it, to 0 and -inf for attention"
        )
    return copied(data)


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(self: "Parameter", other: Any) -> Any:
        if isinstance(other, Parameter) or is_array(other):
            other = np.asarray(detached(other))
        return compare(self._numbers(), other)

    return method


def _nothing() -> None:
    """As a weak reference to what is gone."""


class Parameter(Symbolic):
    """A copy of `data` that a module owns, as float32 (or int64, for a counter).

    An edit, here or through a torch view, makes the module plan again. NumPy views are read-only.
    """

    grad = None
    _is_frozen = False
    # Weak references: to the mirror of its views, to the tensor that a torch parent lists among its
    # parameters, and to that tensor's mirror.
    _mirror: Callable[[], Mirror | None] = staticmethod(_nothing)
    _stand_in: Callable[[], Any] = staticmethod(_nothing)
    _follower: Callable[[], Mirror | None] = staticmethod(_nothing)

    def __init__(self, data: Any, requires_grad: bool = False) -> None:
        """`requires_grad` is taken for torch's sake and ignored."""
        self._set(constant_of(data))

    @classmethod
    def _over(cls, value: _core.Value) -> Self:
        return cls.__new__(cls)._set(value)

    def _set(self, value: _core.Value) -> Self:
        self._stored = value
        mirror = self._mirror()
        if mirror is not None and mirror.shows is not value and mirror.holds(value):
            mirror.shows = value  # A state dict that is loaded back can still be edited.
        if (follower := self._follower()) is not None:
            old, new = follower.shows.tensor(), value.tensor()
            if (old.shape, old.dtype) == (new.shape, new.dtype):
                follower.follow()
            else:
                self._follower = self._stand_in = _nothing
        self._changed_at = _changes.tick()
        return self

    @property
    def _value(self) -> _core.Value:  # type: ignore[override]
        self._settle()
        return self._stored

    def _numbers(self) -> NDArray[Any]:
        return Tensor._over(self._value.tensor()).numpy()

    def _has_mirrors(self) -> bool:
        return self._mirror() is not None or self._follower() is not None

    def _settle(self) -> None:
        if (mirror := self._mirror()) is not None:
            mirror.settle()
        if (mirror := self._follower()) is not None:
            mirror.settle()

    def _take_from(self, mirror: Mirror, numbers: NDArray[Any]) -> None:
        mirror.shows = value = copied(numbers)
        self._set(value)

    def _current_mirror(self) -> Mirror:
        mirror = self._mirror()
        if mirror is None or self._value is not mirror.shows:
            self._mirror = weakref.ref(mirror := Mirror(self))
        return mirror

    def _exported(self) -> Any:
        if prefers_torch():
            return self._current_mirror().tensor()
        return Tensor._over(self._value.tensor())

    def _viewed(self, view: Callable[[NDArray[Any]], NDArray[Any]]) -> Any:
        part = view(whole := self._numbers())
        if not prefers_torch():
            return Tensor(part)
        offset = (part.ctypes.data - whole.ctypes.data) // part.itemsize if part.size else 0
        return self._current_mirror().tensor(part, offset)

    def _for_torch(self, is_learned: bool) -> Any:
        if (tensor := self._stand_in()) is None:
            mirror = self._follower() or Mirror(self)
            tensor = mirror.tensor()
            tensor.requires_grad = is_learned and not self._is_frozen and tensor.is_floating_point()
            tensor._is_param = is_learned
            self._follower, self._stand_in = weakref.ref(mirror), weakref.ref(tensor)
        return tensor

    @property
    def dtype(self) -> Any:
        """float32, or int64 for a counter."""
        return self._numbers().dtype

    @property
    def data(self) -> Self:
        """The parameter itself. Assigning to it may change its shape."""
        return self

    @data.setter
    def data(self, data: Any) -> None:
        self._set(constant_of(data))

    @property
    def requires_grad(self) -> bool:
        """Always False. Setting it so says that a torch parent is to train without this."""
        return False

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if wanted:
            refuse_training("requires_grad = True")
        self._is_frozen = True
        if (tensor := self._stand_in()) is not None:
            tensor.requires_grad = False

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Only False is possible."""
        self.requires_grad = requires_grad
        return self

    def numpy(self) -> NDArray[Any]:
        """A read-only view."""
        return np.asarray(self._current_mirror())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return as_array(self.numpy(), dtype, copy)

    def item(self) -> Any:
        """Its only value, as a Python number."""
        return self._numbers().item()

    def __float__(self) -> float:
        return float(self.item())

    def __bool__(self) -> bool:
        return bool(self._numbers())

    # Its numbers are known during a trace, so these give arrays.
    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(operator.ne)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)
    __hash__ = object.__hash__

    def __setitem__(self, index: Any, values: Any) -> None:
        edited = self._numbers().copy()
        try:
            edited[index] = Parameter(values)._numbers()
        except ValueError as error:
            raise ValidationError(f"[Parameter] {error}") from None
        self._set(constant_of(edited))

    def copy_(self, values: Any) -> Self:
        """Take these values, which are broadcast."""
        self[...] = values
        return self

    fill_ = copy_

    def zero_(self) -> Self:
        """Set every value to 0."""
        return self.copy_(0)

    def _updated(self, operation: Callable[[Any, Any], Any], other: Any) -> Any:
        result = operation(self, other)
        return result if tracing.calls is not None or specs_in(result) else self.copy_(result)

    def __iadd__(self, other: Any) -> Any:
        return self._updated(operator.add, other)

    def __isub__(self, other: Any) -> Any:
        return self._updated(operator.sub, other)

    def __imul__(self, other: Any) -> Any:
        return self._updated(operator.mul, other)

    def __itruediv__(self, other: Any) -> Any:
        return self._updated(operator.truediv, other)

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"_is_frozen": True} if self._is_frozen else None
        return type(self), (Tensor._over(self._value.tensor()),), state

    def __repr__(self) -> str:
        return f"Parameter({np.array2string(self._numbers(), separator=', ', prefix='Parameter(')})"
