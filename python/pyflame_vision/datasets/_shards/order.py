"""The order of an epoch over pieces: they are shuffled, and then the samples of a few at a time."""

import collections
import itertools
import weakref
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._loader.samplers import as_ints, permutation
from ..._random import Generator
from ..._support.errors import ValidationError
from .shelf import FAILED, STRIDE, Shelf
from .tickets import Ticket, Window, release

_VERSION = 1
_MOST_PREFETCHED = 1 << 16  # Samples. Whoever keeps more tickets than this is listing them.


class Span(NamedTuple):
    piece: int
    rows: range | None
    """None for all, where they are not counted."""


@dataclass
class PieceOrder:
    shelf: Shelf
    seed: int | None
    """None for no shuffle."""
    at_once: int
    rank: int = 0
    ranks: int = 1
    first: int = 0
    """Where this rank's share starts. At pieces that are not counted, ranks take turns instead."""
    length: int | None = None
    """If it is more than there is, the order goes round again."""

    def _source(self, stream: int) -> Generator:
        return Generator(_core.draw_seed(_core.SampleStream((self.seed or 0) % 2**64, 0, stream)))

    def _spans(self) -> Iterator[Span]:
        count = len(self.shelf.counts)
        order = np.arange(count) if self.seed is None else permutation(self._source(0), count)
        if self.shelf.ends is None:
            mine = order[self.rank :: self.ranks]
            yield from (Span(piece, None) for piece in as_ints(mine))
            return
        to_pass, left = self.first, self.shelf.ends[-1] if self.length is None else self.length
        while left:
            for piece in as_ints(order):
                size = self.shelf.counts[piece] or 0
                if rows := range(size)[to_pass:][:left]:
                    yield Span(piece, rows)
                to_pass, left = max(to_pass - size, 0), left - len(rows)
                if not left:
                    return

    def groups(self) -> Iterator[list[Span]]:
        spans = self._spans()
        while group := list(itertools.islice(spans, self.at_once)):
            yield group

    def _windows(self) -> Iterator[tuple[list[Span], Window]]:
        passage, goes_round = self.shelf.passage(), self.shelf.ends is None and self.length
        groups = itertools.cycle(self.groups()) if goes_round else self.groups()
        windows = ((group, Window(passage, [span.piece for span in group])) for group in groups)
        current = next(windows, None)
        while current is not None:
            following = next(windows, None)
            current[1].following = following[1] if following else None
            yield current
            current = following

    def tickets(self, start: int = 0) -> Iterator[int]:
        """Without the first `start`. Pieces before those are not read, once they are counted."""
        at = empty = 0
        behind = collections.deque[tuple[int, weakref.ref[Window]]]()
        for number, (group, window) in enumerate(self._windows()):
            if self.length is not None and at >= self.length:
                return
            spans = self._counted(group, window, start - at)
            size = sum(1 if span.rows is None else len(span.rows) for span in spans)
            if self.length is not None and at + size >= self.length:
                size, window.following = self.length - at, None
            if at + size > start:
                mixed = self._mixed(number, spans, window)
                yield from itertools.islice(mixed, max(start - at, 0), size)
            at, empty = at + size, 0 if size else empty + 1
            if self.shelf.ends is None:  # Counting has read the pieces, used or not.
                behind.append((at, weakref.ref(window)))
                while at - behind[0][0] > _MOST_PREFETCHED:
                    release(behind.popleft()[1])
            if empty > len(self.shelf.counts):
                break
        if at == 0 and self.shelf.ends is None and (self.ranks == 1 or self.length):
            skipped = self.shelf.skipped
            cause = f"; the first bad shard gave {skipped[0].error}" if skipped else ""
            raise ValidationError(f"[{self.shelf.source.op}] its shards hold no sample{cause}")

    def _counted(self, group: list[Span], window: Window, passed: int) -> list[Span]:
        """A piece that cannot be read keeps None for its rows, unless it is to be skipped."""
        shelf, spans = self.shelf, []
        for piece, rows in group:
            count = shelf.counts[piece]
            if rows is None:
                # Before the place where an epoch resumes, it must fail as it did then.
                if count is None or (passed <= 0 and (count == FAILED or shelf.skips_bad)):
                    count = shelf.count(piece, window.start()[piece])
                if count != FAILED or shelf.skips_bad:
                    rows = range(max(count, 0))
            spans.append(Span(piece, rows))
        return spans

    def _mixed(self, number: int, spans: list[Span], window: Window) -> Iterator[int]:
        # A piece that failed has one ticket, which raises its error. That comes before the others,
        # so that a state saved at the error is right however many samples the piece then has.
        failed = [span.piece for span in spans if span.rows is None]
        sound = [(span.piece, span.rows) for span in spans if span.rows]
        sizes = [len(rows) for _, rows in sound]
        pieces = np.repeat(np.array([piece for piece, _ in sound], np.int64), sizes)
        rows = np.fromiter(itertools.chain(*(rows for _, rows in sound)), np.int64)
        if self.seed is not None and sound:
            order = permutation(self._source(1 + number * self.ranks + self.rank), len(rows))
            pieces, rows = pieces[order], rows[order]
        firsts = {span.piece: self.shelf.first_index(span.piece) for span in spans}
        places = zip(as_ints(pieces), as_ints(rows), strict=True)
        for piece, row in itertools.chain(zip(failed, itertools.repeat(0)), places):
            ticket = Ticket(firsts[piece] + row)
            ticket.window, ticket.piece, ticket.row = window, piece, row
            yield ticket

    def parts(self) -> list["Part"]:
        """The windows, for machines that each load some of them."""
        parts, position = [], 0
        for number, group in enumerate(self.groups()):
            parts.append(Part(number, group, position))
            rows = (span.rows for span in group)
            position += STRIDE if self.shelf.ends is None else sum(len(r or ()) for r in rows)
        return parts

    def tickets_of(self, part: "Part") -> Iterator[int]:
        window = Window(self.shelf.passage(), [span.piece for span in part.spans])
        return self._mixed(part.number, self._counted(part.spans, window, 0), window)


class Part(NamedTuple):
    number: int
    spans: list[Span]
    position: int


@dataclass
class SavedCounts:
    """What a sampler has learnt of its shards, so that a resumed epoch need not read them again."""

    shelf: Shelf

    def _files(self) -> int:
        names = (self.shelf.source.file(piece) for piece in range(len(self.shelf.counts)))
        return zlib.crc32(ascii([name.rpartition("/")[2] for name in names]).encode())

    def state_dict(self) -> dict[str, Any]:
        return {"version": _VERSION, "files": self._files(), "counts": list(self.shelf.counts)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        op, counts = self.shelf.source.op, self.shelf.counts
        if state.get("version") != _VERSION:
            raise ValidationError(
                f"[{op}] the sampler's state has version {state.get('version')!r}; "
                f"this release reads version {_VERSION}"
            )
        if state["files"] != self._files() or len(state["counts"]) != len(counts):
            raise ValidationError(f"[{op}] the state was saved with other shards")
        # The loader gives it the state at the save, and then the one at the epoch's start.
        for piece, count in enumerate(state["counts"]):
            if counts[piece] is None:
                counts[piece] = count
