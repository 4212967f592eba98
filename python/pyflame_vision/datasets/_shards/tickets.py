"""Indices that lead to their samples' bytes.

A sampler gives them out. They keep their pieces in memory for just as long as a batch may need
them, and take a sample along to a worker process, so that no worker downloads anything.
"""

import collections
import copy
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ... import _core
from ..._arrays.sharing import share
from .loads import Load, Piece

_MOST_USED_WINDOWS = 4


class Parcel(NamedTuple):
    """One sample, apart from its piece."""

    file: str
    name: str
    image: bytes
    target: Any

    @staticmethod
    def of(file: str, piece: Piece, row: int) -> "Parcel":
        images = piece.images
        return Parcel(file, images.name(row), images.image_bytes(row), piece.target(row))

    def as_piece(self) -> Piece:
        size = len(self.image)
        images = _core.shard_of_files(self.file, share(self.image), [0, size], [self.name])
        return Piece(images, lambda _: self.target, size)


class Passage:
    """One pass over a dataset's pieces. It bounds their memory even if the tickets are all kept."""

    def __init__(self, owner: str, load: Callable[[int], Load], file: Callable[[int], str]) -> None:
        self.owner, self.load, self.file = owner, load, file
        self.lock = threading.Lock()
        self.process = os.getpid()
        self.used: collections.deque[weakref.ref[Window]] = collections.deque()


class Window:
    """Pieces whose samples are mixed with each other. They are read when one is first needed."""

    def __init__(self, passage: Passage, pieces: Sequence[int]) -> None:
        self.passage, self.pieces = passage, pieces
        self.following: Window | None = None
        self._loads: dict[int, Load] | None = None
        self._is_used = False

    def start(self) -> dict[int, Load]:
        """Empty once the pass has moved on."""
        if self.passage.process != os.getpid():
            return {}
        with self.passage.lock:
            if self._loads is None:
                self._loads = {piece: self.passage.load(piece) for piece in self.pieces}
            return self._loads

    def loads(self) -> dict[int, Load]:
        """The same, for a batch."""
        loads, used = self.start(), self.passage.used
        if loads and not self._is_used:
            with self.passage.lock:
                self._is_used = True
                used.append(weakref.ref(self))
                if len(used) > _MOST_USED_WINDOWS:
                    release(used.popleft())
        return loads

    def read_ahead(self) -> None:
        if self.following is not None:
            self.following.start()


def release(window: "weakref.ref[Window]") -> None:
    """Its tickets then count as plain indices."""
    if (alive := window()) is not None:
        alive._loads = {}


class Ticket(int):
    window: Window
    piece: int
    row: int

    def __reduce__(self) -> tuple[Any, ...]:
        passage, load = self.window.passage, self.window.loads().get(self.piece)
        if load is None:
            return int, (int(self),)
        content: Parcel | Exception
        try:
            content = Parcel.of(passage.file(self.piece), load.result(), self.row)
        except Exception as error:
            content = copy.copy(error)
        self.window.read_ahead()
        return Delivered, (int(self),), {"owner": passage.owner, "content": content}

    def __copy__(self) -> "Ticket":
        return self

    def __deepcopy__(self, memo: Any) -> "Ticket":
        return self


class Delivered(int):
    """A ticket in another process."""

    owner: str
    content: Parcel | Exception

    def as_piece(self) -> Piece:
        if isinstance(self.content, Exception):
            raise copy.copy(self.content)
        return self.content.as_piece()

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)
