"""`classify`: what a model sees in each image."""

import argparse
import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import models, nn
from ..._files.paths import read_whole
from ..._loader.batches.keys import BatchKey
from ..._support.errors import ValidationError
from .. import arguments, inference, pipelines
from ..files import images_named
from ..loading import Failure, load
from ..report import Report, other_files_lines, progress_bar

SUMMARY = "name what is in images, with a pretrained model"
DESCRIPTION = f"""\
Print each image's likeliest classes. Weights are downloaded once, unless --weights names a file.

{pipelines.HELP}"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", metavar="IMAGE", nargs="+", help="files, or folders of them")
    inference.add_arguments(
        parser,
        default="resnet50",
        examples="resnet50 (the default), ResNet18_Weights.DEFAULT or timm/resnet18.a1_in1k",
    )
    parser.add_argument("--labels", metavar="FILE", help="class names, one on each line")
    parser.add_argument(
        "--top",
        type=arguments.positive,
        default=5,
        metavar="N",
        help="classes to show (default: 5)",
    )
    arguments.add_upright(parser, default=True)


def run(options: argparse.Namespace) -> Report:
    paths, others = images_named(options.images)
    labels = _read_labels(options.labels) if options.labels else None
    model, meta, pipeline = inference.chosen_by(options)
    if isinstance(model, models.Dinov2):
        raise ValidationError(f"{options.model} has no classes; `embed` writes its vectors")

    results: list[dict[str, Any]] = []
    fault = None
    with progress_bar(options, len(paths)) as bar:
        for path, outcome in _classified(model, pipeline.transform, paths, options.upright):
            if isinstance(outcome, Failure):
                if fault is None and outcome.fault is not None:
                    fault = outcome.error(path)
                results.append({"path": path, "error": outcome.cause})
            else:
                names = _names_for(len(outcome), labels, meta.get("categories"))
                results.append({"path": path, "classes": _likeliest(outcome, names, options.top)})
            bar.update()
    if fault is not None and all("error" in result for result in results):
        raise fault  # It is the pipeline or the model, then.
    lines = [line for result in results for line in _lines(result)] + other_files_lines(others)
    facts = {"model": meta["architecture"], "images": results, "other_files": others}
    return Report(facts, lines, any("error" in result for result in results))


def _read_labels(path: str) -> list[str]:
    text = read_whole("classify", path)
    try:
        lines = text.decode(json.detect_encoding(text)).strip().splitlines()
    except UnicodeError as error:
        raise ValidationError(f"{path} is not UTF-8 text: {error}") from None
    return [line.strip() for line in lines]


def _classified(
    model: nn.Module, transform: Any, paths: Sequence[str], upright: bool
) -> Iterator[tuple[str, NDArray[Any] | Failure]]:
    def probabilities(batch: NDArray[Any]) -> Any:
        return nn.functional.softmax(model(batch), 1)

    for start in range(0, len(paths), inference.BATCH_SIZE):
        some = paths[start : start + inference.BATCH_SIZE]
        images = load(some, transform, BatchKey(0, 0, start), upright)
        yield from zip(some, inference.results_of(probabilities, images), strict=True)


def _names_for(count: int, given: list[str] | None, published: list[str] | None) -> list[str]:
    if given is not None and len(given) != count:
        raise ValidationError(f"--labels has {len(given)} names, but the model has {count} classes")
    names = given or published
    return names if names and len(names) == count else [f"class {i}" for i in range(count)]


def _likeliest(probabilities: NDArray[Any], names: list[str], top: int) -> list[dict[str, Any]]:
    return [
        {"index": index, "label": names[index], "probability": float(probabilities[index])}
        for index in np.argsort(-probabilities, kind="stable")[:top].tolist()
    ]


def _lines(result: dict[str, Any]) -> list[str]:
    if "error" in result:
        return [f"{result['path']}: {result['error']}"]
    return [
        result["path"],
        *("  {probability:6.1%}  {label}".format(**c) for c in result["classes"]),
    ]
