"""Finds the truncated files that Pillow would pass, or would take much memory for."""

from typing import Any

import PIL.ImageFile

from ._pillow_rules import quiet_libtiff
from ._tiff_tags import BITS_PER_SAMPLE, STRIP_LENGTHS, STRIP_OFFSETS, TILE_LENGTHS, TILE_OFFSETS

# The most bytes of pixels that one byte of a TIFF can stand for.
_BEST_RATIOS = {
    "raw": 1,
    "packbits": 64,
    "tiff_deflate": 1032,
    "tiff_adobe_deflate": 1032,
    "jpeg": 2048,
    "tiff_lzw": 4096,
    "lzma": 1 << 13,
    "zstd": 1 << 15,
}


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
    is_tiled = TILE_OFFSETS in tags
    offsets = tags.get(TILE_OFFSETS if is_tiled else STRIP_OFFSETS, ())
    lengths = tags.get(TILE_LENGTHS if is_tiled else STRIP_LENGTHS, ())
    if any(offset + length > file_size for offset, length in zip(offsets, lengths, strict=False)):
        raise ValueError("it is truncated: its pixels reach past its end")
    bits = sum(tags.get(BITS_PER_SAMPLE, (1,))[: len(picture.getbands())])
    held = sum(lengths) or file_size  # Some writers leave the lengths out.
    ratio = _BEST_RATIOS.get(picture.info["compression"])
    if ratio and held * ratio < picture.width * picture.height * bits // 8:
        raise ValueError("it is truncated: its strips are too short for its pixels")
    areas = ((right - left) * (bottom - top) for _, (left, top, right, bottom), *_ in picture.tile)
    if sum(areas) < picture.width * picture.height:
        raise ValueError("it is truncated: its strips do not cover the image")


def load(picture: PIL.ImageFile.ImageFile, allow_truncated: bool) -> None:
    """Decode the current frame. Pillow's own switch, LOAD_TRUNCATED_IMAGES, has no say."""
    plugin: Any = picture
    uses_libtiff = getattr(plugin, "use_load_libtiff", False)
    if uses_libtiff:
        quiet_libtiff()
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
    except (OSError, ValueError) as error:
        if allow_truncated and plugin._im is not None:
            picture.tile = []  # What was decoded stands.
        elif uses_libtiff:
            raise ValueError(f"its pixels are damaged or truncated ({error})") from None
        else:
            raise
    finally:
        if hooks_reads:
            del plugin.load_read
