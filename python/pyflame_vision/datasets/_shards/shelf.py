"""From the indices of a dataset to the pieces that hold their samples."""

import collections
import functools
import itertools
import operator
import os
import threading
import time
import uuid
import warnings
import weakref
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

from ..._loader.batches.routing import locate
from ..._loader.batches.sample_errors import SkippedSample, SkippedSampleWarning
from ..._support.errors import ValidationError
from ..._support.exhaustion import is_out_of_resources
from .loads import Load, Piece
from .tickets import Delivered, Parcel, Passage, Ticket

Place: TypeAlias = tuple[Piece, int]

STRIDE = 10**10
"""Where the pieces are not counted, row r of piece p has the index (p + 1) * STRIDE + r."""
FAILED = -1
"""The count of a piece that could not be read when it was last tried."""
RECENT_BYTES = 256 << 20
_WINDOW_BYTES = 1 << 30
_READS_AT_ONCE = 16
_SECONDS_OF_A_FAILURE = 5  # So that the samples of a batch do not each wait out the retries.


class Source(Protocol):
    """Where a dataset's pieces come from."""

    op: str

    def file(self, piece: int) -> str: ...
    def read(self, piece: int) -> Piece: ...


class _InProcess:
    def __init__(self) -> None:
        self.process = os.getpid()
        self.lock = threading.Lock()
        self.turns = threading.Semaphore(_READS_AT_ONCE)
        self.loads: weakref.WeakValueDictionary[int, Load] = weakref.WeakValueDictionary()
        self.recent: collections.OrderedDict[int, Load] = collections.OrderedDict()
        """For indices that are no tickets."""
        self.of_thread = threading.local()
        self.rows_read = self.rows_used = self.pieces_read = 0
        self.last_piece = -1
        self.has_warned = False


