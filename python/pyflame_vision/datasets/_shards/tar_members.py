"""What the members of a tar shard mean, and reading a shard whole."""

import functools
import json
import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ... import _core
from ..._arrays.sharing import share
from ..._files.storage import StoredFile
from ..._loader.batches.sample_errors import SkippedSampleWarning
from ..._support.errors import ValidationError, printable
from ...io._formats import decodable_extensions
from .disk_cache import ShardCache, read_through
from .loads import Piece

_PARSERS: dict[str, Callable[[bytes], Any]] = {
    **dict.fromkeys(("cls", "cls2", "class", "index", "id"), int),
    **dict.fromkeys(("txt", "text"), bytes.decode),
    "json": json.loads,
}
_NO_IMAGE = re.compile(rf"\.[^.]*|README|LICEN[CS]E|.*\.(md|csv|{'|'.join(_PARSERS)})", re.I)
_MOST_NAMED = 5


def image_endings(image: str | None) -> list[str]:
    """Of a sample's several images, the first in this order is read."""
    usual_first = dict.fromkeys([*_core.image_extensions(), *decodable_extensions()])
    return [ending.removeprefix(".") for ending in ([image] if image else usual_first)]


def targets_of(
    places: list[tuple[_core.Shard, int]], target: str | None, name: Callable[[int], str]
) -> list[Any]:
    """`name` gives the file of one of the places, for an error."""
    if target is None:
        return [re.sub(r"(?<=[^/.])\.[^/]*$", "", shard.name(within)) for shard, within in places]
    parse, targets = _PARSERS.get(target.rpartition(".")[2].lower(), bytes), []
    for place, content in enumerate(_core.read_shard_targets(places)):
        try:
            targets.append(parse(content))
        except (ValueError, RecursionError) as error:
            raise ValidationError(
                f"[TarShards] {name(place)} has a bad .{target}: {error}"
            ) from error
    return targets


def name_what_is_left_out(shards: Iterable[tuple[str, _core.Shard]]) -> None:
    names = [
        f"{path}:{name}"
        for path, shard in shards
        for name in shard.left_out()
        if not _NO_IMAGE.fullmatch(name.rpartition("/")[2])
    ]
    if names:
        rest = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
        text = (
            f"[TarShards] left out {', '.join(names[:_MOST_NAMED])}{rest}: no image has such "
            "an ending (`image` can name another), or the folder is a tool's or holds metadata"
        )
        warnings.warn(printable(text), SkippedSampleWarning, stacklevel=3)


@dataclass
class WholeShards:
    files: list[StoredFile]
    endings: list[str]
    target: str | None
    cache: ShardCache | None
    names_the_rest: bool
    op = "TarShards"

    def file(self, piece: int) -> str:
        return self.files[piece].name

    def read(self, piece: int) -> Piece:
        file = self.files[piece]
        data = read_through(self.cache, file, file.stamp())
        shard = _core.index_shard_bytes(file.name, share(data), self.endings, self.target)
        if self.names_the_rest:
            name_what_is_left_out([(file.name, shard)])
        return Piece(shard, functools.partial(self._target, file.name, shard), len(data))

    def _target(self, file: str, shard: _core.Shard, row: int) -> Any:
        return targets_of([(shard, row)], self.target, lambda _: f"{file}:{shard.name(row)}")[0]
