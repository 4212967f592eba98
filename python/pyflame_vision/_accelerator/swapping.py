"""Redirecting a function in place, so that every name that is already bound to it follows.

The function keeps its identity, signature and source position. So it pickles as before, and
TorchScript, which reads source files, compiles the original.
"""

import inspect
import os
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from .._frameworks import torch as _torch
from .._samples.deferred import Pending


def is_original(function: object, package: str) -> bool:
    """Whether it is the package's own, and not something that a program put in its place."""
    code = getattr(function, "__code__", None)
    folder = os.path.dirname(sys.modules[package].__file__ or "") + os.sep
    return (
        type(function) is FunctionType and code is not None and code.co_filename.startswith(folder)
    )


class Swap:
    """`handler` gets every argument by position, with the defaults filled in."""

    def __init__(self, function: Any) -> None:
        self._function, self._code = function, function.__code__
        self.original = FunctionType(self._code, function.__globals__, None, function.__defaults__)

    @staticmethod
    def fits(function: Any, handler: Callable[..., Any]) -> bool:
        """Whether it has as many parameters as the handler. Another version's may not."""
        if (
            function.__closure__
            or function.__kwdefaults__
            or function.__code__.co_flags & inspect.CO_VARKEYWORDS
        ):
            return False
        ours, theirs = inspect.signature(handler).parameters, inspect.signature(function).parameters
        return [one.kind for one in ours.values()] == [one.kind for one in theirs.values()]

    def redirect(self, handler: Callable[..., Any], is_traceable: bool, unless: str) -> None:
        """`unless` is a test of the first argument, `{0}`, that goes straight to the original.
        It may name `{slot}.Pending` and `{slot}.Tensor`.

        dill hashes a program's function with the globals that it reaches through ours. So the new
        code names one global, which dill does not look into, and holds the old code as a constant.
        """
        code = self._code
        slot = "_accelerated_" + code.co_qualname.replace(".", "_")
        # It stays after `undo`, for a thread that has just entered the new code.
        targets = self._function.__globals__.setdefault(slot, type(slot, (), {}))
        targets.ours, targets.original = handler, self.original
        targets.Pending, targets.Tensor = Pending, _torch.tensor_class
        tests = [unless.format(code.co_varnames[0], slot=slot)] if unless else []
        if is_traceable:  # torch.compile follows the call, and must find only the original.
            targets.is_traced = _torch.module.compiler.is_compiling
            tests.insert(0, f"{slot}.is_traced()")
        target = f"{slot}.original if {' or '.join(tests) or False} else {slot}.ours"
        names = ", ".join(_parameters(self._function))
        made: dict[str, Any] = {}
        exec(f"def redirected({names}): return ({target})({names})", made)
        redirected = made["redirected"].__code__
        self._function.__code__ = redirected.replace(
            co_consts=(*redirected.co_consts, code),
            co_name=code.co_name,
            co_qualname=code.co_qualname,
            co_filename=code.co_filename,
            co_firstlineno=code.co_firstlineno,
        )

    def undo(self) -> None:
        self._function.__code__ = self._code


def _parameters(function: Any) -> list[str]:
    found = inspect.getargs(function.__code__)
    return found.args + ([f"*{found.varargs}"] if found.varargs else [])
