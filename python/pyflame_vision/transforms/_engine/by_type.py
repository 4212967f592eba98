"""A table keyed on the type of an input."""

from collections.abc import Callable
from typing import TypeVar

_T = TypeVar("_T")


class ByType(dict[type, _T]):
    """Works out a type's entry when it first meets that type. After that it is a plain dict."""

    def __init__(self, entry_for: Callable[[type], _T]) -> None:
        super().__init__()
        self._entry_for = entry_for

    def __missing__(self, cls: type) -> _T:
        return self.setdefault(cls, self._entry_for(cls))
