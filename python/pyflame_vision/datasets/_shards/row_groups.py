"""Reading Parquet: the footers first, and then one row group's columns at a time."""

import bisect
import contextlib
import io
import itertools
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._arrays.sharing import share
from ..._files.storage import Stamp, StoredFile
from ..._support.errors import ValidationError
from ..._support.limits import check_limit
from .disk_cache import ShardCache, read_through
from .loads import Piece

_OP = "ParquetImages"
_FOOTERS_AT_ONCE = 32
_USUAL_FOOTER = 64 << 10
_KEPT_FOOTER_BYTES = 32 << 20
_LARGEST_GAP = 1 << 20  # Columns that lie closer than this come in one request.


def arrow(needed_by: str = _OP) -> Any:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise ImportError(
            f"{needed_by} needs pyarrow: pip install 'pyflame-vision[parquet]'"
        ) from error
    return pyarrow


class _Summary(NamedTuple):
    """What is kept of a file's footer."""

    stamp: Stamp
    footer_size: int
    first_rows: list[int]
    """Of each row group, and then the number of rows."""


class _Stretches(io.RawIOBase):
    """The parts of a file that were read, as a file for pyarrow."""

    def __init__(self, size: int, parts: dict[int, memoryview]) -> None:
        self._size, self._parts, self._at = size, parts, 0

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def tell(self) -> int:
        return self._at

    def read(self, size: int = -1) -> Any:
        for start, data in self._parts.items():
            if start <= self._at < start + len(data):
                part = data[self._at - start :][:size]
                self._at += len(part)
                return part
        return b""


class RowGroups:
    op = _OP

    def __init__(
        self, files: list[StoredFile], image: str, target: str | None, cache: ShardCache | None
    ) -> None:
        arrow()
        self._files, self._image, self._target, self._cache = files, image, target, cache
        self._footers: dict[int, bytes] = {}
        """Those that fit. The others are read again with each row group."""
        self.largest = 0
        self.classes: list[str] | None = None
        self._summaries: list[_Summary] = []
        room, pool = _KEPT_FOOTER_BYTES, ThreadPoolExecutor(_FOOTERS_AT_ONCE)
        try:
            for number, (summary, footer, largest, classes) in enumerate(
                pool.map(self._open, files)
            ):
                if number and classes != self.classes:
                    raise ValidationError(
                        f"[{_OP}] {files[number].name} names other classes than {files[0].name}, "
                        "so their labels would not mean the same"
                    )
                self._summaries.append(summary)
                self.largest, self.classes = max(self.largest, largest), classes
                if (room := room - len(footer)) >= 0:
                    self._footers[number] = footer
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        self._ends = list(itertools.accumulate(len(s.first_rows) - 1 for s in self._summaries))

    def counts(self) -> list[int]:
        return [b - a for each in self._summaries for a, b in itertools.pairwise(each.first_rows)]

    def _locate(self, piece: int) -> tuple[int, int]:
        number = bisect.bisect_right(self._ends, piece)
        return number, piece - (self._ends[number - 1] if number else 0)

    def file(self, piece: int) -> str:
        return self._files[self._locate(piece)[0]].name

    def _tail(self, file: StoredFile, stamp: Stamp, size: int) -> bytes:
        end = stamp.size or 0
        return bytes(read_through(self._cache, file, stamp, range(max(end - size, 0), end)))

    def _open(self, file: StoredFile) -> tuple[_Summary, bytes, int, list[str] | None]:
        if (stamp := file.stamp()).size is None:
            raise ValidationError(f"[{_OP}] {file.name}: its server does not tell its size")
        tail = self._tail(file, stamp, _USUAL_FOOTER)
        size = int.from_bytes(tail[-8:-4], "little") + 8
        if not tail.endswith(b"PAR1") or size > stamp.size:
            raise ValidationError(f"[{_OP}] {file.name} is not a Parquet file, or is cut short")
        footer = tail[-size:] if size <= len(tail) else self._tail(file, stamp, size)
        with _naming(file.name):
            metadata = _parsed(footer)
            schema = metadata.schema.to_arrow_schema()
            self._check_columns(file.name, schema)
            groups = [metadata.row_group(n) for n in range(metadata.num_row_groups)]
            if any(group.num_rows < 0 for group in groups):
                raise ValidationError(f"[{_OP}] {file.name}: its footer is damaged")
            first_rows = [0, *itertools.accumulate(group.num_rows for group in groups)]
            largest = max((group.total_byte_size for group in groups), default=0)
        return _Summary(stamp, size, first_rows), footer, largest, _classes(schema, self._target)

    def _check_columns(self, name: str, schema: Any) -> None:
        for argument, column in (("image", self._image), ("target", self._target)):
            if column is not None and schema.names.count(column) != 1:
                advice = "; target=None gives each image's key" * (argument == "target")
                raise ValidationError(
                    f"[{_OP}] {argument} is {column!r}, but the columns of {name} are "
                    f"{', '.join(schema.names)}{advice}"
                )
        types, kind = arrow().types, schema.field(self._image).type
        has_bytes = types.is_struct(kind) and kind.get_field_index("bytes") >= 0
        inner = kind.field("bytes").type if has_bytes else kind
        if str(inner) not in ("binary", "large_binary", "binary_view"):
            raise ValidationError(
                f"[{_OP}] the column {self._image!r} of {name} holds {kind}; images are binary, or "
                "structs with `bytes`"
            )

    def read(self, piece: int) -> Piece:
        number, group = self._locate(piece)
        file, (stamp, footer_size, first_rows) = self._files[number], self._summaries[number]
        footer = self._footers.get(number) or self._tail(file, stamp, footer_size)
        columns = list(dict.fromkeys(c for c in (self._image, self._target) if c is not None))
        where = f"row group {group} of {file.name}"
        with _naming(where):
            metadata = _parsed(footer)
            stretches = _stretches(metadata.row_group(group), columns, stamp.size or 0, where)
        parts = {each.start: read_through(self._cache, file, stamp, each) for each in stretches}
        with _naming(where):
            reader = arrow().parquet.ParquetFile(
                _Stretches(stamp.size or 0, parts),
                metadata=metadata,
                pre_buffer=False,
                page_checksum_verification=True,
            )
            table = reader.read_row_group(group, columns, use_threads=False)
            return self._piece(table, file.name, first_rows[group])

    def _piece(self, table: Any, file: str, first_row: int) -> Piece:
        pa, column = arrow(), table.column(self._image)
        images = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        paths: list[str | None] = [None] * len(images)
        if pa.types.is_struct(images.type):
            fields = dict(zip((each.name for each in images.type), images.flatten(), strict=True))
            images, paths = (
                fields["bytes"],
                fields["path"].to_pylist() if "path" in fields else paths,
            )
        if str(images.type) == "binary_view":  # By name, since pyarrow 15 lacks the type.
            images = images.cast(pa.large_binary())
        _, offsets, data = images.buffers()
        width = np.int64 if pa.types.is_large_binary(images.type) else np.int32
        bounds = np.frombuffer(offsets, width)[images.offset :][: len(images) + 1].tolist()
        rows = list(enumerate(paths, first_row))
        names = [f"row {row} ({path})" if path else f"row {row}" for row, path in rows]
        if images.null_count:
            for at in np.flatnonzero(images.is_null().to_numpy(zero_copy_only=False)):
                names[at] += ", whose image is not embedded in the file"
        if self._target is None:
            targets = [path or f"{file}:{row}" for row, path in rows]
        else:
            targets = table.column(self._target).to_pylist()
        encoded = share(np.frombuffer(data or b"", np.uint8))
        return Piece(
            _core.shard_of_files(file, encoded, bounds, names), targets.__getitem__, table.nbytes
        )


