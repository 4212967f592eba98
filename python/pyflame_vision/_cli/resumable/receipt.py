"""A part, its record, and whether the files still are what that says."""

import hashlib
import json
import os
from collections.abc import Iterable
from typing import NamedTuple, Protocol

_CHUNK = 1 << 20


class AnyPart(Protocol):
    @property
    def number(self) -> int: ...

    @property
    def fingerprint(self) -> str:
        """Of what it is made from."""

    @property
    def size(self) -> int | None:
        """The number of its images, if that is known before they are read."""


def fingerprint_of(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def stamp_of(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None  # Loading it will say what is wrong.
    return status.st_size, status.st_mtime_ns


class Receipt(NamedTuple):
    number: int
    fingerprint: str
    images: int
    files: dict[str, int]
    """Each one's size, by its path from the output folder."""
    skipped: dict[str, str]
    """Why, by the path from the source folder."""
    sha256: str = ""
    """Of the files, one after another. Version 1 of `preprocess` has none."""

    @property
    def handled(self) -> int:
        return self.images + len(self.skipped)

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
