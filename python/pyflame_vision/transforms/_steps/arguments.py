"""torchvision's many ways to spell an argument, brought to the one that the native steps take."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from ... import _core
from ..._core import Kind
from ..._samples import values as _values
from ..._support.enums import InterpolationMode
from ..._support.errors import ValidationError
from ..._support.numbers import floats as floats
from ..._support.numbers import has_length as has_length
from ..._support.numbers import integer as integer
from ..._support.numbers import integers as integers
from ..._support.numbers import number as number
from .interpolation_kernel import InterpolationKernel

SizeLike: TypeAlias = int | Sequence[int]
InterpolationLike: TypeAlias = InterpolationMode | InterpolationKernel | str | int
FillLike: TypeAlias = float | Sequence[float] | None
FillByType: TypeAlias = FillLike | Mapping[Any, FillLike]
NativeFill: TypeAlias = tuple[list[float], dict[Kind, list[float]]]

_T = TypeVar("_T")
_PILLOW_FILTERS = ("NEAREST", "LANCZOS", "BILINEAR", "BICUBIC", "BOX", "HAMMING")
_INTERPOLATIONS: dict[Any, InterpolationMode] = {
    **{mode: mode for mode in InterpolationMode},
    **{mode.value: mode for mode in InterpolationMode},
    **{number: InterpolationMode[name] for number, name in enumerate(_PILLOW_FILTERS)},
}
_NATIVE_INTERPOLATIONS = {
    key: _core.Interpolation[mode.name] for key, mode in _INTERPOLATIONS.items()
}


def interpolation_mode(op: str, value: InterpolationLike) -> InterpolationMode:
    try:
        return _INTERPOLATIONS[value]
    except (KeyError, TypeError):
        error = ValidationError if isinstance(value, str | int) else TypeError
        names = ", ".join(repr(mode.value) for mode in InterpolationMode)
        raise error(f"[{op}] interpolation {value!r} is not one of {names}") from None


def interpolation(op: str, value: InterpolationLike) -> _core.Interpolation:
    try:
        return _NATIVE_INTERPOLATIONS[value]
    except (KeyError, TypeError):
        return _NATIVE_INTERPOLATIONS[interpolation_mode(op, value)]


def resize_mode(op: str, value: InterpolationLike) -> InterpolationMode | InterpolationKernel:
    return value if isinstance(value, InterpolationKernel) else interpolation_mode(op, value)


def probability(op: str, value: Any) -> float:
    p = number(op, "p", value)
    if not 0 <= p <= 1:
        raise ValidationError(f"[{op}] the probability p is {value}; it must be between 0 and 1")
    return p


def two(op: str, name: str, value: Any) -> list[float]:
    values = floats(op, name, value)
    if len(values) != 2:
        error = ValidationError if has_length(value) else TypeError
        raise error(f"[{op}] {name} must be two numbers, got {value!r}")
    return values


def pair(op: str, name: str, value: Any) -> tuple[float, float]:
    """Two numbers, or one that stands for both."""
    values = floats(op, name, value)
    if len(values) not in (1, 2):
        raise ValidationError(f"[{op}] {name} must be one number or two, got {value!r}")
    return values[0], values[-1]


bounds = two  # (min, max); the native step checks their order.


def size_pair(op: str, size: Any) -> tuple[int, int]:
    """(height, width), from one number or two."""
    sides = integers(op, "size", int(size) if isinstance(size, float) else size)
    if len(sides) not in (1, 2):
        raise ValidationError(f"[{op}] size must be one number or (height, width), got {size!r}")
    return sides[0], sides[-1]


def size_as_given(op: str, size: Any) -> Any:
    """For an attribute: a pair stays the list or tuple that it was, as torchvision prints it."""
    pair = size_pair(op, size)
    return size if isinstance(size, list) and len(size) == 2 else pair


def floats_as_given(op: str, name: str, values: Any) -> list[float]:
    return list(values) if isinstance(values, list | tuple) else floats(op, name, values)


def rect(op: str, top: Any, left: Any, height: Any, width: Any) -> tuple[int, int, int, int]:
    top, left, height, width = integers(
        op, "each of top, left, height and width", (top, left, height, width)
    )
    return top, left, height, width


def padding(op: str, value: SizeLike | None) -> tuple[int, int, int, int]:
    """(left, top, right, bottom), from one, two or four numbers."""
    sides = [0] if value is None else integers(op, "padding", value)
    if len(sides) not in (1, 2, 4):
        raise ValidationError(f"[{op}] padding takes 1, 2 or 4 numbers, got {value!r}")
    left, top, right, bottom = (sides * 4)[:4]
    return left, top, right, bottom


def padding_mode(op: str, value: str) -> _core.PaddingMode:
    modes = _core.PaddingMode.__members__
    if value not in modes:
        raise ValidationError(f"[{op}] padding_mode {value!r} is not one of {', '.join(modes)}")
    return modes[value]


def by_kind(op: str, values: Mapping[Any, _T]) -> dict[Kind, _T]:
    """A v2 dict keyed on types and "others", keyed on kinds."""
    result = dict.fromkeys(Kind, values["others"]) if "others" in values else {}
    for key, value in values.items():
        kind = _values.kind_of_type(key) if isinstance(key, type) else None
        if kind is None and key != "others" and not isinstance(key, type):
            raise TypeError(f"[{op}] the keys must be types or 'others', got {key!r}")
        if kind is not None:
            result[kind] = value
        if kind is Kind.IMAGE:
            result[Kind.FILE] = value
    return result


def fill(op: str, value: FillByType) -> NativeFill:
    if type(value) is int:
        return [value], {}

    def values(one: Any) -> list[float]:
        return [0.0] if one is None else floats(op, "fill", one)

    if isinstance(value, Mapping):
        return [0.0], {kind: values(one) for kind, one in by_kind(op, value).items()}
    return values(value), {}