class Shelf:
    def __init__(
        self,
        source: Source,
        counts: Sequence[int | None],
        piece_bytes: int | None,
        skips_bad: bool = False,
    ) -> None:
        """A piece whose count is None gets it when it is first read."""
        self.source, self.counts, self.skips_bad = source, list(counts), skips_bad
        known = [count for count in counts if count is not None]
        self.ends = list(itertools.accumulate(known)) if len(known) == len(counts) else None
        self.at_once = min(max(_WINDOW_BYTES // piece_bytes, 2), 8) if piece_bytes else 4
        self.skipped: list[SkippedSample] = []
        self._name = uuid.uuid4().hex
        self._own = _InProcess()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_own"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _own=_InProcess())

    def _here(self) -> _InProcess:
        if self._own.process != os.getpid():  # The threads and their locks stayed in the parent.
            self._own = _InProcess()
        return self._own

    def passage(self) -> Passage:
        return Passage(self._name, self._load, self.source.file)

    def first_index(self, piece: int) -> int:
        if self.ends is None:
            return (piece + 1) * STRIDE
        return self.ends[piece - 1] if piece else 0

    def locate(self, index: Any) -> tuple[int, int]:
        """Where the pieces are not counted, a plain index has those before it read."""
        if self.ends is not None:
            return locate(self.ends, index)
        row = index = operator.index(index)
        if STRIDE <= index < (len(self.counts) + 1) * STRIDE:
            return index // STRIDE - 1, index % STRIDE
        for piece in range(len(self.counts) if 0 <= index < STRIDE else 0):
            count = self.counts[piece]
            if count is None or (count == FAILED and not self.skips_bad):
                load = self._recent(piece)
                if (count := self.count(piece, load)) == FAILED and not self.skips_bad:
                    load.result()
            if row < count:
                return piece, row
            row -= max(count, 0)
        raise IndexError(f"index {index} is outside the samples")

    def count(self, piece: int, load: Load) -> int:
        """Waits for the piece, and notes how many samples it has."""
        load.wait()
        if load.error is not None and is_out_of_resources(load.error):
            load.result()
        count = self.counts[piece] = FAILED if load.piece is None else len(load.piece.images)
        if load.error is not None and self.skips_bad:
            if "limits." in str(load.error):  # The shard is sound.
                self.counts[piece] = None
                load.result()
            text = f"{type(load.error).__name__}: {load.error}"
            skipped = SkippedSample(None, self.source.file(piece), text)
            if all(each.file != skipped.file for each in self.skipped):
                self.skipped.append(skipped)
            warnings.warn(str(skipped), SkippedSampleWarning, stacklevel=2)
        return count

    def name_of(self, index: Any) -> str:
        """For errors, so it reads nothing."""
        if isinstance(index, Delivered) and isinstance(index.content, Parcel):
            return f"{index.content.file}:{index.content.name}"
        if self.ends is None and index < STRIDE:
            raise LookupError(index)
        piece, row = self.locate(index)
        load, file = self._here().loads.get(piece), self.source.file(piece)
        return (
            file if load is None or load.piece is None else f"{file}:{load.piece.images.name(row)}"
        )

    def places(self, indices: Sequence[Any], *, again: bool = False) -> list[Place]:
        """With `again`, the same call follows at once, and gets the same answer."""
        memory = vars(self._here().of_thread)
        asked, places = memory.pop("latest", (None, None))
        if asked is not indices or again:
            places = self._by_ticket(indices) or self._by_number(indices)
        if again:
            memory["latest"] = indices, places
        return list(places)

    def _by_ticket(self, indices: Sequence[Any]) -> list[Place] | None:
        if all(type(each) is Delivered and each.owner == self._name for each in indices):
            return [(each.as_piece(), 0) for each in indices]
        if not all(type(each) is Ticket for each in indices):
            return None
        windows = dict.fromkeys(each.window for each in indices)
        if any(window.passage.owner != self._name for window in windows):
            return None
        loads = {piece: load for window in windows for piece, load in window.loads().items()}
        needed = dict.fromkeys(each.piece for each in indices)
        if not needed.keys() <= loads.keys():
            return None
        pieces = {piece: loads[piece].result() for piece in needed}
        indices[-1].window.read_ahead()  # Only now, so that it does not slow the first batch.
        return [(pieces[each.piece], each.row) for each in indices]

    def _by_number(self, indices: Sequence[Any]) -> list[Place]:
        wanted: dict[int, list[tuple[int, int]]] = {}
        for place, index in enumerate(indices):
            piece, row = self.locate(index)
            wanted.setdefault(piece, []).append((place, row))
        numbers, found = list(wanted), dict[int, Place]()
        for first in range(0, len(numbers), self.at_once):
            loads = {n: self._recent(n) for n in numbers[first : first + self.at_once]}
            for number, load in loads.items():
                whole, file = load.result(), self.source.file(number)
                for place, row in wanted[number]:
                    if row >= len(whole.images):
                        raise IndexError(f"index {indices[place]} is outside the samples of {file}")
                    found[place] = whole, row
                    if (
                        len(numbers) > self.at_once
                    ):  # Or a batch could hold a piece for each sample.
                        found[place] = Parcel.of(file, whole, row).as_piece(), 0
        self._watch_the_order(numbers, len(indices))
        return [found[place] for place in range(len(indices))]

    def _watch_the_order(self, pieces: list[int], rows: int) -> None:
        here = self._here()
        if pieces and pieces[-1] == here.last_piece + 1 > 0:
            for piece in range(pieces[-1] + 1, min(pieces[-1] + 3, len(self.counts))):
                self._recent(piece)
        here.last_piece = pieces[-1] if pieces else -1
        here.rows_used += rows
        rereads = here.pieces_read > min(2 * len(self.counts), 200)
        if rereads and here.rows_read > 16 * here.rows_used and not here.has_warned:
            here.has_warned = True
            warnings.warn(
                f"[{self.source.op}] this order has read {here.rows_read:,} samples to use "
                f"{here.rows_used:,}, since shards and row groups are read whole; give the "
                "loader sampler=ShardSampler(dataset), and hold samples out by their files",
                RuntimeWarning,
                stacklevel=2,
            )

    def _recent(self, piece: int) -> Load:
        here = self._here()
        is_new = piece not in here.loads
        load = self._load(piece, _SECONDS_OF_A_FAILURE)
        with here.lock:
            here.pieces_read += is_new
            here.rows_read += is_new * max(self.counts[piece] or 0, 0)
            if here.recent.get(piece) is load:
                here.recent.move_to_end(piece)
                return load
            here.recent[piece] = load
            sizes = [each.piece.size if each.piece else 0 for each in here.recent.values()]
            total = sum(sizes)
            for size in sizes[:-4]:  # Two that a batch straddles, and two that are read ahead.
                if total > RECENT_BYTES:
                    total -= size
                    here.recent.popitem(last=False)
        return load

    def _load(self, piece: int, trusts_failure_for: float = 0) -> Load:
        here = self._here()
        with here.lock:
            load = here.loads.get(piece)
            if load is None or (
                load.error is not None and time.monotonic() - load.ended_at >= trusts_failure_for
            ):
                load = here.loads[piece] = Load(functools.partial(self._read, piece), here.turns)
            return load

    def _read(self, number: int) -> Piece:
        piece, count = self.source.read(number), self.counts[number]
        if count not in (None, FAILED, len(piece.images)):
            raise ValidationError(
                f"[{self.source.op}] {self.source.file(number)} has changed: it gave "
                f"{len(piece.images)} samples where it had {count}"
            )
        return piece
