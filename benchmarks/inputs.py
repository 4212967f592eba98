"""Varied photographs, in every form that a contender takes."""

import functools
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import skimage
from PIL import Image

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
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


@functools.cache
def photographs(width: int, height: int, count: int = 24) -> Inputs:
    """Different parts of scikit-image's photographs, as JPEGs of quality 90 with 4:2:0 chroma."""
    rng = np.random.default_rng(0)
    inputs = Inputs([], [], [])
    for index in range(count):
        photo = Image.open(photo_paths()[index % len(_PHOTOS)]).convert("RGB")
        left, top, right, bottom = rng.uniform(0, 0.1, 4) * (photo.size * 2)
        box = (left, top, photo.width - right, photo.height - bottom)
        buffer = io.BytesIO()
        photo.resize((width, height), Image.Resampling.BICUBIC, box).save(
            buffer, "JPEG", quality=90
        )
        inputs.jpegs.append(buffer.getvalue())
        inputs.pictures.append(Image.open(buffer).convert("RGB"))
        inputs.arrays.append(np.array(inputs.pictures[-1]))
    return inputs
