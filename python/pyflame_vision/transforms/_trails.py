"""Which geometric moves led to each value of a recorded call."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .. import _core
from .._core import Kind

Sized = tuple[Any, Kind]
_COMPANIONS = (Kind.MASK, Kind.BOXES, Kind.POINTS)


def _role(kind: Kind) -> Kind:
    return kind if kind in _COMPANIONS else Kind.IMAGE


def leader_of(values: list[Sized]) -> Sized:
    """The value that stands for a sample: its first image, if it has one."""
    return min(values, key=lambda sized: sized[1] in _COMPANIONS)


class TracingSource(_core.RecordingSource):
    """Tapes draws, and keeps a trail of moves for each value.

    One list of moves would not do, because a subclass moves the image and its mask in two calls.
    """

    def __init__(self, record: _core.Record, source: object) -> None:
        super().__init__(record, source)
        self._record = record
        self._trails: dict[int, tuple[Any, list[_core.Move]]] = {}  # Holding a value keeps its id.
        self._latest: dict[Kind, list[_core.Move]] = {}

    def trail_of(self, value: Any, kind: Kind) -> list[_core.Move]:
        """A value that foreign code made is taken to follow from the last one in its role."""
        known = self._trails.get(id(value))
        return self._latest.get(_role(kind), []) if known is None else known[1]

    def assign(self, values: list[Sized], trail: list[_core.Move]) -> None:
        for value, kind in values:
            self._trails[id(value)] = value, trail
            self._latest[_role(kind)] = trail

    def follow(self, before: list[Sized], after: list[Sized]) -> None:
        """Steps have just made `after` from `before`."""
        moves = self._record.swap_moves([])
        if before:
            self.assign(after, self.trail_of(*leader_of(before)) + moves)


@contextmanager
def relaying(relay: Any, generator: object) -> Iterator[None]:
    """While a transform has its own generator: a recording tapes it, and a replay spares it."""
    previous = relay.swap_source(generator if isinstance(relay, TracingSource) else None)
    try:
        yield
    finally:
        relay.swap_source(previous)
