"""The `last_*` attributes: what a transform drew in its latest call."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, Self, TypeVar, overload

_T = TypeVar("_T")


class LastDraw(Generic[_T]):
    def __init__(self, convert: Callable[[Sequence[float]], _T], what: str) -> None:
        self._convert = convert
        self.__doc__ = f"{what}, in the latest call; None if there was no such draw."

    def __set_name__(self, owner: Any, name: str) -> None:
        self._key = name.removeprefix("last_")
        owner._logs_draws = True

    @overload
    def __get__(self, transform: None, owner: type) -> Self: ...
    @overload
    def __get__(self, transform: object, owner: type) -> _T | None: ...
    def __get__(self, transform: object, owner: type) -> Self | _T | None:
        if transform is None:
            return self
        log = transform.__dict__.get("_log")
        values = None if log is None else log.read().get(self._key)
        return None if values is None else self._convert(values)


def last_value(convert: Callable[[float], _T], what: str) -> LastDraw[_T]:
    return LastDraw(lambda values: convert(values[0]), what)


def last_values(convert: Callable[[float], _T], what: str) -> LastDraw[tuple[_T, ...]]:
    return LastDraw(lambda values: tuple(map(convert, values)), what)
