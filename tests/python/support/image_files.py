"""Encoded files that Pillow cannot write, and their pixels by Pillow."""

import io
import struct
import zlib

import numpy as np
import tifffile
import torch
from PIL import Image, ImageOps

MODES = {"GRAY": "L", "GRAY_ALPHA": "LA", "RGB": "RGB", "RGB_ALPHA": "RGBA"}


def planes(image):
    return torch.from_numpy(np.atleast_3d(np.array(image))).permute(2, 0, 1)


def by_pillow(data, mode="RGB", upright=False):
    image = Image.open(io.BytesIO(data))
    image = ImageOps.exif_transpose(image) if upright else image
    return planes(image.convert(mode))


def as_tensor(data):
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


def half(data):
    return data[: len(data) // 2]


def jpeg_segment(marker, body):
    return bytes([255, marker]) + struct.pack(">H", len(body) + 2) + body


def png_chunk(kind, body=b""):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png_file(width, height, compressed, colour=2, bits=8, interlace=0, chunks=b""):
    header = struct.pack(">IIBBBBB", width, height, bits, colour, 0, 0, interlace)
    start = b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", header) + chunks
    return start + png_chunk(b"IDAT", compressed) + png_chunk(b"IEND")


def riff_chunk(kind, body):
    return kind + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def webp_file(*chunks):
    return riff_chunk(b"RIFF", b"WEBP" + b"".join(chunks))


def webp_canvas(width, height, flags):
    sides = (width - 1).to_bytes(3, "little") + (height - 1).to_bytes(3, "little")
    return riff_chunk(b"VP8X", bytes([flags, 0, 0, 0]) + sides)


def tiff_file(width, height, strip, bits, channels=1, **tags):
    """One strip, with the directory after it. `tags` are given by number, as t259=5."""
    fields = {256: width, 257: height, 258: bits, 262: 2 if channels == 3 else 1, 273: 8}
    fields |= {277: channels, 278: height, 279: len(strip)}
    fields |= {int(name[1:]): value for name, value in tags.items()}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, fields[tag]) for tag in sorted(fields))
    directory = struct.pack("<H", len(fields)) + entries + bytes(4)
    return b"II*\0" + struct.pack("<I", 8 + len(strip)) + strip + directory


def written_tiff(samples, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, samples, **options)
    return file.getvalue()


def jpeg_claiming(data, width, height):
    at = max(data.find(b"\xff\xc0"), data.find(b"\xff\xc2")) + 5
    return data[:at] + struct.pack(">HH", height, width) + data[at + 4 :]
