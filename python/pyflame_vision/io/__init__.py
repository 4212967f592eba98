"""Reading and writing images. JPEG, PNG, WebP and TIFF are read natively, others by Pillow."""

from .._frameworks.compiling import keep_uncompiled
from .._support.naming import publish
from . import image as image
from ._decode import ImageReadMode, decode_image, open_image, read_file, read_image
from ._decode_formats import decode_gif, decode_jpeg, decode_png, decode_webp
from ._encode import (
    encode_image,
    encode_jpeg,
    encode_png,
    write_file,
    write_image,
    write_jpeg,
    write_png,
)

__all__ = [
    "ImageReadMode",
    "decode_gif",
    "decode_image",
    "decode_jpeg",
    "decode_png",
    "decode_webp",
    "encode_image",
    "encode_jpeg",
    "encode_png",
    "open_image",
    "read_file",
    "read_image",
    "write_file",
    "write_image",
    "write_jpeg",
    "write_png",
]

keep_uncompiled(globals()[name] for name in __all__)

publish(globals())
