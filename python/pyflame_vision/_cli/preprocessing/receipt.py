"""The record of one part, and whether the files still are what it says."""

import hashlib
import os
from collections.abc import Iterable
from typing import NamedTuple

_CHUNK = 1 << 20


class Receipt(NamedTuple):
    number: int
    fingerprint: str
    images: int
    files: dict[str, int]
    """Each one's size, by its path from the output folder."""
    skipped: dict[str, str]
    """Why, by the path from the source folder."""
    sha256: str = ""
    """Of the files, one after another. Version 1 has none."""

    def paths(self, root: str) -> list[str]:
        return [os.path.join(root, name) for name in self.files]

    def is_present(self, root: str) -> bool:
        sizes = zip(self.paths(root), self.files.values(), strict=True)
        return all(os.path.isfile(path) and os.path.getsize(path) == size for path, size in sizes)


def digest_of(paths: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with open(path, "rb", buffering=0) as file:
            while chunk := file.read(_CHUNK):
                digest.update(chunk)
    return digest.hexdigest()
