"""Under `torch.compile`, our functions run as they are, between the compiled graphs.

Dynamo cannot follow native code, and fails on some of it. `torch.compiler.disable` would wrap each
function, at a price on every call, so we set the marks that Dynamo reads instead.
"""

from collections.abc import Iterable, Iterator
from types import FunctionType
from typing import Any

from . import torch as _torch

_PACKAGE = "pyflame_vision"


def _functions_of(values: Iterable[Any]) -> Iterator[FunctionType]:
    classes: set[type] = set()
    for value in values:
        if isinstance(value, FunctionType):
            yield value
        elif isinstance(value, type):
            classes.update(base for base in value.__mro__ if base.__module__.startswith(_PACKAGE))
    for cls in classes - {_torch.Module}:  # Dynamo reads a module's attributes through that one.
        for name, member in vars(cls).items():
            function = getattr(member, "__func__", member)
            is_entry = not name.startswith("_") or name in ("__call__", "__init__", "__new__")
            if is_entry and isinstance(function, FunctionType):
                yield function


def keep_uncompiled(values: Iterable[Any]) -> None:
    """These functions, and the public methods of these classes, with all that they call."""
    entries = list(values)

    def mark(torch: Any) -> None:
        frames = getattr(getattr(torch._C, "_dynamo", None), "eval_frame", None)
        for function in _functions_of(entries):
            vars(function)["_torchdynamo_disable"] = True  # A caller's graph ends at the call.
            if frames is not None and hasattr(frames, "set_code_exec_strategy"):
                skip = frames._FrameAction.SKIP
                strategy = frames._FrameExecStrategy(skip, skip)
                frames.set_code_exec_strategy(function.__code__, strategy)

    _torch.when_imported(mark)
