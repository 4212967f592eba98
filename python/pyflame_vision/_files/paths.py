"""Reading a dataset's files, which are trusted no further than their size and their root."""

import os
from typing import Any

from .._support.errors import ValidationError
from .._support.limits import check_limit


class DatasetError(ValidationError, RuntimeError):
    """Files that are missing or damaged. torchvision raises RuntimeError, so this is one too."""


def not_found(op: str, path: str, cause: str = "is missing") -> DatasetError:
    return DatasetError(f"[{op}] dataset not found: {path} {cause}; download=True fetches it")


def read_whole(op: str, path: Any) -> bytes:
    check_limit("max_file_size", op, f"the size of {path}", os.path.getsize(path))
    with open(path, "rb") as file:
        return file.read()


def relative_parts(op: str, name: object, source: object) -> list[str]:
    """The steps of a path that the file `source` gives, which must stay under its folder."""
    if not isinstance(name, str) or "\0" in name:
        raise DatasetError(f"[{op}] {source} names {name!r}, which is not a path")
    check_limit("max_path_length", op, f"the length of a path in {source}", len(name))
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts:
        raise DatasetError(
            f"[{op}] {source} names {name!r}, which could lead outside its folder; "
            "a path there must be relative and hold no '..'"
        )
    check_limit("max_directory_depth", op, f"the depth of a path in {source}", len(parts) - 1)
    return parts


def path_under(op: str, root: Any, name: object, source: object) -> str:
    """Links are not resolved: those in a dataset's folder are its owner's."""
    return os.path.join(root, *relative_parts(op, name, source))
