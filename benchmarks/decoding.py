"""Decoding alone, per format: from the bytes of a file to an array of RGB pixels."""

import io
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
import torchvision.io
from harness import OURS, Contender, Row, race
from inputs import photographs
from PIL import Image

from pyflame_vision.io import decode_image

_FORMATS: dict[str, dict[str, Any]] = {
    "JPEG": {"format": "JPEG", "quality": 90},
    "JPEG, progressive": {"format": "JPEG", "quality": 90, "progressive": True},
    "PNG": {"format": "PNG"},
    "WebP, lossy": {"format": "WEBP", "quality": 80},
    "WebP, lossless": {"format": "WEBP", "lossless": True},
    "GIF": {"format": "GIF"},
    "BMP": {"format": "BMP"},
    "PPM": {"format": "PPM"},
    "TIFF": {"format": "TIFF"},
    "TIFF, LZW": {"format": "TIFF", "compression": "tiff_lzw"},
}


def _encoded(picture: Image.Image, options: dict[str, Any]) -> bytes:
    stream = io.BytesIO()
    picture.save(stream, **options)
    return stream.getvalue()


def _by_pillow(file: bytes) -> Image.Image:
    picture = Image.open(io.BytesIO(file))
    picture.load()
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def rows() -> Iterator[Row]:
    sizes = [(work, 500, 375) for work in _FORMATS] + [
        ("JPEG", 1920, 1080),
        ("JPEG", 32, 32),
        ("PNG", 32, 32),
    ]
    for work, width, height in sizes:
        options = _FORMATS[work]
        files = [_encoded(picture, options) for picture in photographs(width, height, 6).pictures]
        arrays = [np.frombuffer(file, np.uint8) for file in files]
        contenders = [
            Contender(OURS, lambda file: decode_image(file, "RGB"), files),
            Contender("Pillow", lambda file: np.asarray(_by_pillow(file)), files),
            Contender("OpenCV", lambda array: cv2.imdecode(array, cv2.IMREAD_COLOR_RGB), arrays),
            Contender("Pillow*", _by_pillow, files, is_peer=False),
            Contender(
                "OpenCV*",
                lambda array: cv2.imdecode(array, cv2.IMREAD_COLOR),
                arrays,
                is_peer=False,
            ),
        ]
        if options["format"] in ("JPEG", "PNG", "WEBP", "GIF"):
            tensors = [torch.from_numpy(array.copy()) for array in arrays]
            contenders.insert(
                1, Contender("tv", lambda data: torchvision.io.decode_image(data, "RGB"), tensors)
            )
        yield race(
            f"{work}, {width}x{height}", contenders, goal=1, rounds=15, seconds_per_turn=0.01
        )
