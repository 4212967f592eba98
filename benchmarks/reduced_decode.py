"""What `open_image(reduce_to=)` changes: pixels, and a pretrained ResNet-18's answers.

PHOTOS names a folder of further JPEGs.
"""

import io
from pathlib import Path
from typing import Any

import numpy as np
from harness import print_cells
from inputs import given_photos, photo_paths
from PIL import Image

from pyflame_vision import models
from pyflame_vision.io import open_image
from pyflame_vision.transforms import v2

_MODEL = "timm/resnet18.a1_in1k"


def _file(path: Path, shorter_side: int) -> bytes:
    photo, file = Image.open(path).convert("RGB"), io.BytesIO()
    width, height = (side * shorter_side // min(photo.size) for side in photo.size)
    photo.resize((width, height), Image.Resampling.LANCZOS).save(file, "JPEG", quality=90)
    return file.getvalue()


def print_table() -> None:
    try:
        model, preset = (
            models.get_model(_MODEL).eval(),
            models.Weights.from_hub(_MODEL).transforms(),
        )
    except OSError as error:
        print(f"\nThe reduced decode is not measured, as {_MODEL} cannot be loaded: {error}")
        return
    paths = photo_paths() + given_photos()[:10]
    crop = v2.Compose([v2.Resize(256), v2.CenterCrop(224)])

    def results(files: list[bytes], reduce_to: int | None) -> tuple[Any, Any]:
        opened = [open_image(file, reduce_to=reduce_to) for file in files]
        odds = np.exp([np.asarray(model(preset(image)[None]))[0] for image in opened])
        pixels = np.array([np.asarray(crop(image)) for image in opened], np.int16)
        return pixels, odds / odds.sum(1, keepdims=True)

    head = ["shorter side", "decoded at", "mean error", "largest error", "same best class"]
    table = [[*head, "largest change in a probability"]]
    for reduction in (2, 4, 8):
        files = [_file(path, 300 * reduction) for path in paths]
        (pixels, answers), (new_pixels, new_answers) = results(files, None), results(files, 256)
        errors = np.abs(pixels - new_pixels)
        agreed = np.sum(answers.argmax(1) == new_answers.argmax(1))
        table.append(
            [
                f"{300 * reduction}",
                f"1/{reduction}",
                f"{errors.mean():.2f}",
                f"{errors.max()}",
                f"{agreed} of {len(files)}",
                f"{np.abs(answers - new_answers).max():.3f}",
            ]
        )
    print_cells(f"Decoding at a reduced size: errors in 8-bit levels, and {_MODEL}", table)
