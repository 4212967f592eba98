"""Reading the JSON files of a repository, where every setting must be accounted for."""

import math
from collections.abc import Collection, Mapping
from typing import Any


class Settings:
    """A JSON object. What has not been read or passed over by `finish()` is an error.

    A null counts as absent, but `nulls` lists them. Errors are ValueErrors that name the setting;
    `Repository.understanding` adds the file.
    """

    def __init__(self, values: Any, within: str = "") -> None:
        if not isinstance(values, Mapping):
            raise ValueError(f"{within or 'it'} must be an object, got {_shown(values)}")
        self._values = {name: value for name, value in values.items() if value is not None}
        self.nulls = values.keys() - self._values.keys()
        self._unread = set(self._values)
        self.asked: dict[str, Any] = {}
        """What was read, with the defaults that stood in."""
        self._prefix = f"{within}." if within else ""

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def get(self, name: str, default: Any = None) -> Any:
        self._unread.discard(name)
        self.asked[name] = self._values.get(name, default)
        return self.asked[name]

    def section(self, name: str) -> "Settings":
        return Settings(self.get(name, {}), self._prefix + name)

    def error(self, name: str, wanted: str) -> ValueError:
        value = _shown(self._values.get(name))
        return ValueError(f"{self._prefix}{name} is {value}, but only {wanted} can be followed")

    def choice(self, name: str, *allowed: Any) -> Any:
        """One of `allowed`, by default the first."""
        value = self.get(name, allowed[0])
        if value not in allowed:
            raise self.error(name, " or ".join(map(repr, allowed)))
        return value

    def flag(self, name: str, default: bool) -> bool:
        return bool(self.choice(name, default, not default))

    def integer(self, name: str, default: int, least: int = 1) -> int:
        value = self.get(name, default)
        if type(value) is not int or value < least:
            raise self.error(name, f"an integer of at least {least}")
        return value

    def positive(self, name: str, default: float) -> float:
        value = self.get(name, default)
        if not (_is_number(value) and value > 0):
            raise self.error(name, "a positive number")
        return float(value)

    def square(self, name: str, default: int) -> int:
        """A side, given once or twice."""
        value = self.get(name, default)
        sides = value if isinstance(value, list) else [value, value]
        if not (are_sides(sides, 2) and sides[0] == sides[1]):
            raise self.error(name, "a square size")
        return int(sides[0])

    def per_channel(self, name: str, default: tuple[float, ...]) -> list[float]:
        value = self.get(name, list(default))
        values = value if isinstance(value, list) else [value]
        if not (values and all(map(_is_number, values))):
            raise self.error(name, "a number, or one for each channel")
        return values

    def labels(self, name: str) -> list[str] | None:
        """Class names: a list, or an object from each index."""
        names = self.get(name)
        if isinstance(names, dict):
            names = [names.get(str(index)) for index in range(len(names))]
        if names is not None and not (
            isinstance(names, list) and all(type(each) in (str, int) for each in names)
        ):
            raise self.error(name, "a name for each class from 0 on")
        return list(map(str, names)) if names else None

    def pass_over(self, *names: str) -> None:
        """These have no effect on the results."""
        self._unread.difference_update(names)

    def finish(self, without_effect: Collection[str] = ()) -> None:
        if unknown := sorted(self._unread.difference(without_effect)):
            shown = (f"{self._prefix}{name} = {_shown(self._values[name])}" for name in unknown)
            raise ValueError(f"it sets {', '.join(shown)}, which cannot be followed")


def are_sides(values: Any, count: int) -> bool:
    return (
        isinstance(values, list)
        and len(values) == count
        and all(type(side) is int and side > 0 for side in values)
    )


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _shown(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
