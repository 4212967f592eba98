"""Finds the truncated files that Pillow would pass, or would take much memory for."""

from typing import Any

import PIL.ImageFile

_BITS_PER_SAMPLE = 258
_TIFF_PIECES = ((273, 279), (324, 325))  # The offsets and lengths of strips, and of tiles.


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


def check_tiff_pieces(picture: Any, file_size: int) -> None:
    tags = picture.tag_v2
    for offsets, lengths in _TIFF_PIECES:
        pieces = list(zip(tags.get(offsets, ()), tags.get(lengths, ()), strict=False))
        if any(offset + length > file_size for offset, length in pieces):
            raise ValueError("it is truncated: its pixels reach past its end")
        if pieces and not picture.use_load_libtiff:
            pixels = picture.width * picture.height
            held = sum(length for _, length in pieces)
            # Some writers leave the lengths at 0.
            if (
                0
                < held
                < pixels * sum(tags.get(_BITS_PER_SAMPLE, (1,))[: len(picture.getbands())]) // 8
            ):
                raise ValueError("it is truncated: its strips are too short for its pixels")
    areas = ((right - left) * (bottom - top) for _, (left, top, right, bottom), *_ in picture.tile)
    if sum(areas) < picture.width * picture.height:
        raise ValueError("it is truncated: its strips do not cover the image")


def load(picture: PIL.ImageFile.ImageFile, allow_truncated: bool) -> None:
    """Decode the current frame. Pillow's own switch, LOAD_TRUNCATED_IMAGES, has no say."""
    plugin: Any = picture
    hooks_reads = not hasattr(plugin, "load_read")
    if hooks_reads:
        stream = plugin.fp

        def read(count: int) -> bytes:
            data: bytes = stream.read(count)
            if not data:
                raise OSError("it is truncated: it ends before the image does")
            return data

        plugin.load_read = read
    try:
        picture.load()
    except (OSError, ValueError):
        if not allow_truncated or plugin._im is None:
            raise
        picture.tile = []  # What was decoded stands.
    finally:
        if hooks_reads:
            del plugin.load_read
