"""Opens the formats that have no native codec. Pillow decodes; the core converts and turns."""

import contextlib
import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageFile

from .. import _core, _pillow
from .._sharing import share_numpy
from . import _truncation
from ._pillow_rules import check_size, our_rules
from ._tiff_tags import BITS_PER_SAMPLE, ORIENTATION
from ._tiles import pixels_of_tiles

_UNCHANGED = _core.ReadMode.UNCHANGED
# Modes that the core converts. For the rest, such as CMYK, the codec's own way to RGB counts.
_PLAIN_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I", "I;16", "F")
_GRAYS = bytes(value for level in range(256) for value in (level, level, level, 255))


@contextlib.contextmanager
def opened(file: bytes, allow_truncated: bool) -> Iterator[PIL.ImageFile.ImageFile]:
    """The picture with its header read and checked. Decode it within the block."""
    checks_gif = _truncation.is_gif(file) and not allow_truncated
    with our_rules(_truncation.most_gif_pixels(file) if checks_gif else None):
        # Otherwise Pillow would first try the formats that have no signature.
        formats = ("TIFF",) if file.startswith((b"II*\0", b"MM\0*")) else None
        try:
            picture = PIL.Image.open(io.BytesIO(file), formats=formats)
        except PIL.UnidentifiedImageError:
            raise ValueError(
                "it is not an image in any known format, or its header is damaged or truncated"
            ) from None
        check_size(*picture.size)
        if checks_gif:
            _truncation.check_gif_blocks(file)
        if picture.format == "TIFF" and not allow_truncated:
            _truncation.check_tiff_pieces(picture, len(file))
        yield picture


def _take_orientation(picture: Any) -> int:
    """The EXIF value. Pillow would turn a TIFF whether asked or not, so that is called off."""
    if picture.format == "TIFF" and ORIENTATION not in picture.tag_v2:
        return 1
    try:
        value = picture.getexif().pop(ORIENTATION, 1)
    except Exception:  # Damaged metadata leaves the pixels good.
        return 1
    if picture.format == "TIFF":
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


def _bits_of(picture: Any) -> int:
    """How many bits reach white in a deep image. Pillow holds 16-bit levels as int32 too."""
    bits = picture.tag_v2.get(BITS_PER_SAMPLE, (1,))[0] if picture.format == "TIFF" else 0
    if bits == 16 and picture.mode == "I":  # Signed.
        return 15
    return 12 if bits == 12 else 16


def open_with_pillow(
    data: _core.Tensor,
    name: str,
    mode: _core.ReadMode,
    apply_exif_orientation: bool,
    allow_truncated: bool,
) -> _core.Image:
    """The first frame. The caller turns any error into a DecodeError that names the file."""
    file = data.numpy().tobytes()
    with opened(file, allow_truncated) as picture:
        format = picture.format
        orientation = (
            _take_orientation(picture) if apply_exif_orientation or format == "TIFF" else 1
        )
        bits = _bits_of(picture)
        pixels = pixels_of_tiles(picture, file)
        if pixels is None:
            _truncation.load(picture, allow_truncated)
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
    return _core.open_pixels(pixels, stored, palette, bits, orientation, mode)
