"""What a `forward` reads while it is traced, and whether it draws random numbers."""

import dis
import inspect
import pickle
import random
import sys
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from .._frameworks import torch as _torch
from .._random import Generator, current_source
from ._watch import LIBRARIES, Variable, class_attributes, reachable

# A generator that is made within `forward` is gone before its state can be compared.
_GENERATOR_MAKERS = {"default_rng", "RandomState", "Random", "SystemRandom", "urandom", "secrets"}


def _state_of(generator: Any) -> Any:
    """None for what is no generator."""
    if isinstance(generator, random.SystemRandom):
        return object()
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.Generator | np.random.RandomState | Generator):
        return pickle.dumps(generator)
    if _torch.module is not None and isinstance(generator, _torch.module.Generator):
        return generator.get_state().numpy().tobytes()
    return None


def _shared_states() -> Any:
    sources = current_source(), _torch.module and _torch.module.default_generator
    return random.getstate(), pickle.dumps(np.random.get_state(False)), *map(_state_of, sources)


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _globals_in(code: CodeType) -> set[str]:
    inner = (_globals_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return {x.argval for x in dis.get_instructions(code) if x.opname == "LOAD_GLOBAL"}.union(*inner)


def _is_of_the_program(module_name: str | None) -> bool:
    """As opposed to Python's library and the installed packages."""
    package = str(module_name).partition(".")[0]
    path = getattr(sys.modules.get(str(module_name)), "__file__", None)
    is_library = package in LIBRARIES or package in sys.stdlib_module_names
    return not (is_library or path is None or "-packages" in path)


def _variables_of(function: FunctionType, names: set[str]) -> list[Variable]:
    """Its globals and closure, and what it names in the program's modules, as in `config.GAIN`."""
    found = [Variable(function.__globals__, name) for name in _globals_in(function.__code__)]
    found += map(Variable, function.__closure__ or ())
    opened = set()
    for variable in found:  # It grows, for `package.config.GAIN`.
        value = variable.value()
        if type(value) is ModuleType and value not in opened and _is_of_the_program(value.__name__):
            opened.add(value)
            found += (Variable(vars(value), name) for name in names & vars(value).keys())
    return found


class Reads:
    def __init__(self) -> None:
        self.values: dict[int, Any] = {}
        self._seen: dict[int, Any] = {}
        self._generators: list[tuple[Any, Any]] = []
        self._shared_before: Any = None
        self._makes_a_generator = False

    def note(self, value: Any) -> None:
        """Before `forward` gets it."""
        if type(value) is MethodType:
            self.note(value.__self__)
            value = value.__func__
        if id(value) not in self.values:
            self.values[id(value)] = value
            self._look_into([value])

    def note_attribute(self, module: Any, name: str, value: Any) -> None:
        self.values[id(module)] = module
        if name not in vars(module):
            self.values |= {id(x): x for x in class_attributes(type(module)) if x.name == name}
        self.note(value)

    def _look_into(self, values: list[Any]) -> None:
        for value in reachable(values, self._seen):
            if (state := _state_of(value)) is not None:
                self._generators.append((value, state))
            elif isinstance(value, MethodType):
                self._look_into([value.__func__])
            elif isinstance(value, FunctionType):
                self._look_into_function(inspect.unwrap(value))
            elif callable(value):
                self._look_into([getattr(type(value), x, None) for x in ("forward", "__call__")])

    def _look_into_function(self, function: Any) -> None:
        library = str(function.__module__).partition(".")[0]
        if library in LIBRARIES or not isinstance(function, FunctionType):
            return
        # Only from here on, so that other threads' draws mean nothing to our own models.
        self._shared_before = self._shared_before or _shared_states()
        names = _names_in(function.__code__)
        self._makes_a_generator |= bool(names & _GENERATOR_MAKERS)
        variables = _variables_of(function, names)
        self.values |= {id(x): x for x in variables}
        self._look_into([x for x in variables if _is_near(x.value(), function)])

    def drew(self) -> bool:
        return (
            self._makes_a_generator
            or any(_state_of(generator) != state for generator, state in self._generators)
            or (self._shared_before is not None and self._shared_before != _shared_states())
        )


def _is_near(value: Any, function: FunctionType) -> bool:
    """Another package's code is left alone, as it leads on without end."""
    if not isinstance(value, FunctionType | type):
        return True
    return value.__module__ == function.__module__ or _is_of_the_program(value.__module__)
