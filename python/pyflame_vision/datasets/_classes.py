"""Which of a dataset's folders are its classes."""

import os
import warnings
from collections.abc import Callable

from .. import _core
from .._support.errors import printable


def class_folders(root: str, takes: Callable[[str], bool], allow_empty: bool = False) -> list[str]:
    """torchvision's classes, less the dot-folders that tools leave about.

    `takes` says whether a file is a sample. A dot-folder without one would stop torchvision, unless
    it allows empty classes, so leaving that out shifts no label.
    """
    classes = []
    for name in _core.list_folders(root):
        path = os.path.join(root, name)
        if not _core.is_litter(name):
            if name[0] != "." or allow_empty or any(map(takes, _core.list_files(path, None))):
                classes.append(name)
        elif any(takes(os.path.join(at, file)) for at, _, files in os.walk(path) for file in files):
            text = (
                f"[ImageFolder] {path} is a tool's folder, so its files are left out. torchvision "
                "would make it a class, and give each later class another index; rename it if it "
                "is one"
            )
            warnings.warn(printable(text), stacklevel=2)
    return classes
