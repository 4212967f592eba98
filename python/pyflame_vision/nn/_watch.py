"""What a trace took for constant, and whether it still is."""

import collections
import contextlib
import dataclasses
import functools
import itertools
import operator
import sys
from collections.abc import Iterable, Iterator
from types import BuiltinMethodType, CellType, MethodType
from typing import Any, NamedTuple

import numpy as np

from .._frameworks import torch as _torch
from .._tensor import Tensor
from . import _changes
from ._parameter import Parameter

_SEQUENCES = list, set, collections.deque, bytearray
_NAMESPACES = "SimpleNamespace", "Namespace", "UserDict", "UserList", "ChainMap"
LIBRARIES = "pyflame_vision", "torch", "numpy"


class ClassAttribute(NamedTuple):
    """No instance learns of an assignment to one."""

    owner: type
    name: str

    def value(self) -> Any:
        return getattr(self.owner, self.name, None)


class Variable:
    """A global, as a name in its module's dict, or a cell of a closure."""

    __slots__ = ("_home", "_name")

    def __init__(self, home: dict[str, Any] | CellType, name: str = "") -> None:
        self._home, self._name = home, name

    def value(self) -> Any:
        if isinstance(self._home, dict):
            return self._home.get(self._name)
        with contextlib.suppress(ValueError):  # It is empty.
            return self._home.cell_contents


_Place = ClassAttribute | Variable


def class_attributes(kind: type) -> Iterator[ClassAttribute]:
    """The data that a class of the user's holds, as opposed to its methods and properties."""
    for base in kind.__mro__:
        package = str(base.__module__).partition(".")[0]
        if package not in LIBRARIES and package not in sys.stdlib_module_names:
            for name, value in vars(base).items():
                if not (name.startswith(("__", "_abc_")) or hasattr(type(value), "__get__")):
                    yield ClassAttribute(kind, name)


def is_ours(value: Any) -> bool:
    """Whether it is one of our modules."""
    return hasattr(type(value), "_last_change")


def _holds_settings(value: Any) -> bool:
    """Not so a logger, a lock or a function, which lead to the whole program."""
    kind = type(value)
    is_standard = str(kind.__module__).partition(".")[0] in sys.stdlib_module_names
    is_opaque = isinstance(value, type | _Place | Parameter | Tensor | np.ndarray)
    if is_opaque or _torch.is_tensor(value):
        return False
    return not is_standard or kind.__name__ in _NAMESPACES or dataclasses.is_dataclass(value)


def _slots_of(value: Any) -> list[Any]:
    slots = (vars(kind).get("__slots__", ()) for kind in type(value).__mro__)
    names = (name for each in slots for name in ([each] if isinstance(each, str) else each))
    return [getattr(value, name, None) for name in names if not name.startswith("__")]


def reachable(roots: Iterable[Any], seen: dict[int, Any]) -> Iterator[Any]:
    """The roots and all that they hold, short of our modules' insides, unless already `seen`."""
    waiting = list(roots)
    while waiting:
        value = waiting.pop()
        if value is None or type(value) in (str, int, float, bool) or id(value) in seen:
            continue
        seen[id(value)] = value
        yield value
        if is_ours(value):
            continue
        if isinstance(value, _Place):
            waiting.append(value.value())
        elif isinstance(value, type):
            waiting += class_attributes(value)
        elif isinstance(value, MethodType | BuiltinMethodType):
            waiting.append(value.__self__)
        elif isinstance(value, functools.partial):
            waiting += value.func, value.args, value.keywords
        elif isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, (tuple, *_SEQUENCES)):
            waiting += value
        if _holds_settings(value):
            waiting += [getattr(value, "__dict__", None), type(value), *_slots_of(value)]


def _numbers_of(array: Any) -> Any:
    array = array.cpu()._bits() if isinstance(array, Tensor) else array
    return array.shape, array.dtype, array.tobytes()


def _same_tensor(tensor: Any, copy: Any) -> bool:
    if tensor.equal(copy):
        return True
    is_alike = tensor.shape == copy.shape and tensor.dtype == copy.dtype
    return is_alike and bool(tensor.allclose(copy, 0, 0, equal_nan=True))


class _Contents:
    """Containers and arrays do not say when they change, so they are compared."""

    def __init__(self, values: list[Any]) -> None:
        dicts = [x for x in values if isinstance(x, dict)]
        self._containers = [*dicts, *(x for x in values if isinstance(x, _SEQUENCES))]
        self._lengths = list(map(len, self._containers))
        self._filled = [*filter(len, self._containers), *(x.values() for x in dicts if x)]
        self._slotted = [x for x in values if _holds_settings(x) and _slots_of(x)]
        self._places = [x for x in values if isinstance(x, _Place)]
        self._items = list(self._current_items())
        self._arrays = [(x, _numbers_of(x)) for x in values if isinstance(x, np.ndarray | Tensor)]
        self._tensors = [(x, x.detach().clone()) for x in values if _torch.is_tensor(x)]

    def __bool__(self) -> bool:
        return bool(self._containers or self._items or self._arrays or self._tensors)

    def _current_items(self) -> Iterator[Any]:
        in_places = (place.value() for place in self._places)
        return itertools.chain(*self._filled, in_places, *map(_slots_of, self._slotted))

    def are_unchanged(self) -> bool:
        return (
            list(map(len, self._containers)) == self._lengths
            and all(map(operator.is_, self._current_items(), self._items))
            and all(_numbers_of(array) == numbers for array, numbers in self._arrays)
            and all(itertools.starmap(_same_tensor, self._tensors))
        )


class Watch:
    """What a module, and the values that its `forward` read, were when its plans were made."""

    def __init__(self, module: Any, read: Iterable[Any]) -> None:
        values = list(reachable([*module._foreign_modules(), *read], {}))
        own = {id(part) for part in module.modules()}
        # The module is not kept, since it keeps this: a cycle would delay freeing its memory.
        self._strays = [x for x in values if is_ours(x) and id(x) not in own]
        self._loose = [x for x in values if isinstance(x, Parameter)]
        self._contents = _Contents(values) or None
        self._checked_at = _changes.now
        self.parameters = list(module.parameters())
        self.mirrored: list[Parameter] = []
        self._changed_at = self._last_change(module)

    def _last_change(self, module: Any) -> int:
        modules = module, *self._strays
        held = [x for each in modules for x in (*each.parameters(), *each.buffers())]
        weights = [x for x in (*held, *self._loose) if isinstance(x, Parameter)]
        self.mirrored = [weight for weight in weights if weight._has_mirrors()]
        for weight in self.mirrored:
            weight._settle()
        latest: int = max(each._last_change() for each in modules)
        return max([latest, *(weight._changed_at for weight in weights)])

    def still_is(self, module: Any) -> bool:
        for weight in self.mirrored:
            weight._settle()
        if self._checked_at != (now := _changes.now):
            if self._last_change(module) != self._changed_at:
                return False
            self._checked_at = now
        return self._contents is None or self._contents.are_unchanged()
