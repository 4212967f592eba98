"""The MD5 of a file."""

import os
from typing import Any

from .._support.typing import PathLike


def calculate_md5(fpath: PathLike, chunk_size: int = 1024 * 1024) -> str:
    """The file's MD5, in hexadecimal."""
    import hashlib

    digest = hashlib.md5(usedforsecurity=False)
    with open(fpath, "rb") as file:
        for chunk in iter(lambda: file.read(chunk_size), b""):
            digest.update(chunk)
    return digest.hexdigest()


def check_md5(fpath: PathLike, md5: str, **kwargs: Any) -> bool:
    """Whether the file has this MD5."""
    return calculate_md5(fpath, **kwargs) == md5.lower()


def check_integrity(fpath: PathLike, md5: str | None = None) -> bool:
    """Whether the file exists, and has this MD5 if one is given."""
    return os.path.isfile(fpath) and (md5 is None or check_md5(fpath, md5))
