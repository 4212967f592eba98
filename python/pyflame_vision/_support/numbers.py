"""Numbers from users' arguments, with errors that name the argument."""

import operator
from typing import Any

from .errors import ValidationError


def integer(op: str, name: str, value: Any) -> int:
    if type(value) is not int:
        try:
            value = int(value) if value == int(value) else operator.index(value)
        except (TypeError, ValueError, OverflowError):
            raise TypeError(f"[{op}] {name} must be a whole number, got {value!r}") from None
    if not -(2**31) < value < 2**31:
        raise ValidationError(f"[{op}] {name} is {value}, far beyond any image")
    whole: int = value
    return whole


def integers(op: str, name: str, value: Any) -> list[int]:
    if type(value) in (tuple, list):
        return [x if type(x) is int and 0 <= x < 2**31 else integer(op, name, x) for x in value]
    if type(value) is int or isinstance(value, str) or not has_length(value):
        return [integer(op, name, value)]
    return [integer(op, name, item) for item in value]


def has_length(value: Any) -> bool:
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0


def floats(op: str, name: str, value: Any) -> list[float]:
    try:
        if type(value) in (tuple, list):
            return [float(item) for item in value]
        if hasattr(value, "reshape"):
            return [float(item) for item in value.reshape(-1).tolist()]
        if not isinstance(value, str):
            return [float(item) for item in value] if has_length(value) else [float(value)]
    except (TypeError, ValueError):
        pass
    raise TypeError(f"[{op}] {name} must be a number or a sequence of numbers, got {value!r}")


def number(op: str, name: str, value: Any) -> float:
    if type(value) is float:
        return value
    if isinstance(value, str) or not hasattr(value, "__float__"):
        raise TypeError(f"[{op}] {name} must be a number, got {value!r}")
    return float(value)
