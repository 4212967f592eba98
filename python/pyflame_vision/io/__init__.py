"""Reading images. JPEG and PNG are decoded natively, and other formats through Pillow."""

from ._decode import ImageReadMode, decode_image, open_image, read_file, read_image

__all__ = ["ImageReadMode", "decode_image", "open_image", "read_file", "read_image"]
