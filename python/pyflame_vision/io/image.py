"""Reading and writing images, under torchvision's module path."""

from ._decode import ImageReadMode, decode_image, read_file, read_image
from ._decode_formats import decode_gif, decode_jpeg, decode_png, decode_webp
from ._encode import encode_jpeg, encode_png, write_file, write_jpeg, write_png

__all__ = [
    "ImageReadMode",
    "decode_gif",
    "decode_image",
    "decode_jpeg",
    "decode_png",
    "decode_webp",
    "encode_jpeg",
    "encode_png",
    "read_file",
    "read_image",
    "write_file",
    "write_jpeg",
    "write_png",
]
