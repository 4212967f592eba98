"""PIL images in and out. Pillow only holds the pixels; it computes none."""

from typing import Any

import numpy as np
import PIL.Image

from .. import _core
from .._arrays.sharing import share_numpy

_VERSION = tuple(map(int, PIL.__version__.split(".")[:2]))
_core.match_pillow_version(*_VERSION)
LENDS_MEMORY = _VERSION >= (11, 3)
"""11.2 is the first that lends any, and it never frees what it has lent."""
STORAGE = "_im" if _VERSION >= (11, 0) else "im"
"""The attribute through which Pillow reaches a picture's pixels. It is None until they load."""

_PILLOW: Any = PIL.Image.core  # type: ignore[attr-defined]
_BYTE_BANDS = {
    **dict.fromkeys(("1", "L", "P"), 1),
    **dict.fromkeys(("LA", "La", "PA"), 2),
    **dict.fromkeys(("RGB", "YCbCr", "HSV"), 3),
    **dict.fromkeys(("RGBA", "RGBa", "RGBX", "CMYK"), 4),
}


def has_pixels(picture: PIL.Image.Image) -> bool:
    return getattr(picture, STORAGE) is not None


def share_bands(picture: PIL.Image.Image, is_ours: bool = False) -> _core.Tensor | None:
    """The memory of a loaded image, where Pillow can lend it as one block. Ours may be written."""
    bands = _BYTE_BANDS.get(picture.mode) if LENDS_MEMORY else None
    width, height = picture.size
    # Pillow crashes when it exports an empty image, or one that maps a foreign buffer.
    if bands is None or picture.readonly or not width * height or _PILLOW.get_alignment() != 1:
        return None
    storage: Any = picture.im
    try:
        array = storage.__arrow_c_array__()
    except ValueError:  # A large image lies in several blocks.
        return None
    return _core.share_pillow_bands(array, (height, width), bands, is_ours)


def pixels_of(picture: PIL.Image.Image) -> _core.Tensor:
    """[H, W, C]"""
    picture.load()
    pixels = share_bands(picture)
    if pixels is None:
        array = np.asarray(picture.convert("L") if picture.mode == "1" else picture)
        pixels = share_numpy(array if array.ndim == 3 else array[..., None])
    return pixels


def from_picture(picture: PIL.Image.Image) -> _core.Image:
    pixels = pixels_of(picture)
    mode = picture.mode
    image = _core.Image(pixels, _core.Kind.PICTURE, "I;16" if mode.startswith("I;16") else mode)
    if mode in ("P", "PA"):
        _core.set_palette(image, picture.getpalette() or [])
    return image


def to_picture(pixels: _core.Tensor, mode: str, like: object = None) -> PIL.Image.Image:
    """A PIL image of contiguous [H, W, C] pixels, with the palette and metadata of `like`."""
    height, width = pixels.shape[:2]
    if not mode or (mode in _BYTE_BANDS and pixels.dtype is not _core.DType.uint8):
        raise TypeError(
            f"no PIL image holds {pixels.dtype.name} of shape {pixels.shape}. "
            "Open the file in a mode other than UNCHANGED, or use it as a tensor"
        )
    raw_mode = "1;8" if mode == "1" else mode
    picture = PIL.Image.frombytes(mode, (width, height), pixels.numpy(), "raw", raw_mode)
    return _dressed(picture, like)


def evaluate_picture(image: _core.Image, like: object) -> PIL.Image.Image:
    """Compute straight into a new PIL image, where its memory can be had."""
    mode = image.mode
    if LENDS_MEMORY and mode in _BYTE_BANDS and image.dtype is _core.DType.uint8:
        picture = PIL.Image.new(mode, image.size[::-1], None)
        if 4 * picture.width * picture.height > _PILLOW.get_block_size():
            picture.im = _PILLOW.new_block(mode, picture.size)  # Several blocks cannot be lent.
        pixels = share_bands(picture, is_ours=True)
        if pixels is not None:
            image.evaluate_into(pixels)
            return _dressed(picture, like)
    return to_picture(image.evaluate(), mode, like)


def _dressed(picture: PIL.Image.Image, like: object) -> PIL.Image.Image:
    mode = picture.mode
    if isinstance(like, PIL.Image.Image) and like.mode == mode:
        picture.info = like.info.copy()
        if mode in ("P", "PA") and like.palette is not None:
            picture.putpalette(like.getpalette(like.palette.mode) or [], like.palette.mode)
    return picture
