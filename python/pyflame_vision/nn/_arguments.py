"""torch's ways to give a window."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from .. import _core
from .._support.errors import ValidationError
from .._support.numbers import integers

Pair: TypeAlias = int | Sequence[int]


def pair(op: str, name: str, value: Any) -> tuple[int, int]:
    sides = integers(op, name, value)
    if len(sides) not in (1, 2):
        raise ValidationError(f"[{op}] {name} must be one number or two, got {value!r}")
    return sides[0], sides[-1]


def output_size(op: str, value: Any) -> tuple[int, int]:
    """None, for a side that stays, becomes -1."""
    sides = value if isinstance(value, Sequence) else [value]
    return pair(op, "output_size", [-1 if side is None else side for side in sides])


def sliding(
    op: str, stride: Pair, padding: Pair | str, dilation: Pair = 1, ceil_mode: bool = False
) -> _core.Sliding:
    is_named = isinstance(padding, str)
    if is_named and op.lower() != "conv2d":
        raise ValidationError(f"[{op}] padding must be one number or two, got {padding!r}")
    if is_named and padding not in ("same", "valid"):
        raise ValidationError(f"[{op}] padding {padding!r} is neither 'same' nor 'valid'")
    return _core.Sliding(
        pair(op, "stride", stride),
        pair(op, "padding", 0 if is_named else padding),
        pair(op, "dilation", dilation),
        is_named and padding == "same",
        bool(ceil_mode),
    )
