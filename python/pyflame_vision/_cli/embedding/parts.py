"""The parts of each kind of source, and reading their images."""

import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from ... import _core
from ..._files.storage import Stamp, StoredFile
from ..._support.errors import ValidationError
from ...datasets._file_dataset import FileDataset, ReadSettings
from ...datasets._shards.loads import Piece
from ...datasets._shards.row_groups import RowGroups
from ...datasets._shards.tar_members import WholeShards, name_what_is_left_out, targets_of
from ..loading import Failure, Files
from ..report import cause_of


class Samples(NamedTuple):
    """Images that are at hand, as some indices of a dataset."""

    dataset: Any
    indices: range
    key_of: Callable[[int], Any]
    name_of: Callable[[int], str]
    """For the list of what was skipped."""
    first_row: int = 0
    """The place of index 0 in its file."""


class Unreadable(NamedTuple):
    """A damaged shard, Parquet file or row group."""

    name: str
    failure: Failure


class FolderPart(NamedTuple):
    number: int
    fingerprint: str
    root: str
    names: list[str]

    @property
    def size(self) -> int:
        return len(self.names)

    def read(self, transform: Any, upright: bool) -> Iterator[Samples | Unreadable]:
        files = Files([os.path.join(self.root, name) for name in self.names], transform, upright)
        yield Samples(files, range(self.size), self.names.__getitem__, self.names.__getitem__)


class Tar(NamedTuple):
    endings: tuple[str, ...]
    names_the_rest: bool

    def cut(self, file: StoredFile, stamp: Stamp, shard_size: int) -> list[range | None]:
        """One behind a URL would have to be downloaded to be counted, so it stays whole."""
        if file.url:
            return [None]
        shard = _indexed(file.name, stamp, self.endings)
        if self.names_the_rest:
            name_what_is_left_out([(file.name, shard)])
        return [range(len(shard))[at : at + shard_size] for at in range(0, len(shard), shard_size)]

    def pieces(self, part: "FilePart") -> Iterator[tuple[int, Callable[[], Piece]]]:
        """Each one's first row, and what reads it."""
        whole = WholeShards([part.file], list(self.endings), None, None, self.names_the_rest)
        yield 0, functools.partial(whole.read, 0) if part.file.url else lambda: self._local(part)

    def _local(self, part: "FilePart") -> Piece:
        shard = _indexed(part.file.name, part.stamp, self.endings)
        return Piece(shard, lambda row: targets_of([(shard, row)], None, str)[0], 0)


@functools.lru_cache(maxsize=1)  # A large shard has many parts.
def _indexed(path: str, stamp: Stamp, endings: tuple[str, ...]) -> _core.Shard:
    return _core.index_shard(path, endings, None)


class _WrongColumnError(ValidationError):
    """The command is at fault, and not the file."""


class Parquet(NamedTuple):
    image: str
    key: str | None

    def _groups(self, file: StoredFile) -> RowGroups:
        try:
            return RowGroups([file], self.image, self.key, None)
        except ValidationError as error:
            found = re.search(r"\] (image|target) (is .*, but the columns of [^;]*)", str(error))
            if found is None:
                raise
            option = "--image" if found[1] == "image" else "--key"
            raise _WrongColumnError(f"{option} {found[2]}") from None

    def cut(self, file: StoredFile, stamp: Stamp, shard_size: int) -> list[range | None]:
        """Between row groups, since those are read whole."""
        spans: list[range] = []
        for count in filter(None, self._groups(file).counts()):
            end = spans[-1].stop if spans else 0
            start = spans.pop().start if spans and len(spans[-1]) < shard_size else end
            spans.append(range(start, end + count))
        return list(spans)

    def pieces(self, part: "FilePart") -> Iterator[tuple[int, Callable[[], Piece]]]:
        groups, first_row = self._groups(part.file), 0
        for number, count in enumerate(groups.counts()):
            if count and (part.rows is None or first_row in part.rows):
                yield first_row, functools.partial(groups.read, number)
            first_row += count


class FilePart(NamedTuple):
    number: int
    fingerprint: str
    kind: Tar | Parquet
    file: StoredFile
    stamp: Stamp
    name: str
    """The file's path from the folder that holds all of the source's files."""
    rows: range | None
    """None for all."""

    @property
    def size(self) -> int | None:
        return None if self.rows is None else len(self.rows)

    def read(self, transform: Any, upright: bool) -> Iterator[Samples | Unreadable]:
        self.file.check_unchanged(self.stamp)
        try:
            pieces = list(self.kind.pieces(self))
        except ValidationError as error:
            pieces = []
            yield self._unreadable(error, 0)
        for first_row, read in pieces:
            try:
                piece = read()
            except ValidationError as error:
                yield self._unreadable(error, first_row)
            else:
                yield self._samples(piece, first_row, transform, upright)
        self.file.check_unchanged(self.stamp)

    def _unreadable(self, error: ValidationError, first_row: int) -> Unreadable:
        if not is_damage(error):
            raise error
        name = f"{self.name} from row {first_row}" if first_row else self.name
        return Unreadable(name, Failure(cause_of(str(error), self.file.name)))

    def _samples(self, piece: Piece, first_row: int, transform: Any, upright: bool) -> Samples:
        def key_of(index: int) -> Any:
            key, row = piece.target(index), first_row + index
            return f"{self.name}:{row}" if key == f"{self.file.name}:{row}" else key

        def name_of(index: int) -> str:
            return f"{self.name}:{piece.images.name(index)}"

        indices = range(len(piece.images))
        if self.rows is not None:
            indices = indices[max(self.rows.start - first_row, 0) : self.rows.stop - first_row]
        dataset = _PieceImages(self.file.name, piece.images, transform, upright)
        return Samples(dataset, indices, key_of, name_of, first_row)


def is_damage(error: ValidationError) -> bool:
    """A file that is only over a limit is sound, and so is one whose read fails with an OSError."""
    return "limits." not in str(error) and not isinstance(error, _WrongColumnError)


class _PieceImages(FileDataset):
    def __init__(self, file: str, images: _core.Shard, transform: Any, upright: bool) -> None:
        super().__init__(None, transform=transform)
        self._file, self._images = file, images
        self._settings = ReadSettings(apply_exif_orientation=upright)

    def __len__(self) -> int:
        return len(self._images)

    def __getitem__(self, index: int) -> Any:
        return self._opened(self._reader(), self._inputs([index]), index)

    _plain_getitem = __getitem__

    def _file_of(self, index: int) -> str:
        return f"{self._file}:{self._images.name(index)}"

    def _reader(self) -> _core.Reader:
        return self._settings.reader()

    def _inputs(self, indices: Sequence[int]) -> _core.Inputs:
        return _core.shard_inputs([(self._images, index) for index in indices])

    def _targets(self, indices: Sequence[int]) -> list[Any]:
        return list(indices)


Part: TypeAlias = FolderPart | FilePart
