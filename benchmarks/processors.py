"""The image processors against transformers' own, in batches of eight, on one thread."""

import io
from collections.abc import Iterator
from typing import Any

import transformers
from harness import OURS, Contender, Row, race
from inputs import encoded, training_files, twelve_megapixels
from PIL import Image

from pyflame_vision.processors import ImageProcessor

_BATCH = 8
_FAMILIES: dict[str, dict[str, Any]] = {
    "ViT": {},
    "CLIP": {},
    "Detr": {},
    "LlavaNext": {"size": {"shortest_edge": 336}, "crop_size": 336},
    "Qwen2VL": {},
}


def _row(work: str, family: str, batch: list[Any], goal: float) -> Row:
    name, settings = f"{family}ImageProcessor", _FAMILIES[family]
    ours = ImageProcessor({"image_processor_type": name, **settings})
    theirs = getattr(transformers, name)(**settings)

    def by_theirs(images: list[Any]) -> Any:
        opened = [Image.open(io.BytesIO(one)) if type(one) is bytes else one for one in images]
        return theirs(opened, return_tensors="pt")

    contenders = [
        Contender(
            OURS, lambda images: ours(images, return_tensors="pt"), [batch], images_each=len(batch)
        ),
        Contender("transformers", by_theirs, [batch], images_each=len(batch)),
    ]
    return race(f"{family}, {work}", contenders, goal, rounds=7)


def rows() -> Iterator[Row]:
    usual, large = training_files(), [encoded(twelve_megapixels(1)[0], quality=90)]
    for family in _FAMILIES:
        yield _row("from JPEG bytes", family, usual.jpegs[:_BATCH], 2.5)
        yield _row("from PIL images", family, usual.pictures[:_BATCH], 6)
    for family in ("CLIP", "Qwen2VL"):
        yield _row("from a JPEG of 12 megapixels", family, large, 2.5)
