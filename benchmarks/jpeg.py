"""From a JPEG's bytes to normalised float32 3x224x224, on one thread."""

import io
from collections.abc import Iterator
from dataclasses import replace

import torchvision
from harness import OURS, Contender, Row, race
from inputs import Inputs, encoded, inputs_of, training_files, twelve_megapixels
from jpeg_peers import others
from PIL import ExifTags, Image
from pipelines import EVALUATION, TRAINING, Job

import pyflame_vision
from pyflame_vision.io import open_image


def _saved_again(inputs: Inputs, **options: object) -> Inputs:
    """With the same tables and sampling."""
    files = (Image.open(io.BytesIO(data)) for data in inputs.jpegs)
    return inputs_of([encoded(file, quality="keep", **options) for file in files])


def _row(work: str, job: Job, inputs: Inputs, rounds: int, goal: float | None) -> Row:
    ours = job.v2(pyflame_vision.transforms.v2)
    v1, v2 = job.v1(torchvision.transforms), job.v2(torchvision.transforms.v2)
    contenders = [
        Contender(OURS, lambda data: ours(open_image(data)), inputs.jpegs),
        Contender("tv1 PIL", lambda data: v1(Image.open(io.BytesIO(data))), inputs.jpegs),
        Contender("tv2", lambda data: v2(torchvision.io.decode_jpeg(data)), inputs.jpeg_tensors()),
        *others(job, inputs),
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


def _turned(inputs: Inputs) -> Row:
    """The peer is the same files without their orientation."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    chain = EVALUATION.v2(pyflame_vision.transforms.v2)
    contenders = [
        Contender(name, lambda data: chain(open_image(data, apply_exif_orientation=True)), files)
        for name, files in (
            (OURS, _saved_again(inputs, exif=exif).jpegs),
            ("ours, upright", _saved_again(inputs).jpegs),
        )
    ]
    return race("JPEG of 12 megapixels, with orientation 6", contenders, round(1 / 1.3, 2), 5)


def rows() -> Iterator[Row]:
    usual = training_files()
    large = inputs_of([encoded(mosaic, quality=90) for mosaic in twelve_megapixels(3)])
    yield _row("to an evaluation tensor", EVALUATION, usual, 7, 4)
    yield _row("to a training tensor", TRAINING, usual, 7, 3.5)
    yield _row(
        "to a training tensor, progressive", TRAINING, _saved_again(usual, progressive=True), 5, 2.5
    )
    yield _row("of 12 megapixels, for evaluation", EVALUATION, large, 5, 3)
    restarting = _saved_again(large, restart_marker_rows=1)  # As many cameras write.
    yield _row("of 12 megapixels, with restart markers", EVALUATION, restarting, 5, None)
    yield _turned(large)
