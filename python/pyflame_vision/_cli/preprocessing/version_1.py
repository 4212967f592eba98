"""Resuming from version 1 of the manifest.

It has no checksums and lists no imported modules. Its runs took only `ImageFolder`'s endings and no
dot-names, and by default turned no image. A part that is in doubt is made again, which is harmless.
"""

import os

import numpy as np
import PIL.ExifTags
import PIL.Image

from ...datasets.folder import is_image_file
from ..files import Folder
from ..resumable.output import Earlier, Output
from ..resumable.receipt import Receipt
from .parts import Part, Settings, parts_of

_DISK_BLOCK = 4096


def understood(
    earlier: Earlier, output: Output, source: Folder, upright_is_default: bool
) -> Earlier:
    settings = _as_meant(earlier.settings, output.settings, upright_is_default)
    turned_otherwise = earlier.settings.upright != output.settings.upright

    def is_sound(receipt: Receipt, part: Part) -> bool:
        is_sideways = turned_otherwise and _has_turned_image(receipt, part, source.root)
        return not is_sideways and _looks_whole(receipt, part, output.root)

    listed = _parts_as_listed(source, settings)
    return earlier._replace(settings=settings, parts_as_listed=listed, is_sound=is_sound)


def _as_meant(recorded: Settings, today: Settings, upright_is_default: bool) -> Settings:
    """Its settings, with today's in place of those that it did not state."""
    pipeline = recorded.pipeline
    if "python" in pipeline and "modules" in today.pipeline:
        pipeline = pipeline | {"modules": today.pipeline["modules"]}
    upright = today.upright if upright_is_default else recorded.upright
    return recorded._replace(pipeline=pipeline, upright=upright)


def _parts_as_listed(folder: Folder, settings: Settings) -> list[Part]:
    classes = [name for name in folder.classes if name[0] != "."]
    label_of = {name: label for label, name in enumerate(classes)}
    names = [name for name in folder.names if is_image_file(name) and "/." not in f"/{name}"]
    labels = [label_of.get(name.partition("/")[0], 0) for name in names]
    return parts_of(folder._replace(names=names, labels=labels), settings) if names else []


def _looks_whole(receipt: Receipt, part: Part, root: str) -> bool:
    """What a power cut takes from a file reads as blocks of zeros."""
    for name, path in zip(receipt.files, receipt.paths(root), strict=True):
        with open(path, "rb") as file:
            if name == f"labels-{part.number:05}.npy":  # These may well be zeros.
                pairs = zip(part.names, part.labels, strict=True)
                labels = np.array([label for each, label in pairs if each not in receipt.skipped])
                if not (file.read(1) == b"\x93" and file.read().endswith(labels.tobytes())):
                    return False
            elif not all(block.strip(b"\0") for block in iter(lambda: file.read(_DISK_BLOCK), b"")):
                return False
    return True


def _has_turned_image(receipt: Receipt, part: Part, source: str) -> bool:
    for name in set(part.names) - receipt.skipped.keys():
        try:
            with PIL.Image.open(os.path.join(source, name)) as picture:
                if picture.getexif().get(PIL.ExifTags.Base.Orientation, 1) != 1:
                    return True
        except Exception:
            return True
    return False
