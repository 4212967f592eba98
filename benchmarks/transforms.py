"""Each transform alone, on one thread, on a usual and on a tiny image."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import albumentations
import floors
import torch
import torchvision.transforms.v2
from harness import OURS, Contender, Row, race
from inputs import MEAN, STD, photographs

import pyflame_vision.transforms.v2

ALBUMENTATIONS, ON_ARRAYS = "Albumentations*", "ours, array"


class Entry(NamedTuple):
    make: Callable[[Any, int], Any]
    """Given a transforms module and the image's side."""
    albumentations: Callable[[Any, int], Any] | None = None
    takes: str = "any"
    """Or "tensors", "floats" or "pictures"."""


ENTRIES = {
    "Resize": Entry(lambda T, n: T.Resize(n * 3 // 4), lambda A, n: A.SmallestMaxSize(n * 3 // 4)),
    "CenterCrop": Entry(
        lambda T, n: T.CenterCrop(n // 2), lambda A, n: A.CenterCrop(n // 2, n // 2)
    ),
    "RandomCrop, padded": Entry(
        lambda T, n: T.RandomCrop(n, padding=4),
        lambda A, n: A.Sequential([A.Pad(4), A.RandomCrop(n, n)], p=1),
    ),
    "RandomResizedCrop": Entry(
        lambda T, n: T.RandomResizedCrop(n), lambda A, n: A.RandomResizedCrop((n, n))
    ),
    "Pad": Entry(lambda T, n: T.Pad(4), lambda A, n: A.Pad(4)),
    "RandomHorizontalFlip": Entry(
        lambda T, n: T.RandomHorizontalFlip(1), lambda A, n: A.HorizontalFlip(p=1)
    ),
    "RandomVerticalFlip": Entry(
        lambda T, n: T.RandomVerticalFlip(1), lambda A, n: A.VerticalFlip(p=1)
    ),
    "RandomRotation": Entry(lambda T, n: T.RandomRotation(30), lambda A, n: A.Rotate(30, 0, p=1)),
    "RandomAffine, bilinear": Entry(
        lambda T, n: T.RandomAffine(30, shear=9, interpolation=2),
        lambda A, n: A.Affine(rotate=(-30, 30), shear=(-9, 9), p=1),
    ),
    "RandomPerspective": Entry(
        lambda T, n: T.RandomPerspective(p=1), lambda A, n: A.Perspective(p=1)
    ),
    "ElasticTransform": Entry(
        lambda T, n: T.ElasticTransform(sigma=3.0), lambda A, n: A.ElasticTransform(50, 3, p=1)
    ),
    "ColorJitter": Entry(
        lambda T, n: T.ColorJitter(0.4, 0.4, 0.4, 0.1),
        lambda A, n: A.ColorJitter(0.4, 0.4, 0.4, 0.1, p=1),
    ),
    "brightness alone": Entry(
        lambda T, n: T.ColorJitter(0.4), lambda A, n: A.RandomBrightnessContrast(0.4, 0, p=1)
    ),
    "Grayscale": Entry(lambda T, n: T.Grayscale(), lambda A, n: A.ToGray(1, p=1)),
    "RandomChannelPermutation": Entry(
        lambda T, n: T.RandomChannelPermutation(), lambda A, n: A.ChannelShuffle(p=1)
    ),
    "GaussianBlur": Entry(
        lambda T, n: T.GaussianBlur(9), lambda A, n: A.GaussianBlur((9, 9), (0.1, 2), p=1)
    ),
    "GaussianNoise": Entry(
        lambda T, n: T.GaussianNoise(), lambda A, n: A.GaussNoise(p=1), "tensors"
    ),
    "RandomAdjustSharpness": Entry(
        lambda T, n: T.RandomAdjustSharpness(2, 1), lambda A, n: A.Sharpen(p=1)
    ),
    "RandomPosterize": Entry(
        lambda T, n: T.RandomPosterize(3, 1), lambda A, n: A.Posterize(3, p=1)
    ),
    "RandomSolarize": Entry(lambda T, n: T.RandomSolarize(128, 1), lambda A, n: A.Solarize(p=1)),
    "RandomInvert": Entry(lambda T, n: T.RandomInvert(1), lambda A, n: A.InvertImg(p=1)),
    "RandomEqualize": Entry(lambda T, n: T.RandomEqualize(1), lambda A, n: A.Equalize(p=1)),
    "RandomAutocontrast": Entry(
        lambda T, n: T.RandomAutocontrast(1), lambda A, n: A.AutoContrast(p=1)
    ),
    "RandomErasing": Entry(lambda T, n: T.RandomErasing(1), lambda A, n: A.Erasing(p=1), "tensors"),
    "JPEG": Entry(lambda T, n: T.JPEG(50), lambda A, n: A.ImageCompression("jpeg", (50, 50), p=1)),
    "AutoAugment": Entry(lambda T, n: T.AutoAugment()),
    "RandAugment": Entry(lambda T, n: T.RandAugment()),
    "TrivialAugmentWide": Entry(lambda T, n: T.TrivialAugmentWide()),
    "AugMix": Entry(lambda T, n: T.AugMix()),
    "PILToTensor": Entry(lambda T, n: T.PILToTensor(), takes="pictures"),
    "ToDtype": Entry(
        lambda T, n: T.ToDtype(torch.float32, True), lambda A, n: A.ToFloat(), "tensors"
    ),
    "Normalize": Entry(
        lambda T, n: T.Normalize(MEAN, STD), lambda A, n: A.Normalize(MEAN, STD, 1), "floats"
    ),
}


def _row(name: str, entry: Entry, side: int) -> Row:
    inputs = photographs(side, side)
    ours, theirs = (
        entry.make(library.transforms.v2, side) for library in (pyflame_vision, torchvision)
    )
    tensors, arrays = inputs.tensors(planar=True), inputs.arrays
    if entry.takes == "floats":
        tensors = [tensor / 255 for tensor in tensors]
        arrays = [array.astype("float32") / 255 for array in arrays]
    usual = inputs.pictures if entry.takes == "pictures" else tensors
    contenders = [Contender(OURS, ours, usual), Contender("tv2", theirs, usual)]
    if entry.takes == "any":
        contenders += [
            Contender("ours, PIL", ours, inputs.pictures, is_peer=False),
            Contender("tv2 PIL", theirs, inputs.pictures),
        ]
    if entry.albumentations is not None:
        step = entry.albumentations(albumentations, side)
        contenders += [
            Contender(ON_ARRAYS, ours, arrays, is_peer=False),
            Contender(ALBUMENTATIONS, lambda array: step(image=array), arrays, is_peer=False),
        ]
    contenders.append(floors.moving(arrays, floors.whole, ours(usual[0]).nbytes))
    return race(name, contenders, 1, rounds=9, seconds_per_turn=0.005)


def _lead(row: Row, ours: str = OURS) -> float:
    return row.costs[ALBUMENTATIONS] / row.costs[ours]


def rows() -> Iterator[Row]:
    compared = []
    for name, entry in ENTRIES.items():
        row, tiny = _row(name, entry, 224), _row(name, entry, 32)
        row.costs["32x32: ratio"] = tiny.ratio
        if entry.albumentations is not None:
            row.costs["32x32: to Albumentations"] = _lead(tiny)
            compared.append(row)
        yield row
    compared.sort(key=_lead)
    on_tensors, on_arrays = (
        sum(_lead(row, ours) > 1 for row in compared) for ours in (OURS, ON_ARRAYS)
    )
    print(
        f"\nAhead of Albumentations in {on_tensors} of {len(compared)}; on arrays, in {on_arrays}."
    )
    for which, row in (("median", compared[len(compared) // 2]), ("worst", compared[0])):
        yield row.against(ALBUMENTATIONS, f"single transforms, the {which}: {row.work}", 1)
