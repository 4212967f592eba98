"""Downloading, checking and unpacking the files of a dataset.

The modules that do the work are imported when first needed: urllib and tarfile load slowly.
"""

import os
from collections.abc import Callable, Iterable
from typing import Any

from .._files.checksums import calculate_md5, check_integrity, check_md5
from .._files.paths import DatasetError
from .._support.errors import ValidationError
from .._support.naming import publish
from .._support.typing import PathLike

__all__ = [
    "calculate_md5",
    "check_integrity",
    "check_md5",
    "download_and_extract_archive",
    "download_url",
    "extract_archive",
    "iterable_to_str",
    "list_dir",
    "list_files",
    "verify_str_arg",
]
publish(globals())

TIMEOUT: float = 60
"""The seconds that a server may stay silent. Assign to it to change that."""


def _download_path(url: str, root: PathLike, filename: PathLike | None) -> str:
    name = os.fspath(filename or os.path.basename(url))
    if os.path.basename(name) in ("", ".", ".."):
        raise ValidationError(f"[download_url] {filename or url!r} ends in no file name")
    return os.path.join(os.path.expanduser(root), name)


def download_url(
    url: str,
    root: PathLike,
    filename: PathLike | None = None,
    md5: str | None = None,
    max_redirect_hops: int = 3,
) -> None:
    """Fetch `url` to root/filename, unless that file is there and has the checksum.

    The file appears only once it is whole and checked. Of several processes, one fetches it.
    """
    path = _download_path(url, root, filename)
    if not check_integrity(path, md5):
        from .._files.download import download

        download(url, path, md5, max_redirect_hops, TIMEOUT)


def extract_archive(
    from_path: PathLike, to_path: PathLike | None = None, remove_finished: bool = False
) -> PathLike:
    """Unpack a tar, zip, gz, bz2 or xz file into `to_path`, by default the folder that it is in.

    Gives that folder, or the new file if there was only one compressed file. Nothing appears
    until the whole archive has been read and accepted.
    """
    from pathlib import Path

    from .._files.archive import extract

    folder = os.path.dirname(from_path) if to_path is None else os.fspath(to_path)
    result = Path(extract(os.fspath(from_path), folder))
    if remove_finished:
        os.remove(from_path)
    return str(result) if isinstance(from_path, str) else result


def download_and_extract_archive(
    url: str,
    download_root: PathLike,
    extract_root: PathLike | None = None,
    filename: PathLike | None = None,
    md5: str | None = None,
    remove_finished: bool = False,
) -> None:
    """`download_url`, then `extract_archive` into `extract_root`, by default `download_root`."""
    from .._files.scratch import one_at_a_time

    archive = _download_path(url, download_root, filename)
    folder, name = os.path.split(archive)
    destination = os.path.expanduser(download_root if extract_root is None else extract_root)
    # Otherwise one process could remove the archive that another is about to open.
    with one_at_a_time(folder or ".", f"download and extract {name}"):
        download_url(url, download_root, filename, md5)
        extract_archive(archive, destination, remove_finished)


def _fetch_unless(
    is_ready: Callable[[], bool], urls: Iterable[str], root: PathLike, name: str, md5: str | None
) -> None:
    """Download and unpack from the first of `urls` that works. Of several ranks, one does it."""
    if is_ready():
        return
    from .._files.download import DownloadError
    from .._files.scratch import one_at_a_time

    with one_at_a_time(os.path.expanduser(root) or ".", f"dataset {name}"):
        if is_ready():
            return
        failures = []
        for url in urls:
            try:
                return download_and_extract_archive(url, root, filename=name, md5=md5)
            except DownloadError as error:
                failures.append(str(error))
        if not failures:
            raise DatasetError(f"[download_url] there is no mirror to fetch {name} from")
        raise DownloadError("; ".join(failures))


def _listed(root: PathLike, wanted: Callable[[os.DirEntry[str]], bool], prefix: bool) -> list[str]:
    with os.scandir(os.path.expanduser(root)) as entries:
        return [entry.path if prefix else entry.name for entry in entries if wanted(entry)]


def list_dir(root: PathLike, prefix: bool = False) -> list[str]:
    """The names of the folders in `root`; with `prefix`, their paths."""
    return _listed(root, lambda entry: entry.is_dir(), prefix)


def list_files(root: PathLike, suffix: str | tuple[str, ...], prefix: bool = False) -> list[str]:
    """The names of the files in `root` that end in `suffix`; with `prefix`, their paths."""
    return _listed(root, lambda entry: entry.name.endswith(suffix) and entry.is_file(), prefix)


def iterable_to_str(iterable: Iterable[Any]) -> str:
    """The items in quotes, with commas between."""
    return ", ".join(f"'{item!s}'" for item in iterable) or "''"


def verify_str_arg(
    value: str,
    arg: str | None = None,
    valid_values: Iterable[str] | None = None,
    custom_msg: str | None = None,
) -> str:
    """`value`, if it is a string and one of `valid_values`. `arg` names it in the error."""
    name = arg or "the argument"
    if not isinstance(value, str):
        raise ValidationError(f"{name} must be a str, got the {type(value).__name__} {value!r}")
    if valid_values is not None and value not in (choices := list(valid_values)):
        raise ValidationError(
            custom_msg or f"{name} is {value!r}, which is not one of {iterable_to_str(choices)}"
        )
    return value
