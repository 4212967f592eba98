"""Finding the images that a command was pointed at."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from .. import _core
from .._support.errors import ValidationError
from ..datasets._classes import class_folders
from ..datasets.folder import IMG_EXTENSIONS
from ..io._formats import decodable_extensions


class Folder(NamedTuple):
    """The images in `ImageFolder`'s order. Without class folders, they are one nameless class."""

    root: str
    classes: list[str]
    names: list[str]
    """Paths from the root."""
    labels: list[int]
    loose: list[str]
    """The images that lie beside the class folders."""
    others: list[str]
    """The files whose ending is not an image's."""

    @staticmethod
    def scan(root: str) -> "Folder":
        prefix, endings = os.path.join(root, ""), decodable_extensions()
        classes = class_folders(root, lambda path: path.lower().endswith(endings))
        images, others = ([path.removeprefix(prefix) for path in some] for some in _below(root))
        if not any("/" in name for name in images):
            return Folder(root, [], images, [0] * len(images), [], others)
        label_of = {name: label for label, name in enumerate(classes)}
        names = [name for name in images if "/" in name]
        names.sort(key=lambda name: label_of[name.partition("/")[0]])
        labels = [label_of[name.partition("/")[0]] for name in names]
        return Folder(root, classes, names, labels, [n for n in images if "/" not in n], others)


def images_named(sources: Sequence[str]) -> tuple[list[str], list[str]]:
    """Each file that is named and the images anywhere below each folder; and the other files."""
    images, others = [], []
    for source in sources:
        os.stat(source)
        found = _below(source) if os.path.isdir(source) else ([source], [])
        images += found[0]
        others += found[1]
    return images, others


def _below(folder: str) -> tuple[list[str], list[str]]:
    endings, images, others = decodable_extensions(), [], []
    for path in _core.list_files(folder, None):
        if path.lower().endswith(endings):
            images.append(path)
        elif not os.path.basename(path).startswith("."):
            others.append(path)
    if not images:
        example = f", only others such as {others[0]}" if others else ""
        raise ValidationError(
            f"{folder} holds no file ending in {', '.join(IMG_EXTENSIONS)} or another image's "
            f"ending{example}"
        )
    return images, others
