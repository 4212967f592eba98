"""Programs that never name the library, with and without the accelerator."""

import io
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
import torchvision
from harness import OURS, Row
from inputs import MEAN, STD, training_files
from PIL import Image
from torchvision import transforms as T
from torchvision.transforms import v2

import pyflame_vision

Epoch: TypeAlias = Callable[[], list[Any]]
_PLAIN = "without"
_TURNS = 4


def _for_training() -> Any:
    return T.Compose(
        [T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(MEAN, STD)]
    )


def _batches(dataset: Any) -> Epoch:
    return lambda: list(torch.utils.data.DataLoader(dataset, 8))


class _Photos:
    def __init__(self, paths: list[Path], transform: Callable[[Image.Image], Any]) -> None:
        self._paths, self._transform = paths, transform

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: int) -> Any:
        return self._transform(Image.open(self._paths[index]).convert("RGB"))


def _own_dataset(paths: list[Path]) -> Epoch:
    return _batches(_Photos(paths, _for_training()))


def _image_folder(paths: list[Path]) -> Epoch:
    preset = torchvision.models.ResNet50_Weights.DEFAULT.transforms()
    return _batches(torchvision.datasets.ImageFolder(paths[0].parents[1], preset))


def _two_views(paths: list[Path]) -> Epoch:
    view = _for_training()
    jitter = T.RandomApply([T.ColorJitter(0.8, 0.8, 0.8, 0.2)], 0.8)
    view.transforms[2:2] = [jitter, T.RandomGrayscale(0.2)]
    return _batches(_Photos(paths, lambda picture: (view(picture), view(picture))))


def _timm(**options: Any) -> Callable[[list[Path]], Epoch]:
    def program(paths: list[Path]) -> Epoch:
        from timm.data import create_transform

        return _batches(_Photos(paths, create_transform(224, interpolation="bicubic", **options)))

    return program


def _parquet(paths: list[Path]) -> Epoch:
    import datasets

    datasets.disable_progress_bars()
    table, chain = paths[0].parents[1] / "photos.parquet", _for_training()
    cells = [{"bytes": path.read_bytes(), "path": None} for path in paths]
    rows = datasets.Dataset.from_dict({"image": cells})
    rows.cast_column("image", datasets.Image()).to_parquet(table)
    rows = datasets.Dataset.from_parquet(str(table), cache_dir=str(table.parents[1]))
    rows.set_transform(lambda batch: {"x": [chain(one.convert("RGB")) for one in batch["image"]]})
    return _batches(rows)


def _shard(paths: list[Path]) -> Epoch:
    import webdataset

    shard = str(paths[0].parents[1] / "photos.tar")
    with webdataset.TarWriter(shard) as writer:
        for path in paths:
            writer.write({"__key__": path.stem, "jpg": path.read_bytes()})
    samples = webdataset.WebDataset(shard, shardshuffle=False).decode("pil").to_tuple("jpg")
    samples = samples.map_tuple(_for_training())
    return lambda: list(samples)


def _detection(paths: list[Path]) -> Epoch:
    moves = [v2.RandomResizedCrop(512, scale=(0.5, 1)), v2.RandomHorizontalFlip()]
    floats = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
    chain = v2.Compose([*moves, v2.SanitizeBoundingBoxes(), *floats])
    typed, corners = torchvision.tv_tensors, [[20.0, 30, 110, 120], [60, 10, 130, 90]]

    def sample(path: Path) -> Any:
        image = typed.Image(torchvision.io.decode_image(path, "RGB"))
        boxes = typed.BoundingBoxes(corners, format="XYXY", canvas_size=image.shape[1:])
        return chain(image, {"boxes": boxes, "labels": torch.arange(2)})

    return lambda: list(map(sample, paths))


def _clip(paths: list[Path]) -> Epoch:
    from transformers import CLIPImageProcessor

    processor, files = CLIPImageProcessor(), [path.read_bytes() for path in paths]

    def batch(start: int) -> Any:
        pictures = [Image.open(io.BytesIO(file)) for file in files[start : start + 8]]
        return processor(pictures, return_tensors="pt").pixel_values

    return lambda: list(map(batch, range(0, len(files), 8)))


def _tiny_images(paths: list[Path]) -> Epoch:
    arrays = [np.asarray(Image.open(path).convert("RGB").resize((32, 32))) for path in paths]
    chain = _for_training()
    chain.transforms[0] = T.RandomCrop(32, padding=4)
    return lambda: [chain(Image.fromarray(array)) for array in arrays]


_RAND_AUGMENT = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.25, "re_mode": "pixel"}
_PROGRAMS: dict[str, tuple[Callable[[list[Path]], Epoch], float]] = {
    "a Dataset of its own, on Pillow": (_own_dataset, 3),
    "ImageFolder with a preset": (_image_folder, 3.5),
    "two views with colour jitter": (_two_views, 8),
    "timm, evaluation": (_timm(), 4),
    "timm, training with RandAugment": (_timm(is_training=True, **_RAND_AUGMENT), 2),
    "Hugging Face datasets, from Parquet": (_parquet, 2.5),
    "webdataset": (_shard, 2.5),
    "v2 detection with boxes": (_detection, 2.5),
    "transformers' CLIP processor": (_clip, 2),
    "32x32 arrays, as in CIFAR": (_tiny_images, 1),
}


def _timed(epoch: Epoch) -> tuple[float, list[Any]]:
    for seed in (torch.manual_seed, np.random.seed, random.seed):
        seed(0)
    start = time.process_time()
    results = epoch()
    return time.process_time() - start, results


def _race(work: str, epoch: Epoch, images: int, goal: float) -> Row:
    costs, results = {OURS: np.inf, _PLAIN: np.inf}, {}
    for name in [OURS, _PLAIN] * _TURNS:
        with pyflame_vision.accelerate() if name == OURS else nullcontext():
            for _ in range(2):  # The first epoch holds the accelerator's comparisons.
                seconds, results[name] = _timed(epoch)
                costs[name] = min(costs[name], seconds * 1e3 / images)
    torch.testing.assert_close(results[OURS], results[_PLAIN], rtol=0, atol=0, check_stride=True)
    return Row(work, costs, [_PLAIN], goal, is_headline=True)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        files, folder = training_files().jpegs[:48], Path(scratch, "photos", "class")
        folder.mkdir(parents=True)
        paths = [folder / f"{index}.jpg" for index in range(len(files))]
        for path, contents in zip(paths, files, strict=True):
            path.write_bytes(contents)
        for work, (program, goal) in _PROGRAMS.items():
            yield _race(work, program(paths), len(paths), goal)
