"""Whole chains on one image, on one thread, ending in normalised float32 3x224x224."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import albumentations
import cv2
import floors
import numpy as np
import torch
import torchvision
import torchvision.transforms.v2
from albumentations.pytorch import ToTensorV2
from harness import OURS, Contender, Row, race
from inputs import MEAN, STD, photographs

import pyflame_vision

_GAIN = (1 / (255 * np.array(STD))).tolist()
_OFFSET = (-np.array(MEAN) / np.array(STD)).tolist()


@dataclass
class Job:
    steps: Callable[[Any], list[Any]]
    """Given a transforms module."""
    albumentations: Callable[[Any], list[Any]] | None = None
    opencv: Callable[[Any], Any] | None = None
    region: floors.Region = floors.random_crop

    def v1(self, T: Any) -> Any:
        return T.Compose([*self.steps(T), T.ToTensor(), T.Normalize(MEAN, STD)])

    def v2(self, T: Any) -> Any:
        return T.Compose([*self.steps(T), T.ToDtype(torch.float32, True), T.Normalize(MEAN, STD)])

    def with_albumentations(self) -> Callable[[Any], Any]:
        assert self.albumentations is not None
        steps = [
            *self.albumentations(albumentations),
            albumentations.Normalize(MEAN, STD),
            ToTensorV2(),
        ]
        chain = albumentations.Compose(steps)
        return lambda array: chain(image=array)["image"].contiguous()

    def with_opencv(self, array: Any) -> Any:
        assert self.opencv is not None
        return normalised(self.opencv(array))


def normalised(array: Any) -> Any:
    """A 224x224 RGB array as planes of float32, by OpenCV, which does it fastest."""
    out = np.empty((3, 224, 224), np.float32)
    for plane, to, gain, offset in zip(cv2.split(array), out, _GAIN, _OFFSET, strict=True):
        cv2.addWeighted(plane, gain, plane, 0, offset, to, cv2.CV_32F)
    return out


def _opencv_centre(array: Any) -> Any:
    top, left, side, _ = floors.centre(array)
    return cv2.resize(array[top : top + side, left : left + side], (224, 224))


def _opencv_random(array: Any) -> Any:
    top, left, height, width = floors.random_crop(array)
    resized = cv2.resize(array[top : top + height, left : left + width], (224, 224))
    return cv2.flip(resized, 1) if top % 2 else resized


EVALUATION = Job(
    lambda T: [T.Resize(256), T.CenterCrop(224)],
    lambda A: [A.SmallestMaxSize(256), A.CenterCrop(224, 224)],
    _opencv_centre,
    floors.centre,
)
TRAINING = Job(
    lambda T: [T.RandomResizedCrop(224), T.RandomHorizontalFlip()],
    lambda A: [A.RandomResizedCrop((224, 224)), A.HorizontalFlip()],
    _opencv_random,
)


SIMCLR = Job(
    lambda T: [
        *TRAINING.steps(T),
        T.ColorJitter(0.4, 0.4, 0.4, 0.1),
        T.RandomGrayscale(0.2),
        T.GaussianBlur(23),
    ],
    lambda A: [
        A.RandomResizedCrop((224, 224)),
        A.HorizontalFlip(),
        A.ColorJitter(0.4, 0.4, 0.4, 0.1, p=1),
        A.ToGray(p=0.2),
        A.GaussianBlur((23, 23), (0.1, 2), p=1),
    ],
)
ROTATION = Job(
    lambda T: [T.RandomResizedCrop(224), T.RandomRotation(30, T.InterpolationMode.BILINEAR)],
    lambda A: [A.RandomResizedCrop((224, 224)), A.Rotate(30, p=1)],
)
RAND_AUGMENT = Job(lambda T: [*TRAINING.steps(T), T.RandAugment()])


def from_memory(work: str, job: Job, size: tuple[int, int], goal: float) -> Row:
    inputs = photographs(*size)
    ours, theirs = pyflame_vision.transforms, torchvision.transforms
    contenders = [
        Contender(OURS, job.v2(ours.v2), inputs.tensors()),
        Contender("ours, PIL", job.v1(ours), inputs.pictures, is_peer=False),
        Contender("ours, planar", job.v2(ours.v2), inputs.tensors(planar=True), is_peer=False),
        Contender("tv1 PIL", job.v1(theirs), inputs.pictures),
        Contender("tv2", job.v2(theirs.v2), inputs.tensors()),
        Contender("tv2 planar", job.v2(theirs.v2), inputs.tensors(planar=True)),
    ]
    if job.opencv is not None:
        contenders.append(Contender("OpenCV*", job.with_opencv, inputs.arrays, is_peer=False))
    if job.albumentations is not None:
        contenders.append(
            Contender("Albumentations*", job.with_albumentations(), inputs.arrays, False)
        )
    contenders.append(floors.moving(inputs.arrays, job.region))
    return replace(race(work, contenders, goal, rounds=15), is_headline=True)


def rows() -> Iterator[Row]:
    resizes = [
        from_memory("Resize, CenterCrop, 500x375", EVALUATION, (500, 375), 10),
        from_memory("RandomResizedCrop, flip, 500x375", TRAINING, (500, 375), 8),
        from_memory("Resize, CenterCrop, 1920x1080", EVALUATION, (1920, 1080), 7),
    ]
    yield from resizes
    yield from (row.against("OpenCV*", f"{row.work}, against OpenCV", 2) for row in resizes)
    whole = Job(lambda T: [T.Resize((224, 224))], region=floors.whole)
    yield from_memory("Resize of all of 1920x1080", whole, (1920, 1080), 4)
    yield from_memory("SimCLR: crop, flip, jitter, gray, blur", SIMCLR, (500, 375), 25)
    yield from_memory("RandomResizedCrop, bilinear rotation", ROTATION, (500, 375), 10)
    yield from_memory("RandomResizedCrop, flip, RandAugment", RAND_AUGMENT, (500, 375), 8)
