"""Opens the formats that have no native codec."""

import io

import numpy as np
import PIL.Image

from .. import _core, _pillow

_MODES = {"GRAY": "L", "GRAY_ALPHA": "LA", "RGB": "RGB", "RGB_ALPHA": "RGBA"}


def open_with_pillow(
    data: _core.Tensor, name: str, mode: _core.ReadMode, apply_exif_orientation: bool
) -> _core.Image:
    """The first frame. The caller turns any error into a DecodeError that names the file."""
    try:
        picture: PIL.Image.Image = PIL.Image.open(io.BytesIO(data.numpy()))
    except PIL.UnidentifiedImageError:
        raise ValueError("it is not an image in any known format") from None
    _core.validate_image_shape((picture.height, picture.width))
    if apply_exif_orientation:
        from PIL import ImageOps

        ImageOps.exif_transpose(picture, in_place=True)
    if picture.format == "GIF":  # As in torchvision, a GIF gives colours in every mode.
        picture = picture.convert("RGB" if mode is _core.ReadMode.UNCHANGED else "RGBA")
    if mode is not _core.ReadMode.UNCHANGED:
        if picture.mode.startswith("I;16") or (picture.mode, picture.format) == ("I", "PPM"):
            # Pillow would clip 16 bits to white instead of scaling them.
            picture = PIL.Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        picture = picture.convert(_MODES[mode.name])
    return _pillow.from_picture(picture).as_kind(_core.Kind.FILE)
