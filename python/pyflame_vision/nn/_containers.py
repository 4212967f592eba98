"""Modules that hold others in order."""

import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from ._builtin import Builtin, defined_natively
from ._module import Module


class _Ordered(Module):
    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._modules.values())

    def _name_at(self, index: int) -> str:
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"index {index} is outside the {len(self)} modules")
        return list(self._modules)[index]

    def __setitem__(self, index: int, module: Any) -> None:
        self.add_module(self._name_at(index), module)

    def _renumber(self, modules: list[Any]) -> Self:
        self._modules.clear()
        self._note_change()
        return self.extend(modules)

    def __delitem__(self, index: int | slice) -> None:
        modules = list(self)
        del modules[index]
        self._renumber(modules)

    def append(self, module: Any) -> Self:
        """Add a module at the end."""
        number = len(self)
        while str(number) in self._modules:  # A slice keeps its names.
            number += 1
        self.add_module(str(number), module)
        return self

    def extend(self, modules: Iterable[Any]) -> Self:
        """Add modules at the end."""
        for module in list(modules):
            self.append(module)
        return self

    def insert(self, index: int, module: Any) -> Self:
        """Add a module before `index`. All are then named by their places."""
        modules = list(self)
        modules.insert(index, module)
        return self._renumber(modules)


@defined_natively
class Sequential(_Ordered, Builtin):
    """Its modules in turn. They are named by a dict, if it is given one, else numbered."""

    def __init__(self, *modules: Any) -> None:
        if len(modules) == 1 and isinstance(modules[0], Mapping):
            for name, module in modules[0].items():
                self.add_module(name, module)
        else:
            self.extend(modules)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return Sequential(dict(list(self._modules.items())[index]))
        return self._modules[self._name_at(index)]

    def _in_turn(self, input: Any) -> Any:
        for module in self:  # Here and not natively, since users' modules may pass on anything.
            input = module(input)
        return input

    def forward(self, input: Any) -> Any:
        """Each module in turn, on the output of the one before."""
        return self._plans.call(self, Sequential._in_turn, (input,), {})


class ModuleList(_Ordered):
    """Holds modules, for a `forward` that calls them as it likes."""

    def __init__(self, modules: Iterable[Any] | None = None) -> None:
        self.extend(() if modules is None else modules)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return ModuleList(list(self)[index])
        return self._modules[self._name_at(index)]
