"""The kernels that users register for their own `TVTensor` subclasses."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

from .. import _torch
from .._tree import leaves_of
from ..tv_tensors._twins import TORCH_TWINS

Kernel: TypeAlias = Callable[..., Any]

KERNELS: dict[type, dict[Kernel, Kernel]] = {}
"""By class, then by the functional that they stand in for."""


def _extend_to_twins(_: object) -> None:
    KERNELS.update({TORCH_TWINS.get(cls, cls): kernels for cls, kernels in KERNELS.items()})


_torch.when_imported(_extend_to_twins)


def kernels_for(value: Any) -> dict[Kernel, Kernel]:
    found: dict[Kernel, Kernel] = {}
    for cls in reversed(type(value).__mro__):
        found.update(KERNELS.get(cls, ()))
    return found


def has_kernels(sample: Any) -> bool:
    return any(map(kernels_for, leaves_of(sample)))


def options_of(functional: Kernel) -> list[inspect.Parameter]:
    """Its parameters after the input."""
    return list(inspect.signature(functional).parameters.values())[1:]


def kernel_of_caller(value: Any) -> Kernel | None:
    """The kernel for the functional that is running, bound to that call's arguments.

    They are read from the stack, so that functionals need no wrapper, which every call would pay
    for.
    """
    by_code = {functional.__code__: functional for functional in kernels_for(value)}
    frame = inspect.currentframe()
    while by_code and frame and frame.f_globals.get("__name__", "").startswith("pyflame_vision."):
        if functional := by_code.get(frame.f_code):
            named = {option.name: frame.f_locals[option.name] for option in options_of(functional)}
            return functools.partial(kernels_for(value)[functional], **named)
        frame = frame.f_back
    return None
