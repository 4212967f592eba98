"""Each typed tensor is two classes: one on our `Tensor`, and its twin on torch's.

A subclass of `torch.Tensor` cannot be made before torch is imported, and no class can become one
later. So when torch's import ends, each class is made again and takes the first one's place.
"""

import copyreg
import functools
import operator
import sys
from types import CellType, FunctionType, ModuleType
from typing import Any

PACKAGE = "pyflame_vision.tv_tensors"

TORCH_TWINS: dict[type, Any] = {}
"""By the class on our `Tensor`."""


class MatchesTwins(type):
    """Instances of a class's twin, and of torchvision's namesake, count as its own."""

    def __subclasscheck__(cls, other: type) -> bool:
        return _stands_for(cls, other)

    def __instancecheck__(cls, instance: object) -> bool:
        return _stands_for(cls, type(instance))  # type: ignore[arg-type]


class AwaitsTwin(MatchesTwins):
    """The type of the classes on our `Tensor`. With torch, new subclasses go onto the twins."""

    def __new__(
        cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any
    ) -> Any:
        twins = tuple(TORCH_TWINS.get(base, base) for base in bases)
        if twins != bases:
            return type(name, twins, namespace, **options)
        return super().__new__(cls, name, bases, namespace, **options)


def without_torch(cls: type) -> Any:
    """The class that `cls` is the twin of, or else `cls`."""
    return vars(cls).get("_without_torch", cls)


@functools.lru_cache(maxsize=1024)
def _stands_for(cls: type, other: type) -> bool:
    twins = cls, without_torch(cls), TORCH_TWINS.get(cls, cls)
    if any(type.__subclasscheck__(twin, other) for twin in twins):
        return True
    return cls.__module__ == PACKAGE and any(
        base.__name__ == cls.__name__ and base.__module__.startswith("torchvision.tv_tensors")
        for base in other.__mro__
    )


def _reduce_class(cls: type) -> Any:
    """Pickle finds a class by its name, which the twin has taken."""
    return (operator.getitem, ([TORCH_TWINS[cls]], 0)) if cls in TORCH_TWINS else cls.__qualname__


copyreg.pickle(AwaitsTwin, _reduce_class)


def _for_class(member: Any, cell: CellType) -> Any:
    """A method whose `super()` starts from the class in `cell`."""
    if type(member) in (classmethod, staticmethod):
        return type(member)(_for_class(member.__func__, cell))
    if type(member) is property:
        parts = (_for_class(part, cell) for part in (member.fget, member.fset, member.fdel))
        return property(*parts)
    if not isinstance(member, FunctionType) or "__class__" not in member.__code__.co_freevars:
        return member
    cells = dict(zip(member.__code__.co_freevars, member.__closure__ or (), strict=True))
    closure = tuple((cells | {"__class__": cell}).values())
    copy = FunctionType(member.__code__, member.__globals__, None, member.__defaults__, closure)
    copy.__kwdefaults__ = member.__kwdefaults__
    return functools.update_wrapper(copy, member)


def _twin_of(cls: type) -> Any:
    if cls not in TORCH_TWINS and isinstance(cls, AwaitsTwin):
        cell = CellType()
        generated = ("__dict__", "__weakref__", *vars(cls).get("__slots__", ()))
        namespace = {
            name: _for_class(member, cell)
            for name, member in vars(cls).items()
            if name not in generated
        }
        namespace.update(__qualname__=cls.__qualname__, __classcell__=cell, _without_torch=cls)
        TORCH_TWINS[cls] = type(cls.__name__, tuple(map(_twin_of, cls.__bases__)), namespace)
    return TORCH_TWINS.get(cls, cls)


def make_twins(root: type, twin: type) -> None:
    """Give each subclass of `root` a twin under `twin`, and put it wherever a module names it."""
    TORCH_TWINS[root] = twin
    waiting: list[type] = root.__subclasses__()
    while waiting:
        cls = waiting.pop()
        if type(cls) is AwaitsTwin:  # A user's own metaclass could not make a torch class.
            _twin_of(cls)
            waiting += cls.__subclasses__()
    for module in list(sys.modules.values()):
        if type(module) is ModuleType:
            names = vars(module)
            for name, value in list(names.items()):
                if type(value) is AwaitsTwin:
                    names[name] = TORCH_TWINS.get(value, value)
