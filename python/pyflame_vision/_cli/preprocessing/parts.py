"""Cutting a folder into parts, whose results depend on nothing but their own files and places."""

import collections
import os
from typing import Any, NamedTuple

from ..._support.errors import ValidationError
from ..files import Folder
from ..resumable.output import Manifest
from ..resumable.receipt import fingerprint_of, stamp_of

MANIFEST = Manifest("manifest.json", "preprocess", version=2)
ENDINGS = {"npy": ".npy", "jpeg": ".jpg", "png": ".png", "webp": ".webp"}


class Settings(NamedTuple):
    """All that the output depends on, besides the files."""

    pipeline: dict[str, Any]
    format: str
    quality: int | None
    shard_size: int
    seed: int
    upright: bool


class Part(NamedTuple):
    number: int
    start: int
    """The place of its first image in the folder, which keys the draws."""
    names: list[str]
    labels: list[int]
    image_names: list[str]
    """Of the outputs, where those are images."""
    fingerprint: str

    @property
    def size(self) -> int:
        return len(self.names)


def parts_of(folder: Folder, settings: Settings) -> list[Part]:
    image_names = [] if settings.format == "npy" else _renamed(folder, ENDINGS[settings.format])
    parts = []
    for number, start in enumerate(range(0, len(folder.names), settings.shard_size)):
        span = slice(start, start + settings.shard_size)
        columns = folder.names[span], folder.labels[span], image_names[span]
        stamps = [stamp_of(os.path.join(folder.root, name)) for name in columns[0]]
        parts.append(Part(number, start, *columns, fingerprint_of([*columns, stamps])))
    return parts


def _renamed(folder: Folder, ending: str) -> list[str]:
    """Files that differ only in their ending keep it, as in cat.png.jpg."""
    stems = [os.path.splitext(name)[0] for name in folder.names]
    uses = collections.Counter(stems)
    renamed = [
        (stem if uses[stem] == 1 else name) + ending
        for name, stem in zip(folder.names, stems, strict=True)
    ]
    name, count = collections.Counter(renamed).most_common(1)[0]
    if count > 1:
        rivals = [old for old, new in zip(folder.names, renamed, strict=True) if new == name]
        raise ValidationError(
            f"in {folder.root}, {' and '.join(rivals)} would be written to {name}; rename one"
        )
    return renamed
