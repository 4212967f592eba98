"""Finds the truncated files that Pillow would pass, or would take much memory for."""

import re
from typing import Any

import numpy as np
import PIL.ImageFile

from .._samples.pillow import has_pixels
from .._support.exhaustion import is_out_of_resources

# These codecs report a lack of memory as damage. They take up to so many bytes for a pixel.
_WORKING_BYTES = {"JPEG": 8, "MPO": 8, "JPEG2000": 32, "AVIF": 16, "HEIF": 16, "WEBP": 12}
_FEWEST_ZEROS = 16
_EXIF_START = re.compile(rb"II\*\0|MM\0\*")
# The box's header, and EXIF's own, where EXIF comes first.
_MOST_BYTES_BEFORE_EXIF = 32


def is_gif(file: bytes) -> bool:
    return file.startswith((b"GIF87a", b"GIF89a"))


def most_gif_pixels(file: bytes) -> int:
    """A code of 12 bits gives under 4,096 pixels. A canvas may also be larger than its frames."""
    return max(len(file) * 8 // 12 * 4096, 1 << 24)


def _palette_bytes(flags: int) -> int:
    return 3 << (flags & 7) + 1 if flags & 0x80 else 0


def check_gif_blocks(file: bytes) -> None:
    """Every frame is whole, also those after the first."""
    try:
        at = 13 + _palette_bytes(file[10])
        while at < len(file) and file[at] != ord(";"):
            if file[at] in b"!,":
                at += 2 if file[at] == ord("!") else 11 + _palette_bytes(file[at + 9])
                while length := file[at]:
                    at += length + 1
            at += 1
    except IndexError:
        raise ValueError("it is truncated: it ends within a block") from None


def check_zero_tail(file: bytes, format: str | None) -> None:
    """These codecs decode the zeros of a preallocated download as pixels. No writer ends so."""
    if format not in ("AVIF", "HEIF", "QOI") or not file.endswith(bytes(_FEWEST_ZEROS)):
        return
    written = file.rstrip(b"\0")
    if format == "QOI":
        is_cut = not written.endswith(bytes(7) + b"\1")
    else:
        is_cut = _ends_within_coded_pixels(file, len(written) + _FEWEST_ZEROS)
    if is_cut:
        raise ValueError(f"it is truncated: from byte {len(written)} it holds only zeros")


def _ends_within_coded_pixels(file: bytes, end: int) -> bool:
    """Whether `end` lies in an mdat box. An EXIF block at the end of one may be padded."""
    at = 0
    while at + 16 <= end:
        size = int.from_bytes(file[at : at + 4]) or len(file) - at
        size = int.from_bytes(file[at + 8 : at + 16]) if size == 1 else size
        if at + size >= end:
            exif = _EXIF_START.search(file, max(at + size - (1 << 16), at + 8), end)
            is_exif_last = exif is not None and exif.start() > at + _MOST_BYTES_BEFORE_EXIF
            return file[at + 4 : at + 8] == b"mdat" and not is_exif_last
        at += max(size, 8)
    return False


def load(picture: PIL.ImageFile.ImageFile, allow_truncated: bool) -> None:
    """Decode the current frame. Pillow's own switch, LOAD_TRUNCATED_IMAGES, has no say."""
    plugin: Any = picture
    hooks_reads = not hasattr(plugin, "load_read")
    if hooks_reads:

        def read(count: int) -> bytes:
            data: bytes = plugin.fp.read(count)  # A plugin may swap its stream as it loads.
            if not data:
                raise OSError("it is truncated: it ends before the image does")
            return data

        plugin.load_read = read
    try:
        picture.load()
    except Exception as error:
        if is_out_of_resources(error):
            raise
        working_bytes = _WORKING_BYTES.get(picture.format or "", 0)
        np.empty((picture.height, picture.width, working_bytes), np.uint8)  # Or a MemoryError.
        if not (
            allow_truncated and has_pixels(picture) and isinstance(error, OSError | ValueError)
        ):
            raise
        picture.tile = []  # What was decoded stands.
    finally:
        if hooks_reads:
            del plugin.load_read
