"""A module's weights."""

import operator
from collections.abc import Callable
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arrays import detached, is_array
from .._errors import ValidationError
from .._results import new_tensor
from .._tensor import Tensor
from . import _changes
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
        return compare(self.numpy(), other)

    return method


class Parameter(Symbolic):
    """A copy of `data` that a module owns, as float32 (or int64, for a counter).

    Its memory is read-only, since plans hold it repacked. `copy_` and the other methods that change
    it make the module plan again.
    """

    grad = None

    def __init__(self, data: Any, requires_grad: bool = False) -> None:
        """`requires_grad` is taken for torch's sake and ignored."""
        self._set(constant_of(data))

    @classmethod
    def _over(cls, value: _core.Value) -> Self:
        return cls.__new__(cls)._set(value)

    def _set(self, value: _core.Value) -> Self:
        self._value = value
        self._changed_at = _changes.tick()
        return self

    def _exported(self) -> Any:
        return new_tensor(self._value.tensor())

    @property
    def dtype(self) -> Any:
        """float32, or int64 for a counter."""
        return self.numpy().dtype

    @property
    def data(self) -> Self:
        """The parameter itself. Assigning to it may change its shape."""
        return self

    @data.setter
    def data(self, data: Any) -> None:
        self._set(constant_of(data))

    @property
    def requires_grad(self) -> bool:
        """Always False."""
        return False

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if wanted:
            refuse_training("requires_grad = True")

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Only False is possible."""
        self.requires_grad = requires_grad
        return self

    def numpy(self) -> NDArray[Any]:
        """A read-only view."""
        return Tensor._over(self._value.tensor()).numpy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype=dtype, copy=copy)

    def item(self) -> Any:
        """Its only value, as a Python number."""
        return self.numpy().item()

    def __float__(self) -> float:
        return float(self.item())

    def __bool__(self) -> bool:
        return bool(self.numpy())

    # Its numbers are known during a trace, so these give arrays.
    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(operator.ne)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)
    __hash__ = object.__hash__

    def __setitem__(self, index: Any, values: Any) -> None:
        edited = self.numpy().copy()
        try:
            edited[index] = Parameter(values).numpy()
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
        return type(self), (Tensor._over(self._value.tensor()),)

    def __repr__(self) -> str:
        return f"Parameter({np.array2string(self.numpy(), separator=', ', prefix='Parameter(')})"
