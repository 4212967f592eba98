"""Decoding alone, per format: from the bytes of a file to an array of RGB pixels."""

import io
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
import torchvision.io
from harness import OURS, Contender, Row, race
from inputs import encoded, photographs, training_files, twelve_megapixels
from PIL import ExifTags, Image

from pyflame_vision.io import decode_image

_FORMATS: dict[str, dict[str, Any]] = {
    "JPEG": {"format": "JPEG", "quality": 90},
    "PNG": {"format": "PNG"},
    "WebP, lossy": {"format": "WEBP", "quality": 80},
    "WebP, lossless": {"format": "WEBP", "lossless": True},
    "GIF": {"format": "GIF"},
    "BMP": {"format": "BMP"},
    "PPM": {"format": "PPM"},
    "TIFF": {"format": "TIFF"},
    "TIFF, LZW": {"format": "TIFF", "compression": "tiff_lzw"},
}


def _by_pillow(file: bytes) -> Image.Image:
    picture = Image.open(io.BytesIO(file))
    picture.load()
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def _files() -> Iterator[tuple[str, list[bytes]]]:
    usual = training_files().jpegs[:12]
    yield "JPEG", usual
    kept = (Image.open(io.BytesIO(file)) for file in usual)
    yield "JPEG, progressive", [encoded(file, quality="keep", progressive=True) for file in kept]
    sizes = [(work, 500, 375) for work in _FORMATS if work != "JPEG"]
    for work, width, height in [*sizes, ("JPEG", 1920, 1080), ("JPEG", 32, 32), ("PNG", 32, 32)]:
        pictures = photographs(width, height, 6).pictures
        yield f"{work}, {width}x{height}", [encoded(one, **_FORMATS[work]) for one in pictures]


def _turned() -> Row:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    files = [encoded(twelve_megapixels(1)[0], quality=90, exif=exif)]
    arrays = [np.frombuffer(file, np.uint8) for file in files]
    contenders = [
        Contender(OURS, lambda file: decode_image(file, "RGB", apply_exif_orientation=True), files),
        Contender("OpenCV", lambda array: cv2.imdecode(array, cv2.IMREAD_COLOR_RGB), arrays),
    ]
    return race("JPEG, 12 megapixels with orientation 6", contenders, goal=1, rounds=7)


def rows() -> Iterator[Row]:
    for work, files in _files():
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
        if work.startswith(("JPEG", "PNG", "WebP", "GIF")):
            tensors = [torch.from_numpy(array.copy()) for array in arrays]
            contenders.insert(
                1, Contender("tv", lambda data: torchvision.io.decode_image(data, "RGB"), tensors)
            )
        yield race(work, contenders, goal=1, rounds=15, seconds_per_turn=0.01)
    yield _turned()
