"""The sizes that transformers' processors resize to, with the same rounding of floats."""

import math
from collections.abc import Sequence
from typing import TypeAlias

from .._support.errors import ValidationError

Size: TypeAlias = tuple[int, int]
"""(height, width)"""
_MOST_SLENDER = 200


def between_edges(size: Size, shortest: int, longest: int) -> Size:
    """The shorter side becomes `shortest`, unless the longer would then pass `longest`."""
    short, long = sorted(size)
    exact = longest * short / long if long / short * shortest > longest else shortest
    if round(exact) == short:
        return size
    sides = (round(exact), int(exact * long / short))
    return sides if size[0] <= size[1] else sides[::-1]


def within(size: Size, box: Size) -> Size:
    scale = min(box[0] / size[0], box[1] / size[1])
    return int(size[0] * scale), int(size[1] * scale)


def best_canvas(size: Size, canvases: Sequence[Size]) -> Size:
    """The one that keeps most of the image's pixels, and of those the smallest."""

    def merit(canvas: Size) -> tuple[int, int]:
        return min(math.prod(within(size, canvas)), math.prod(size)), -math.prod(canvas)

    return max(canvases, key=merit)


def touching(size: Size, canvas: Size) -> Size:
    """As large as fits, with the other side rounded up."""
    down, across = canvas[0] / size[0], canvas[1] / size[1]
    if across < down:
        return min(math.ceil(size[0] * across), canvas[0]), canvas[1]
    return canvas[0], min(math.ceil(size[1] * down), canvas[1])


def in_multiples(size: Size, unit: int, fewest: int, most: int) -> Size:
    """The nearest multiples of `unit`, scaled so that the pixels number from `fewest` to `most`."""
    if max(size) / min(size) > _MOST_SLENDER:
        raise ValidationError(
            f"it is {size[0]}x{size[1]}, but a side may be at most {_MOST_SLENDER} times the other"
        )
    area, counts = math.prod(size), [round(side / unit) for side in size]
    if math.prod(counts) * unit**2 > most:
        counts = [max(math.floor(side / math.sqrt(area / most) / unit), 1) for side in size]
    elif math.prod(counts) * unit**2 < fewest:
        counts = [math.ceil(side * math.sqrt(fewest / area) / unit) for side in size]
    return counts[0] * unit, counts[1] * unit
