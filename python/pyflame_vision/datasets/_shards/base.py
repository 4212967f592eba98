"""The base of datasets that read their pieces whole."""

from collections.abc import Sequence
from typing import Any

from ... import _core
from ..._loader.protocol import has_length
from .._file_dataset import FileDataset
from .samplers import PieceSampler, no_length
from .shelf import Shelf


class PieceDataset(FileDataset):
    _shelf: Shelf | None = None
    """None for local tar shards, whose samples are read one by one."""

    def _pieces(self) -> Shelf:
        assert self._shelf is not None
        return self._shelf

    def __len__(self) -> int:
        if (ends := self._pieces().ends) is None:
            raise no_length(type(self).__name__)
        return ends[-1]

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: int) -> Any:
        indices = [index]
        return self._opened(self._reader(), self._inputs(indices), *self._targets(indices))

    _plain_getitem = __getitem__

    def _own_sampler(self, shuffle: bool, generator: Any) -> PieceSampler | None:
        shelf = self._shelf
        if shelf is None or (has_length(self) and [len(self)] != (shelf.ends or [])[-1:]):
            return None  # A subclass with another length has other indices.
        return PieceSampler(shelf, shuffle, generator)

    def _file_of(self, index: int) -> str:
        return self._pieces().name_of(index)

    def _reader(self) -> _core.Reader:
        return self._settings.reader()

    def _inputs(self, indices: Sequence[int]) -> _core.Inputs:
        places = self._pieces().places(indices, again=True)
        return _core.shard_inputs([(piece.images, row) for piece, row in places])

    def _targets(self, indices: Sequence[int]) -> list[Any]:
        return [piece.target(row) for piece, row in self._pieces().places(indices)]