def _parsed(footer: bytes) -> Any:
    return arrow().parquet.read_metadata(arrow().BufferReader(b"PAR1" + footer))


def _stretches(group: Any, columns: list[str], file_size: int, where: str) -> list[range]:
    chunks = [
        chunk
        for chunk in map(group.column, range(group.num_columns))
        if any(f"{chunk.path_in_schema}.".startswith(f"{column}.") for column in columns)
    ]
    unpacked = sum(chunk.total_uncompressed_size for chunk in chunks)
    check_limit("max_file_size", _OP, f"the size of {where}", unpacked)
    found: list[range] = []
    for start, size in sorted((_start_of(chunk), chunk.total_compressed_size) for chunk in chunks):
        if not 0 <= start <= start + size <= file_size:
            raise ValidationError(f"[{_OP}] {where} lies outside the file, whose footer is damaged")
        end = start + size
        if found and start - found[-1].stop <= _LARGEST_GAP:
            start, end = found[-1].start, max(end, found.pop().stop)
        found.append(range(start, end))
    return found


def _start_of(chunk: Any) -> int:
    first_page: int = chunk.data_page_offset
    return min(chunk.dictionary_page_offset or first_page, first_page)


def _classes(schema: Any, target: str | None) -> list[str] | None:
    """The names of a ClassLabel, which `datasets` notes in the schema."""
    try:
        names = json.loads(schema.metadata[b"huggingface"])["info"]["features"][target]["names"]
    except (LookupError, TypeError, ValueError, RecursionError):
        return None
    return names if isinstance(names, list) else None


@contextlib.contextmanager
def _naming(where: str) -> Iterator[None]:
    try:
        yield
    except (ValidationError, MemoryError):
        raise
    except (arrow().ArrowException, OSError, ValueError, OverflowError) as error:
        raise ValidationError(f"[{_OP}] {where} cannot be read: {error}") from None
