"""Varied photographs, in every form that a contender takes."""

import functools
import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import skimage
from PIL import Image

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_MOST_GIVEN = 96
_PHOTOS = (
    "astronaut.png",
    "chelsea.png",
    "coffee.png",
    "rocket.jpg",
    "motorcycle_left.png",
    "ihc.png",
)


@dataclass
class Inputs:
    jpegs: list[bytes]
    pictures: list[Image.Image]
    arrays: list[Any]

    def tensors(self, planar: bool = False) -> list[Any]:
        """uint8 [C, H, W], interleaved in memory as decoders give them, or planar."""
        import torch

        tensors = [torch.from_numpy(array).permute(2, 0, 1) for array in self.arrays]
        return [tensor.contiguous() for tensor in tensors] if planar else tensors

    def jpeg_tensors(self) -> list[Any]:
        import torch

        return [torch.frombuffer(bytearray(data), dtype=torch.uint8) for data in self.jpegs]


def photo_paths() -> list[Path]:
    return [Path(skimage.__file__).parent / "data" / name for name in _PHOTOS]


def given_photos() -> list[Path]:
    """The JPEGs in the folder that PHOTOS names, and in those below it."""
    folder = os.environ.get("PHOTOS")
    paths = sorted(Path(folder).rglob("*")) if folder else []
    found = [path for path in paths if path.suffix.lower() in (".jpg", ".jpeg")]
    if folder and not found:
        raise SystemExit(f"PHOTOS is {folder!r}, which holds no JPEG")
    return found


def encoded(picture: Image.Image, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, **{"format": "JPEG", **options})
    return file.getvalue()


def inputs_of(jpegs: list[bytes]) -> Inputs:
    pictures = [Image.open(io.BytesIO(data)).convert("RGB") for data in jpegs]
    return Inputs(jpegs, pictures, [np.array(picture) for picture in pictures])


def _parts(width: int, height: int, count: int) -> list[Image.Image]:
    """Different parts of scikit-image's photographs."""
    rng, parts = np.random.default_rng(0), []
    for index in range(count):
        photo = Image.open(photo_paths()[index % len(_PHOTOS)]).convert("RGB")
        left, top, right, bottom = rng.uniform(0, 0.1, 4) * (photo.size * 2)
        box = (left, top, photo.width - right, photo.height - bottom)
        parts.append(photo.resize((width, height), Image.Resampling.BICUBIC, box))
    return parts


@functools.cache
def photographs(width: int, height: int, count: int = 24) -> Inputs:
    """As a camera saves them: at quality 90, with 4:2:0 chroma."""
    return inputs_of([encoded(part, quality=90) for part in _parts(width, height, count)])


@functools.cache
def training_files() -> Inputs:
    """Those of PHOTOS, or else like ImageNet's: 110 kB, and a quarter with subsampled chroma."""
    if paths := given_photos()[:_MOST_GIVEN]:
        return inputs_of([path.read_bytes() for path in paths if Image.open(path).mode == "RGB"])
    return inputs_of(
        [
            encoded(part, quality=97, optimize=True, subsampling=0 if index % 4 else 2)
            for index, part in enumerate(_parts(500, 375, 24))
        ]
    )


def twelve_megapixels(count: int) -> list[Image.Image]:
    """Mosaics of the training files, since an enlarged photograph has too little detail."""
    tiles = [picture.resize((500, 375)) for picture in training_files().pictures]
    mosaics = [Image.new("RGB", (4000, 3000)) for _ in range(count)]
    for index in range(64 * count):
        mosaics[index // 64].paste(
            tiles[index % len(tiles)], (index % 8 * 500, index // 8 % 8 * 375)
        )
    return mosaics
