"""What the ops' classes share."""

import inspect
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

from .._frameworks import torch as _torch
from .._support.errors import ValidationError
from ..transforms._steps import arguments as parse

ShapeLike: TypeAlias = Sequence[int] | Any
"""A shape, or anything that has one."""

_T = TypeVar("_T")


def shape_of(op: str, value: ShapeLike) -> tuple[int, ...]:
    return tuple(parse.integers(op, "each side of a shape", getattr(value, "shape", value))[:8])


def choice(op: str, name: str, value: Any, members: dict[str, _T]) -> _T:
    """`value` is a name, or an enum such as InterpolationMode whose value is one."""
    key = getattr(value, "value", value)
    if not isinstance(key, str) or key not in members:
        raise ValidationError(f"[{op}] {name} {value!r} is not one of {', '.join(members)}")
    return members[key]


class Op(_torch.Module):
    """An op with its settings, which are attributes. With torch imported it is an `nn.Module`."""

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        if self._has_hooks():
            return _torch.module.nn.Module.__call__(self, *inputs, **named)
        return self.forward(*inputs, **named)

    def __repr__(self) -> str:
        names = [name for name in inspect.signature(type(self)).parameters if name in vars(self)]
        settings = ", ".join(f"{name}={getattr(self, name)}" for name in names)
        return f"{type(self).__name__}({settings})"
