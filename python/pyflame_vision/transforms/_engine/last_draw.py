"""The `last_*` attributes: what a transform drew in its latest call."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, Self, TypeVar, overload

_T = TypeVar("_T")


class LastDraw(Generic[_T]):
    """Reads the draws that have these keys, or else the one that has its own name."""

    def __init__(
        self, convert: Callable[[Sequence[float]], _T], what: str, keys: tuple[str, ...]
    ) -> None:
        self._convert = convert
        self._keys = keys
        self.__doc__ = f"{what}, in the latest call; None if there was no such draw."

    def __set_name__(self, owner: Any, name: str) -> None:
        self._keys = self._keys or (name.removeprefix("last_"),)

    @overload
    def __get__(self, transform: None, owner: type) -> Self: ...
    @overload
    def __get__(self, transform: object, owner: type) -> _T | None: ...
    def __get__(self, transform: Any, owner: type) -> Self | _T | None:
        if transform is None:
            return self
        draws = transform.last_draws
        values = [value for key in self._keys for value in draws.get(key, ())]
        return self._convert(values) if values else None


def last_value(convert: Callable[[float], _T], what: str, *keys: str) -> LastDraw[_T]:
    return LastDraw(lambda values: convert(values[0]), what, keys)


def last_values(convert: Callable[[float], _T], what: str, *keys: str) -> LastDraw[tuple[_T, ...]]:
    return LastDraw(lambda values: tuple(map(convert, values)), what, keys)
