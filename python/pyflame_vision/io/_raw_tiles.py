"""Pixels that lie uncompressed in a file need no decoder: Pillow only says where they are."""

from typing import Any

import numpy as np
import PIL.ImageFile
from numpy.typing import NDArray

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
}
# Other plugins may do more to the pixels when they load them.
_FORMATS = ("BMP", "PPM", "TIFF")


def view_of_tiles(picture: PIL.ImageFile.ImageFile, file: bytes) -> NDArray[Any] | None:
    """[H, W, C] over the file, if it holds all its rows plainly and at even steps."""
    if picture.format not in _FORMATS or not picture.tile:
        return None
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
