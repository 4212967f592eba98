"""Common layouts, where Pillow only says where the pixels lie: a view or the core gets them."""

import sys
from typing import Any

import numpy as np
import PIL.ImageFile
from numpy.typing import NDArray

from .. import _core
from .._sharing import share_numpy
from ._tiff_tags import FILL_ORDER, PLANES, PREDICTOR, ROWS_PER_STRIP, STRIP_LENGTHS, STRIP_OFFSETS

# For Pillow's names of the image's channels and of the file's: the type of a sample, and how many
# a pixel has. Pillow itself would keep only 8 bits of deep colour.
_LAYOUTS = {
    ("L", "L"): ("u1", 1),
    ("P", "P"): ("u1", 1),
    ("LA", "LA"): ("u1", 2),
    ("RGB", "RGB"): ("u1", 3),
    ("RGBA", "RGBA"): ("u1", 4),
    ("I;16", "I;16"): ("<u2", 1),
    ("RGB", "RGB;16L"): ("<u2", 3),
    ("RGB", "RGB;16B"): (">u2", 3),
    ("RGBA", "RGBA;16L"): ("<u2", 4),
    ("RGBA", "RGBA;16B"): (">u2", 4),
    ("I;16", "I;16N"): ("=u2", 1),
    ("RGB", "RGB;16N"): ("=u2", 3),
    ("RGBA", "RGBA;16N"): ("=u2", 4),
}
_IS_DEFLATED = {"tiff_lzw": False, "tiff_deflate": True, "tiff_adobe_deflate": True}
_NATIVE_ORDER = b"II" if sys.byteorder == "little" else b"MM"


def _view_of_tiles(picture: PIL.ImageFile.ImageFile, file: bytes) -> NDArray[Any] | None:
    """[H, W, C] over the file, if it holds all its rows plainly and at even steps."""
    codec, _, start, arguments = picture.tile[0]
    if (codec, arguments) == ("ppm", ("RGB", 65535)):
        raw: Any = ("RGB;16B", 0, 1)
    elif codec == "raw":
        raw = (arguments, 0, 1) if isinstance(arguments, str) else arguments
    else:
        return None
    if (picture.mode, raw[0]) not in _LAYOUTS:
        return None
    dtype, channels = _LAYOUTS[picture.mode, raw[0]]
    width, height = picture.size
    sample = np.dtype(dtype).itemsize
    step = raw[1] or width * channels * sample
    row = 0
    for tile in picture.tile:
        if not tile.extents or tile.args != arguments or tile.offset != start + row * step:
            return None
        if tile.extents[:3] != (0, row, width):
            return None
        row = tile.extents[3]
    if row != height or start + height * step > len(file):
        return None
    strides = (step, channels * sample, sample)
    rows: NDArray[Any] = np.ndarray((height, width, channels), dtype, file, start, strides)
    return rows[:: raw[2]]


def _unpacked_gif(picture: Any, data: _core.Tensor) -> _core.Tensor | None:
    _, extents, offset, (index_bits, is_interlaced, *_) = picture.tile[0]
    if extents != (0, 0, *picture.size) or picture.mode not in ("P", "L"):
        return None
    return _core.unpack_gif_frame(data, offset, picture.size[::-1], index_bits, is_interlaced)


def _unpacked_tiff(picture: Any, data: _core.Tensor) -> _core.Tensor | None:
    tags = picture.tag_v2
    layout = _LAYOUTS.get((picture.mode, picture.tile[0].args[0]))
    is_deflated = _IS_DEFLATED.get(picture.info["compression"])
    predictor = tags.get(PREDICTOR, 1)
    if layout is None or is_deflated is None or predictor not in (1, 2):
        return None
    if tags.get(PLANES, 1) != 1 or tags.get(FILL_ORDER, 1) != 1:
        return None
    is_deep = layout[0] != "u1"
    if is_deep and tags.prefix != _NATIVE_ORDER:
        return None
    strips = _core.TiffStrips(
        tags.get(STRIP_OFFSETS, ()),
        tags.get(STRIP_LENGTHS, ()),
        tags.get(ROWS_PER_STRIP, picture.height),
        is_deflated,
        predictor == 2,
    )
    dtype = _core.DType.uint16 if is_deep else _core.DType.uint8
    return _core.unpack_tiff_strips(data, strips, picture.size[::-1], layout[1], dtype)


def pixels_of_tiles(picture: PIL.ImageFile.ImageFile, file: bytes) -> _core.Tensor | None:
    """[H, W, C], or None where Pillow has to decode."""
    # Other plugins may do more to the pixels when they load them.
    if picture.format not in ("BMP", "GIF", "PPM", "TIFF") or not picture.tile:
        return None
    codec = picture.tile[0].codec_name
    if codec == "gif":
        return _unpacked_gif(picture, _core.share_array(file))
    if codec == "libtiff":
        return _unpacked_tiff(picture, _core.share_array(file))
    view = _view_of_tiles(picture, file)
    return None if view is None else share_numpy(view)
