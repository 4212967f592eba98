"""Repositories on Hugging Face or in a folder. The client loads slowly, so only for a download."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

from .._support.errors import ValidationError, printable
from .._support.limits import check_limit

_NAME = re.compile(r"(?:hf://)?(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w./-]*))?", re.ASCII)
_FILE_ENDINGS = (".safetensors", ".pth", ".pt", ".bin", ".ckpt", ".tar", ".pkl", ".zip")
_CLIENT_BARS = "huggingface_hub"
INDEX_ENDING = ".index.json"
DOWNLOAD_OPTIONS = (
    *("revision", "subfolder", "cache_dir", "token", "local_files_only", "force_download"),
)


class HubError(OSError):
    """A file that Hugging Face did not give. Its text is one printable line."""

    def __str__(self) -> str:
        return printable(super().__str__())


class MissingHubFileError(HubError, FileNotFoundError):
    """The repository lacks the file, or it is neither reachable nor cached."""


def is_hub_name(text: str) -> bool:
    """A text like owner/name is one, unless it is a path here or ends as a file of weights does."""
    return text.startswith("hf://") or bool(
        _NAME.fullmatch(text)
        and not text.endswith((*_FILE_ENDINGS, INDEX_ENDING))
        and not os.path.exists(text)
    )


def is_repository(source: Any) -> bool:
    return (isinstance(source, str) and is_hub_name(source)) or _is_folder(source)


def _is_folder(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and os.path.isdir(source)


class Repository(ABC):
    url: str
    """What `named` takes to give this repository again."""
    _weight_files: tuple[str, ...] = (
        "model.safetensors",
        "model.safetensors" + INDEX_ENDING,
        "pytorch_model.bin",
        "pytorch_model.bin" + INDEX_ENDING,
    )

    @staticmethod
    def named(source: Any, **download: Any) -> "Repository":
        """As in transformers, a folder comes before a repository of the same name.

        `download` holds any of `DOWNLOAD_OPTIONS`.
        """
        if _is_folder(source):
            subfolder = download.get("subfolder")
            return Folder(os.path.join(source, subfolder) if subfolder else source)
        match = _NAME.fullmatch(source) if isinstance(source, str) else None
        if match is None:
            raise ValidationError(
                f"[load_weights] {source!r} is neither a folder nor a Hugging Face name, which "
                "looks like 'owner/name' or 'hf://owner/name@revision'"
            )
        revision = download.pop("revision", None) or match[2]
        if match[2] not in (None, revision):
            raise ValidationError(f"[load_weights] {source!r} is not the revision {revision!r}")
        return Remote(match[1], revision, download)

    @abstractmethod
    def file(self, name: str, progress: bool) -> str:
        """Its path on this machine."""

    def has(self, name: str, progress: bool) -> bool:
        try:
            self.file(name, progress)
        except MissingHubFileError:
            return False
        return True

    def json(self, name: str, progress: bool) -> dict[str, Any]:
        path = self.file(name, progress)
        check_limit("max_file_size", "from_hub", f"the size of {path}", os.path.getsize(path))
        with open(path, "rb") as file, self.understanding(name):
            content = json.load(file)
            if not isinstance(content, dict):
                raise ValueError(f"it holds a {type(content).__name__}, not an object")
        return content

    @contextmanager
    def understanding(self, name: str) -> Iterator[None]:
        """Names the file in what goes wrong with its content."""
        try:
            yield
        except (LookupError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
            raise ValidationError(f"[from_hub] cannot use {name} of {self.url}: {error}") from error

    def weights_file(self, progress: bool) -> tuple[str, str]:
        """The name and the path of the weights, or of the index of their shards."""
        errors = []
        for name in self._weight_files:
            try:
                return name, self.file(name, progress)
            except MissingHubFileError as error:
                errors.append(error)
        raise errors[0]


class Folder(Repository):
    _weight_files = (*Repository._weight_files, "pytorch_model.pth", "model.pth")  # timm's

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.url = os.path.abspath(os.fsdecode(path))

    def file(self, name: str, progress: bool) -> str:
        if not os.path.isfile(path := os.path.join(self.url, name)):
            raise MissingHubFileError(f"[load_weights] the folder {self.url} has no {name}")
        return path


@contextmanager
def _without_progress_bars() -> Iterator[None]:
    """Before version 1.1, the client has only a switch for the whole process."""
    from huggingface_hub.utils.tqdm import (
        are_progress_bars_disabled,
        disable_progress_bars,
        enable_progress_bars,
    )

    with ExitStack() as stack:
        if not are_progress_bars_disabled(_CLIENT_BARS):
            disable_progress_bars(_CLIENT_BARS)
            stack.callback(enable_progress_bars, _CLIENT_BARS)
        yield


class Remote(Repository):
    def __init__(self, name: str, revision: str | None, download: dict[str, Any]) -> None:
        self._name = name
        self._download: dict[str, Any] = {**download, "revision": revision}
        self.url = f"hf://{name}" + (f"@{revision}" if revision else "")

    def file(self, name: str, progress: bool) -> str:
        from huggingface_hub import errors, hf_hub_download

        try:
            with nullcontext() if progress else _without_progress_bars():
                return str(hf_hub_download(self._name, name, **self._download))
        except Exception as error:  # The client lets its HTTP library's own errors through.
            kind = MissingHubFileError if isinstance(error, errors.EntryNotFoundError) else HubError
            raise kind(f"[load_weights] cannot fetch {name} of {self.url}: {error}") from error
