"""Opens the formats that have no native codec. Pillow decodes; the core converts and turns."""

import contextlib
import errno
import io
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import PIL.ExifTags
import PIL.Image
import PIL.ImageFile

from .. import _core
from .._arrays.sharing import share_numpy
from .._samples import pillow as _pillow
from .._support.exhaustion import is_out_of_resources
from . import _truncation
from ._formats import pillow_formats
from ._pillow_rules import check_size, our_rules

_UNCHANGED = _core.ReadMode.UNCHANGED
# Modes that the core converts. For the rest, such as CMYK, the codec's own way to RGB counts.
_PLAIN_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I", "I;16", "F")
_GRAYS = bytes(value for level in range(256) for value in (level, level, level, 255))
_HEIC_START = re.compile(rb"(?s)....ftyp(he[iv][cxms]|m(if|sf)1(?!.{0,40}avi[fs]))")


def _why_unopened(file: bytes, formats: Sequence[str] | None) -> str:
    if file.startswith((b"%!PS", b"\xc5\xd0\xd3\xc6")):
        return "it is PostScript, which is a program, and is never run"
    if _HEIC_START.match(file) and "HEIF" not in pillow_formats():
        return "it is a HEIC, which needs a codec: pip install pillow-heif"
    known = "any known format" if formats is None else f"the formats allowed ({', '.join(formats)})"
    return f"it is not an image in {known}, or its header is damaged or truncated"


@contextlib.contextmanager
def _exhaustion_by_type() -> Iterator[None]:
    """Turns Pillow's ways to report a lack of resources into a MemoryError or an errno."""
    try:
        yield
    except Exception as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        if not is_out_of_resources(error):
            raise
        os.close(os.open(os.devnull, os.O_RDONLY))  # Raises if it is descriptors that lack.
        if os.strerror(errno.EMFILE) in str(error):
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE)) from error
        raise MemoryError(str(error)) from error


@contextlib.contextmanager
def opened(
    file: bytes, allow_truncated: bool, formats: Sequence[str] | None = None, known_format: str = ""
) -> Iterator[PIL.ImageFile.ImageFile]:
    """The picture with its header read and checked. Decode it within the block."""
    checks_gif = _truncation.is_gif(file) and not allow_truncated
    most_pixels = _truncation.most_gif_pixels(file) if checks_gif else None
    with _exhaustion_by_type(), our_rules(most_pixels):
        tried = [name for name in pillow_formats() if formats is None or name in formats]
        if known_format in tried:
            tried = [known_format]
        try:
            picture = PIL.Image.open(io.BytesIO(file), formats=tried)
        except PIL.UnidentifiedImageError:
            raise ValueError(_why_unopened(file, formats)) from None
        check_size(*picture.size)
        if checks_gif:
            _truncation.check_gif_blocks(file)
        if not allow_truncated:
            _truncation.check_zero_tail(file, picture.format)
        yield picture


def _take_orientation(picture: Any) -> int:
    """From EXIF, or else XMP. Pillow would turn a TIFF whether asked or not: that is called off."""
    try:
        value = picture.getexif().pop(PIL.ExifTags.Base.Orientation, 1)
    except Exception as error:  # Damaged metadata leaves the pixels good.
        if is_out_of_resources(error):
            raise
        return 1
    if hasattr(picture, "_tile_size"):
        picture._size = picture._tile_size
    return int(value) if value in range(1, 9) else 1


def _palette_of(picture: Any) -> bytes:
    """R, G, B and A of each index. The pixels need not be loaded."""
    colours = _GRAYS
    if picture.palette is not None:
        swatch = PIL.Image.new("P", (1, 1))
        raw_mode, data = picture.palette.getdata()
        swatch.putpalette(data, raw_mode)
        colours = bytes(swatch.getpalette("RGBA") or ())
    table = bytearray(colours + b"\0\0\0\xff" * (256 - len(colours) // 4))
    transparency = picture.info.get("transparency")
    if isinstance(transparency, int):
        table[4 * transparency + 3] = 0
    elif isinstance(transparency, bytes):
        table[3 : 4 * len(transparency) : 4] = transparency
    return bytes(table)


def open_with_pillow(
    data: _core.Tensor,
    known_format: str,
    mode: _core.ReadMode,
    apply_exif_orientation: bool,
    allow_truncated: bool,
    formats: Sequence[str] | None,
    value_range: tuple[float, float] | None,
) -> tuple[_core.Image, str]:
    """The first frame and the format. The caller turns a bad file's error into a DecodeError."""
    with opened(data.numpy().tobytes(), allow_truncated, formats, known_format) as picture:
        format = "JPEG" if picture.format == "MPO" else picture.format or ""
        needs_orientation = apply_exif_orientation or hasattr(picture, "_tile_size")
        orientation = _take_orientation(picture) if needs_orientation else 1
        _truncation.load(picture, allow_truncated)
        pixels = None
        stored = "I;16" if picture.mode.startswith("I;16") else picture.mode
        if (format, stored) == ("PPM", "I"):
            pixels, stored = share_numpy(np.asarray(picture, np.uint16)[..., None]), "I;16"
        elif format == "GIF":  # As in torchvision, a GIF gives colours even when unchanged.
            stored = "P" if stored == "L" else stored
            mode = _core.ReadMode.RGB if mode is _UNCHANGED else mode
        elif stored not in _PLAIN_MODES and mode is not _UNCHANGED:
            stored = "RGBA" if stored == "PA" else "RGB"
            pixels = _pillow.pixels_of(picture.convert(stored))
        if pixels is None:
            pixels = _pillow.pixels_of(picture)
        palette = _palette_of(picture) if stored in ("P", "PA") else b""
    orientation = orientation if apply_exif_orientation else 1
    bits = 31 if stored == "I" else 16
    return _core.open_pixels(pixels, stored, palette, bits, orientation, mode, value_range), format
