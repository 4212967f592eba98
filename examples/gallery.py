"""Draws the gallery in the docs: one photograph through each transform."""

import sys
from pathlib import Path
from typing import Any

import skimage
from PIL import Image, ImageDraw

import pyflame_vision
from pyflame_vision import io, utils
from pyflame_vision.transforms import v2

SIDE = 128
TRANSFORMS: list[Any] = [
    v2.Identity(),
    v2.RandomResizedCrop(SIDE, (0.2, 0.4)),
    v2.RandomHorizontalFlip(1),
    v2.Pad(24, padding_mode="reflect"),
    v2.RandomZoomOut(128, (1.5, 2), 1),
    v2.RandomRotation((20, 40), "bilinear", expand=True),
    v2.RandomAffine(15, (0.1, 0.1), (0.7, 0.8), 20, "bilinear"),
    v2.RandomPerspective(0.6, 1),
    v2.ElasticTransform(90.0, 4.0),
    v2.ColorJitter(0.5, 0.5, 0.5, (0.2, 0.4)),
    v2.Grayscale(3),
    v2.RandomChannelPermutation(),
    v2.GaussianBlur(15, 3),
    v2.GaussianNoise(),
    v2.RandomAdjustSharpness(8, 1),
    v2.RandomPosterize(2, 1),
    v2.RandomSolarize(128, 1),
    v2.RandomInvert(1),
    v2.RandomEqualize(1),
    v2.RandomErasing(1, (0.1, 0.2)),
    v2.JPEG(5),
    v2.AutoAugment(),
    v2.RandAugment(3, 18),
    v2.AugMix(9),
]


def tile(transform: Any, photo: Path) -> Any:
    steps = [
        v2.Resize(SIDE),
        transform,
        v2.Resize((SIDE, SIDE)),
        v2.Pad((0, 0, 0, 16), 255),
        v2.ToPILImage(),
    ]
    picture: Image.Image = v2.Compose(steps)(io.open_image(photo))
    ImageDraw.Draw(picture).text((0, SIDE + 2), type(transform).__name__, "black")
    return v2.functional.pil_to_tensor(picture)


def main(out: str) -> None:
    pyflame_vision.manual_seed(3)
    photo = Path(skimage.__file__).parent / "data" / "astronaut.png"
    grid = utils.make_grid(
        [tile(transform, photo) for transform in TRANSFORMS], 6, 6, pad_value=255
    )
    utils.save_image(grid, out)


if __name__ == "__main__":
    main(sys.argv[1])
