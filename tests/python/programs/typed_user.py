"""A user's program. `mypy` checks it strictly with the library, and test_public_api.py runs it.

`assert_type` fails on Any, and an ignore comment fails if the mistake is not caught.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, assert_type

import numpy as np
import PIL.Image
from numpy.typing import NDArray

import pyflame_vision as pv
import pyflame_vision.transforms as T
from pyflame_vision import io, models, nn, ops, tv_tensors
from pyflame_vision.datasets import DataLoader, Dataset, ImageFolder, random_split
from pyflame_vision.transforms import v2
from pyflame_vision.transforms.v2 import functional as F

Shape = tuple[int, ...]


def load(root: Path) -> None:
    crop = v2.RandomResizedCrop(32, scale=(0.5, 1), interpolation=T.InterpolationMode.BICUBIC)
    steps = v2.Compose([crop.set_seed(0), v2.ToImage(), v2.ToDtype(pv.float32, scale=True)])
    assert_type(v2.Compose.from_json(steps.to_json()), v2.Compose)
    assert_type(crop.last_crop, tuple[int, ...] | None)
    assert_type(steps.get_output_shape((3, 50, 60)), Shape)

    dataset = ImageFolder(root, steps)
    assert_type(dataset.classes, list[str])
    assert_type(dataset.samples, list[tuple[str, int]])
    train, _ = random_split(dataset, [0.5, 0.5])
    loader = DataLoader(train, batch_size=4, shuffle=True, num_workers=2, on_error="skip")
    for images, labels in loader:
        assert len(images) == len(labels)
    assert_type(loader.timings.decoding, float)
    assert_type([skipped.error for skipped in loader.skipped], list[str])


def transform(path: str) -> None:
    picture = PIL.Image.open(path).convert("RGB")
    assert_type(F.horizontal_flip(F.resize(picture, 40)), PIL.Image.Image)
    assert_type(T.functional.five_crop(picture, 8), tuple[PIL.Image.Image, ...])
    array: NDArray[np.uint8] = np.asarray(picture)
    assert_type(F.center_crop(array, 20), NDArray[np.uint8])
    assert_type(pv.pipe(array).resize((8, 8)).normalize(0.5, 0.25).run().shape, Shape)
    assert_type(F.resize(io.open_image(path), 16).explain(), str)

    decoded: pv.Tensor = io.decode_image(path, io.ImageReadMode.RGB)
    assert_type(io.read_image(path).numpy(), NDArray[Any])
    assert_type(T.ToPILImage()(F.invert(decoded)), PIL.Image.Image)
    assert_type(T.ToTensor()(picture).shape, Shape)

    boxes = tv_tensors.BoundingBoxes([[1.0, 2, 9, 9]], format="XYXY", canvas_size=(40, 40))
    assert_type(F.resize(boxes, 20).canvas_size, tuple[int, int])
    assert_type(ops.nms(boxes, np.ones(1, np.float32), 0.5).shape, Shape)


def classify(path: str) -> None:
    weights = models.MobileNet_V3_Small_Weights.DEFAULT
    model = models.get_model("mobilenet_v3_small", num_classes=5).eval()
    image = weights.transforms()(io.open_image(path))
    assert_type(image.ndim, int)
    assert_type(model(image[None]).shape, Shape)
    assert_type(sum(parameter.numel() for parameter in model.parameters()), int)
    assert_type(model.load_state_dict(model.state_dict()).missing_keys, list[str])


class Squares(Dataset[int]):
    def __getitem__(self, index: int) -> int:
        return index**2


class Dim(v2.Transform):
    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.adjust_brightness(inpt, 0.5)


class Head(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(widths[0], widths[1]), nn.ReLU())

    def forward(self, x: Any) -> Any:
        return self.layers(x)


def extend() -> None:
    assert_type(Squares()[3], int)
    assert_type(Dim().set_seed(0), Dim)
    assert_type(Head([4, 2]).explain((1, 4)), str)
    array: NDArray[np.uint8] = np.zeros((8, 8, 3), np.uint8)
    assert_type(F.resize_image(image=array, size=[4, 4]), NDArray[np.uint8])
    assert_type(F.crop_mask(array, 0, 0, 2, 2), NDArray[np.uint8])
    assert_type(pv.HAS_PYFLAME, bool)
    assert_type(pv.cuda.is_available(), bool)
    assert_type(pv.limits.max_image_pixels, int)


def mistakes(picture: PIL.Image.Image) -> None:
    """Never called."""
    pv.set_num_thread(2)  # type: ignore[attr-defined]
    v2.Resize(224, antialiased=True)  # type: ignore[call-arg]
    v2.RandomHorizontalFlip("often")  # type: ignore[arg-type]
    DataLoader([1], on_error="ignore")  # type: ignore[arg-type]
    F.resize(picture, 8).numpy()  # type: ignore[attr-defined]
    F.resize_video(picture, 8, antialiased=True)  # type: ignore[call-arg]
    pv.pipe(picture).rezise(8)  # type: ignore[attr-defined]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    first = ImageFolder(folder).samples[0][0]
    load(folder)
    transform(first)
    classify(first)
    extend()
    print("done")
