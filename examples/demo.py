"""The main job on real photographs: a folder of JPEGs to augmented, normalised batches."""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tqdm import tqdm

import pyflame_vision
import pyflame_vision.transforms as T
from pyflame_vision.datasets import DataLoader, ImageFolder

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PHOTOS = ("astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg", "motorcycle_left.png")


def write_sample_folder(root: Path, per_class: int = 640) -> None:
    """One class for each of scikit-image's photographs, at about ImageNet's size."""
    import skimage

    for name in PHOTOS:
        folder = root / Path(name).stem
        folder.mkdir()
        photo = Image.open(Path(skimage.__file__).parent / "data" / name).convert("RGB")
        photo.thumbnail((500, 500))
        photo.save(folder / "0.jpg", quality=90)
        for index in range(1, per_class):
            (folder / f"{index}.jpg").hardlink_to(folder / "0.jpg")


def save_contact_sheet(batch: Any, path: Path, columns: int = 8) -> None:
    images = np.asarray(batch[: 4 * columns]).transpose(0, 2, 3, 1) * STD + MEAN
    side = images.shape[1] + 4
    sheet = Image.new("RGB", (side * columns, side * -(-len(images) // columns)), "white")
    for index, image in enumerate(images):
        tile = Image.fromarray(np.rint(image * 255).astype(np.uint8))
        sheet.paste(tile, (index % columns * side + 2, index // columns * side + 2))
    path.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(path)


def open_dataset(root: Path, scratch: Path, transform: T.Compose) -> ImageFolder:
    if root.is_dir() and not any(
        entry.is_dir() and entry.name[0] != "." for entry in root.iterdir()
    ):
        (scratch / "images").symlink_to(root.resolve())  # A flat folder is one class.
        root = scratch
    return ImageFolder(root, transform)


def run(data: Path | None, scratch: Path, sheet: Path) -> None:
    if data is None:
        write_sample_folder(scratch)
    train = T.Compose(
        [T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(MEAN, STD)]
    )
    dataset = open_dataset(data or scratch, scratch, train)
    workers = min(pyflame_vision.get_num_threads(), 16)
    loader: DataLoader[Any] = DataLoader(dataset, batch_size=64, shuffle=True, num_workers=workers)

    first_batch = None
    start = time.perf_counter()
    with tqdm(total=len(dataset), unit="image") as progress:
        for images, _labels in loader:
            first_batch = images if first_batch is None else first_batch
            progress.update(len(images))
    seconds = time.perf_counter() - start

    save_contact_sheet(first_batch, sheet)
    print(
        f"{len(dataset) / seconds:,.0f} images per second: {len(dataset):,} files to 3x224x224 "
        f"float32, {workers} workers, {pyflame_vision.vector_target()}"
    )
    print(f"A contact sheet of the first batch is in {sheet}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of images, or of one folder per class")
    parser.add_argument("--sheet", type=Path, default=Path("contact_sheet.png"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            run(arguments.data, Path(scratch), arguments.sheet)
        except (OSError, pyflame_vision.ValidationError) as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
