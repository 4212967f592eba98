"""Weights from URLs, kept where torch keeps them.

A file has the URL's last name, under which torch finds it too, only if that name holds the start of
the file's SHA-256. Any other is kept under a digest of its URL, since many URLs end alike.
"""

import hashlib
import os
import re

from .. import _core
from .._frameworks import torch as _torch
from .._support.errors import ValidationError

_TORCHVISIONS = "https://download.pytorch.org/models/"


def cached_download(url: str, progress: bool, check_hash: bool) -> str:
    entry = _Entry(url, check_hash)
    if not entry.find():
        from .._files.download import download
        from ..datasets import utils

        download(
            url,
            entry.by_name,
            None,
            10,
            utils.TIMEOUT,
            progress=progress,
            op="load_weights",
            accept=entry.accept,
            is_done=entry.find,
        )
    return entry.found


class _Entry:
    def __init__(self, url: str, check_hash: bool) -> None:
        name = re.split("[?#]", url)[0].rpartition("/")[2]
        if name in ("", ".", ".."):
            raise ValidationError(f"[load_weights] {url} does not end in the name of a file")
        torch = _torch.module  # It may have been told another folder with torch.hub.set_dir.
        folder = f"{torch.hub.get_dir()}/checkpoints" if torch else _core.checkpoint_folder()
        self.by_name = os.path.join(folder, name)
        self._by_url = os.path.join(
            folder, f"{hashlib.sha256(url.encode()).hexdigest()[:16]}_{name}"
        )
        self.found = self._by_url
        self._is_torchvisions = url == _TORCHVISIONS + name
        stated = re.search(r"-([0-9a-f]{8,64})\.", name)
        self._prefix = stated[1] if stated else ""
        # Digits alone are more likely a date or a step.
        is_hash = bool(stated) and (self._is_torchvisions or not self._prefix.isdigit())
        self._must_match = check_hash and is_hash

    def find(self) -> bool:
        if not self._must_match and os.path.isfile(self._by_url):
            self.found = self._by_url
        elif os.path.isfile(self.by_name) and (
            self._is_torchvisions or (self._prefix and self._digest(self.by_name) == self._prefix)
        ):
            self.found = self.by_name
        else:
            return False
        return True

    def accept(self, path: str) -> str:
        digest = self._prefix and self._digest(path)
        if self._must_match and digest != self._prefix:
            raise ValueError(f"it is corrupted; its SHA-256 starts {digest}, not {self._prefix}")
        try:
            _core.read_weights(path)
        except ValidationError as error:
            raise ValueError(
                f"what came is not weights, perhaps a sign-in page: {error}"
            ) from error
        self.found = self.by_name if self._prefix and digest == self._prefix else self._by_url
        return self.found

    def _digest(self, path: str) -> str:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[: len(self._prefix)]
