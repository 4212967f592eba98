"""The kernels that users register for their own `TVTensor` subclasses, and the ways to them."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar, cast

from ...tv_tensors._twins import without_torch
from .by_type import ByType

Kernel: TypeAlias = Callable[..., Any]
_F = TypeVar("_F", bound=Kernel)

_registered: dict[type, dict[Kernel, Kernel]] = {}


def own_kernels(cls: type) -> Mapping[Kernel, Kernel]:
    return _registered.get(without_torch(cls), {})


def _inherited_kernels(cls: type) -> dict[Kernel, Kernel]:
    found: dict[Kernel, Kernel] = {}
    for base in reversed(cls.__mro__):
        found.update(own_kernels(base))
    return found


KERNELS = ByType(_inherited_kernels)
"""By the input's type, then by the functional that they stand in for."""

MAY_HOLD_KERNELS = ByType(lambda cls: issubclass(cls, dict | list | tuple) or bool(KERNELS[cls]))

DISPATCHING: set[Kernel] = set()
"""The functionals that look for a kernel."""


def add_kernel(cls: type, functional: Kernel, kernel: Kernel) -> None:
    _registered.setdefault(without_torch(cls), {})[functional] = kernel
    KERNELS.clear()
    MAY_HOLD_KERNELS.clear()


def has_kernels(sample: Any) -> bool:
    if isinstance(sample, dict):
        sample = sample.values()
    elif not isinstance(sample, (list, tuple)):
        return bool(KERNELS[type(sample)])
    for part in sample:  # noqa: SIM110 - every nested call pays for this, and `any` is slower.
        if MAY_HOLD_KERNELS[type(part)] and has_kernels(part):
            return True
    return False


def dispatching(function: _F) -> _F:
    """A v2 functional: where its input's type has a kernel, that gets the arguments, by name."""
    first = function.__code__.co_varnames[0]

    @functools.wraps(function)
    def functional(*arguments: Any, **named: Any) -> Any:
        kernels = KERNELS[type(arguments[0] if arguments else named.get(first))]
        if functional not in kernels:
            return function(*arguments, **named)
        bound = inspect.signature(function).bind(*arguments, **named)
        bound.apply_defaults()
        return kernels[functional](bound.arguments.pop(first), **bound.arguments)

    DISPATCHING.add(functional)
    return cast(_F, functional)


class StandsFor:
    """The call of a functional that a class stands for, so that registered kernels reach it.

    Each name is a parameter, filled from the draw or else the attribute of that name; a pair is
    (parameter, draw or attribute). `constants` are passed as they are.
    """

    def __init__(self, functional: Kernel, *names: str | tuple[str, str], **constants: Any) -> None:
        self.functional = functional
        self._sources = dict((name, name) if isinstance(name, str) else name for name in names)
        self._constants = constants

    def arguments(self, transform: object, params: Mapping[str, Any], cls: type) -> dict[str, Any]:
        found = {
            name: for_type(params[source] if source in params else getattr(transform, source), cls)
            for name, source in self._sources.items()
        }
        return found | self._constants


def for_type(value: Any, cls: type) -> Any:
    """An argument that may be a dict by type, as `fill` may."""
    return value.get(cls, value.get("others")) if isinstance(value, Mapping) else value
