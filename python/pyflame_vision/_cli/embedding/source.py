"""From what is named on the command line to its parts."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from typing import NamedTuple

from ... import _core
from ..._files.credentials import public
from ..._files.patterns import is_url
from ..._files.storage import Access, Stamp, StoredFile, find_files
from ..._support.errors import ValidationError
from ...datasets._shards.tar_members import image_endings
from ...io._formats import decodable_extensions
from ..files import images_named
from ..resumable.receipt import fingerprint_of, stamp_of
from ..threads import in_order
from .parts import FilePart, FolderPart, Parquet, Part, Tar, is_damage

KINDS = ("images", "tar", "parquet")
_RETRIES = 8
_FILES_AT_ONCE = 16  # They wait on the disk or the network.


class Folder(NamedTuple):
    root: str
    names: list[str]
    others: list[str]
    """The files that are left out for their endings."""

    def parts(self, shard_size: int) -> Iterator[Part]:
        for number, start in enumerate(range(0, len(self.names), shard_size)):
            names = self.names[start : start + shard_size]
            stamps = [stamp_of(os.path.join(self.root, name)) for name in names]
            yield FolderPart(number, fingerprint_of([names, stamps]), self.root, names)


class Containers(NamedTuple):
    kind: Tar | Parquet
    files: list[StoredFile]
    others: list[str]

    def parts(self, shard_size: int) -> Iterator[Part]:
        def cut(file: StoredFile) -> tuple[Stamp, list[range | None]]:
            stamp = file.stamp()
            try:
                return stamp, self.kind.cut(file, stamp, shard_size)
            except ValidationError as error:
                if not is_damage(error):
                    raise
                return stamp, [None]  # Reading it will say what is wrong.

        steps = zip(*(file.name.split("/")[:-1] for file in self.files), strict=False)
        shared = sum(len(s[0]) + 1 for s in itertools.takewhile(lambda s: len(set(s)) == 1, steps))
        number = 0
        with contextlib.closing(in_order(cut, self.files, _FILES_AT_ONCE)) as cuts:
            for file, (stamp, spans) in zip(self.files, cuts, strict=True):
                name = file.name[shared:]
                for rows in spans:
                    # A server may give no mark of the contents, so there the whole URL counts.
                    facts = [file.name if file.url else name, stamp, rows and [rows[0], rows[-1]]]
                    yield FilePart(
                        number, fingerprint_of(facts), self.kind, file, stamp, name, rows
                    )
                    number += 1


def source_named(
    name: str, kind: str | None, image: str | None, key: str | None
) -> Folder | Containers:
    is_folder = os.path.isdir(name)
    root = os.path.join(os.path.abspath(name), "")
    below = _core.list_files(root, None) if is_folder else []
    kind = kind or (_kind_within(name, below) if is_folder else _kind_by_ending(name))
    if key is not None and kind != "parquet":
        raise ValidationError("--key names a column, so it is for Parquet")
    if kind == "images":
        if image is not None:
            raise ValidationError("--image is for tar shards and Parquet")
        if not is_folder:
            raise ValidationError(f"{_shown(name)} is not a folder on this machine")
        found = images_named([root])
        return Folder(root, *(sorted(path.removeprefix(root) for path in some) for some in found))

    access, ending = Access("embed", {}, _RETRIES), f".{kind}"
    paths = [path for path in below if path.lower().endswith(ending)]
    files = [StoredFile(path, access) for path in paths] or find_files(name, ending, access)
    others = sorted(
        path.removeprefix(root)
        for path in set(below).difference(paths)
        if not os.path.basename(path).startswith(".")
    )
    if kind == "tar":
        return Containers(Tar(tuple(image_endings(image)), not image), files, others)
    return Containers(Parquet(image or "image", key), files, others)


def _kind_within(folder: str, paths: list[str]) -> str:
    endings = {"images": decodable_extensions(), "tar": (".tar",), "parquet": (".parquet",)}
    examples = {
        kind: next((path for path in paths if path.lower().endswith(endings[kind])), None)
        for kind in KINDS
    }
    found = {kind: path for kind, path in examples.items() if path}
    if len(found) > 1:
        shown = " and ".join(os.path.relpath(path, folder) for path in found.values())
        raise ValidationError(
            f"{folder} holds files of several kinds, such as {shown}; pass --kind "
            + " or ".join(found)
        )
    return next(iter(found), "images")


def _kind_by_ending(name: str) -> str:
    kind = _shown(name).rpartition(".")[2].lower()
    if kind in ("tar", "parquet"):
        return kind
    if not (is_url(name) or set(name) & set("*?[{:")):
        os.stat(name)
    raise ValidationError(
        f"{_shown(name)} is no folder here, and does not end in .tar or .parquet; pass --kind"
    )


def _shown(name: str) -> str:
    return public(name) if is_url(name) else name
