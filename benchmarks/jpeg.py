"""From a JPEG's bytes to normalised float32 3x224x224, on one thread."""

import io
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import cv2
import floors
import numpy as np
import torchvision
from harness import OURS, Contender, Row, race
from inputs import Inputs, photographs
from PIL import Image
from pipelines import EVALUATION, TRAINING, Job

import pyflame_vision
from pyflame_vision.io import open_image


def _imdecode(data: bytes) -> Any:
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)


def _with_restarts(inputs: Inputs) -> Inputs:
    """A restart marker after each row of blocks, as many cameras write."""
    files = [io.BytesIO() for _ in inputs.pictures]
    for picture, file in zip(inputs.pictures, files, strict=True):
        picture.save(file, "JPEG", quality=90, restart_marker_rows=1)
    return replace(inputs, jpegs=[file.getvalue() for file in files])


def _row(work: str, job: Job, inputs: Inputs, rounds: int, goal: float | None = 3) -> Row:
    ours = job.v2(pyflame_vision.transforms.v2)
    v1, v2 = job.v1(torchvision.transforms), job.v2(torchvision.transforms.v2)
    contenders = [
        Contender(OURS, lambda data: ours(open_image(data)), inputs.jpegs),
        Contender("tv1 PIL", lambda data: v1(Image.open(io.BytesIO(data))), inputs.jpegs),
        Contender("tv2", lambda data: v2(torchvision.io.decode_jpeg(data)), inputs.jpeg_tensors()),
        Contender("OpenCV*", lambda data: job.with_opencv(_imdecode(data)), inputs.jpegs, False),
        floors.decoding(inputs, job.region),
    ]
    if job is EVALUATION:
        reduced = Contender(
            "ours, reduced*",
            lambda data: ours(open_image(data, reduce_to=256)),
            inputs.jpegs,
            False,
        )
        contenders.append(reduced)
    return replace(race(f"JPEG {work}", contenders, goal, rounds), is_headline=goal is not None)


def rows() -> Iterator[Row]:
    small, large = photographs(500, 375), photographs(4000, 3000, 6)
    yield _row("500x375, Resize, CenterCrop", EVALUATION, small, 21)
    yield _row("500x375, RandomResizedCrop, flip", TRAINING, small, 21)
    yield _row("12 megapixels, Resize, CenterCrop", EVALUATION, large, 5)
    yield _row("12 megapixels with restart markers", EVALUATION, _with_restarts(large), 5, None)
