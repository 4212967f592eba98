"""An archive's entries, checked and gathered out of sight, then moved into place."""

import itertools
import os
from collections.abc import Iterator
from typing import Any

from .. import _core
from .._support.limits import check_limit, limits
from .paths import DatasetError, relative_parts

OP = "extract_archive"
CHUNK = 1 << 20
_MAX_EXPANSION = 100


def unfinished_marker(folder: str, archive: str) -> str:
    """This file exists while only some of the archive's files are in `folder`."""
    return os.path.join(folder, f".{os.path.basename(archive)[:200]}.unfinished")


class Staging:
    def __init__(self, archive: str, scratch: str) -> None:
        self._archive = archive
        self._scratch = scratch
        # Real sets pass any fixed total, but photos hardly compress: a bomb shows in the ratio.
        self._allowance = max(limits.max_file_size, _MAX_EXPANSION * os.path.getsize(archive))
        self._written = 0
        self._entries = 0
        self._links: dict[str, str] = {}

    def refusal(self, name: str, cause: str) -> DatasetError:
        return DatasetError(f"[{OP}] in {self._archive}, {name!r} {cause}")

    def check_total(self, size: int) -> None:
        if size > self._allowance:
            raise DatasetError(
                f"[{OP}] {self._archive} unpacks to over {_MAX_EXPANSION} times its size, and "
                f"over limits.max_file_size = {limits.max_file_size}"
            )

    def _place(self, name: str) -> str:
        self._entries += 1
        check_limit("max_dataset_size", OP, f"the entry count of {self._archive}", self._entries)
        path = os.path.join(self._scratch, *relative_parts(OP, name, self._archive))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        self._links.pop(path, None)
        if os.path.isfile(path):  # The last entry of a name wins.
            os.unlink(path)
        return path

    def add_folder(self, name: str) -> None:
        os.makedirs(self._place(name), exist_ok=True)

    def add_file(self, name: str, content: Any, stated_size: int, executable: bool = False) -> None:
        what = f"the size of {name!r} in {self._archive}"
        check_limit("max_file_size", OP, what, min(stated_size, 2**63 - 1))
        if stated_size < 0:
            raise self.refusal(name, f"has size {stated_size}")
        flags, mode = os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if executable else 0o666
        with open(os.open(self._place(name), flags, mode), "wb") as file:
            while chunk := content.read(CHUNK):
                self._written += len(chunk)
                check_limit("max_file_size", OP, what, file.tell() + len(chunk))
                self.check_total(self._written)
                file.write(chunk)

    def add_hard_link(self, name: str, target: str) -> None:
        original = os.path.join(self._scratch, *relative_parts(OP, target, self._archive))
        if not os.path.isfile(original):
            raise self.refusal(name, f"is a link to {target!r}, which is no earlier file")
        if original != os.path.join(self._scratch, *relative_parts(OP, name, self._archive)):
            os.link(original, self._place(name))

    def add_link(self, name: str, target: str) -> None:
        # With '..' only at the front it climbs real folders, so no chain of links gets further.
        steps = [step for step in target.split("/") if step not in ("", ".")]
        climbs = len(list(itertools.takewhile("..".__eq__, steps)))
        depth = len(relative_parts(OP, name, self._archive)) - 1
        if target.startswith("/") or climbs > depth or ".." in steps[climbs:]:
            raise self.refusal(
                name, f"is a link to {target!r}, which could lead outside its folder"
            )
        self._links[self._place(name)] = target

    def move_into(self, folder: str) -> None:
        staged = [
            os.path.join(at, name) for at, _, names in os.walk(self._scratch) for name in names
        ]
        _core.sync_files(staged)  # Or a power cut could leave them empty under their names.
        for path, target in self._links.items():  # Made last, so that nothing is written through.
            if os.path.lexists(path):
                raise self.refusal(os.path.relpath(path, self._scratch), "is a link and a folder")
            os.symlink(target, path)
        moves = list(self._moves(self._scratch, folder))
        marker = unfinished_marker(folder, self._archive)
        if len(moves) > 1:
            os.close(os.open(marker, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666))
        for source, target in moves:
            self._move(source, target)
        if os.path.lexists(marker):
            os.unlink(marker)

    def _moves(self, source: str, target: str) -> Iterator[tuple[str, str]]:
        """A new folder moves whole; one that exists is filled."""
        for name in sorted(os.listdir(source)):
            new, old = os.path.join(source, name), os.path.join(target, name)
            if os.path.lexists(old) and _is_folder(new) != _is_folder(old):
                kind = (
                    "a link" if os.path.islink(old) else "a folder" if _is_folder(old) else "a file"
                )
                entry = os.path.relpath(new, self._scratch)
                raise self.refusal(entry, f"cannot take the place of {old}, which is {kind}")
            if _is_folder(old):
                yield from self._moves(new, old)
            else:
                yield new, old

    def _move(self, source: str, target: str) -> None:
        try:
            os.replace(source, target)
        except OSError:
            if not (_is_folder(source) and _is_folder(target)):
                raise
            for move in self._moves(source, target):  # Another extraction has just made it.
                self._move(*move)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
