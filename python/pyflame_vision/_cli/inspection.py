"""What one image file is like, and what is wrong or odd about it."""

import hashlib
import os
from typing import NamedTuple

import PIL.ExifTags
import PIL.Image

from .. import _core
from .._support.errors import ValidationError
from ..io._decode import open_encoded, open_image
from ..io._pillow_fallback import opened
from .report import cause_of

_ORIENTATION = PIL.ExifTags.Base.Orientation
_SMALLEST_USUAL_SIDE = 16
_LONGEST_USUAL_RATIO = 8
_FORMAT_OF_ENDING = {"JPG": "JPEG", "TIF": "TIFF", "PGM": "PPM"}


class Picture(NamedTuple):
    format: str
    mode: str
    size: tuple[int, int]
    """(height, width)"""
    sums: list[tuple[int, int]]
    """Of the levels of R, G and B, and of their squares."""
    digest: bytes


class Inspection(NamedTuple):
    picture: Picture | None
    """None for a file that the loader would refuse."""
    findings: dict[str, str]
    """A kind, and the detail."""


def inspect_file(path: str, upright: bool) -> Inspection:
    data = None
    try:
        data = _core.read_file(path)
        pixels = _decoded(data, path, upright, allow_truncated=False)
    except (OSError, ValidationError) as error:
        cause = cause_of(str(error), path)
        is_cut = data is not None and _decodes_in_part(data, path)
        return Inspection(None, {"truncated" if is_cut else "unreadable": cause})
    file = data.numpy().tobytes()
    format, mode, findings = _header_of(file)
    if format == "unknown":  # libtiff reads more than Pillow does.
        format = open_image(file, "UNCHANGED").format or format
    ending = os.path.splitext(path)[1][1:].upper()
    if format not in (_FORMAT_OF_ENDING.get(ending, ending), "unknown"):
        findings["misnamed"] = f"it is a {format}"
    _, height, width = pixels.shape
    if min(height, width) < _SMALLEST_USUAL_SIDE:
        findings["tiny"] = f"it is {height}x{width}"
    elif max(height, width) > _LONGEST_USUAL_RATIO * min(height, width):
        findings["elongated"] = f"it is {height}x{width}"
    sums, count = _core.channel_sums(pixels), height * width
    if count > 1 and all(squares * count == levels**2 for levels, squares in sums):
        findings["blank"] = f"every pixel is {tuple(levels // count for levels, _ in sums)}"
    digest = hashlib.sha256(file).digest()
    return Inspection(Picture(format, mode, (height, width), sums, digest), findings)


def _decoded(data: _core.Tensor, path: str, upright: bool, allow_truncated: bool) -> _core.Tensor:
    return _core.decode_opened(open_encoded(data, path, "RGB", upright, allow_truncated))


def _decodes_in_part(data: _core.Tensor, path: str) -> bool:
    try:
        _decoded(data, path, upright=False, allow_truncated=True)
    except ValidationError:
        return False
    return True


def _header_of(file: bytes) -> tuple[str, str, dict[str, str]]:
    """The format, the stored mode, and what is lost when the file is read as RGB."""
    findings = {}
    try:
        with opened(file, allow_truncated=True) as picture:
            format, mode = picture.format or "unknown", picture.mode
            if picture.has_transparency_data:
                findings["transparent"] = "its alpha is dropped"
            if getattr(picture, "is_animated", False) and format != "MPO":
                findings["animated"] = "only its first frame is read"
            if mode[0] in "IF" or any(";16" in str(tile.args) for tile in picture.tile):
                findings["deep"] = "it is reduced to 8 bits"
            # A PNG's own getexif would decode the whole image again.
            if (turn := PIL.Image.Image.getexif(picture).get(_ORIENTATION)) in range(2, 9):
                findings["turned"] = f"its EXIF orientation is {turn}"
    except Exception:  # The pixels are good, so metadata that Pillow cannot read is no fault.
        return "unknown", "unknown", findings
    return "JPEG" if format == "MPO" else format, mode, findings
