"""`classify`: what a model sees in each image."""

import argparse
import json
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import models, nn
from ..._files.paths import read_whole
from ..._loader.batches.keys import BatchKey
from ..._support.errors import ValidationError
from ...models._hub import is_hub_name
from ...models._pretrained import architecture_of
from ...transforms import Compose
from .. import arguments, pipelines
from ..files import images_named
from ..loading import Failure, attempt, load
from ..report import Report, other_files_lines, progress_bar

SUMMARY = "name what is in images, with a pretrained model"
DESCRIPTION = f"""\
Print each image's likeliest classes. Weights are downloaded once, unless --weights names a file.

{pipelines.HELP}"""

_BATCH_SIZE = 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", metavar="IMAGE", nargs="+", help="files, or folders of them")
    parser.add_argument(
        "--model",
        "-m",
        default="resnet50",
        metavar="NAME",
        help="such as resnet50 (the default), ResNet18_Weights.DEFAULT or timm/resnet18.a1_in1k",
    )
    parser.add_argument("--weights", metavar="FILE", help="your own weights for that model")
    parser.add_argument("--labels", metavar="FILE", help="class names, one on each line")
    parser.add_argument("--pipeline", metavar="PIPELINE", help="default: the model's own")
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
    progress = not options.quiet and sys.stderr.isatty()
    architecture, weights = _named_model(options.model, progress)
    if options.pipeline:
        transform = pipelines.load_pipeline(options.pipeline).transform
    else:
        transform = Compose([weights.transforms()])
    model = models.get_model(architecture, weights=options.weights or weights, progress=progress)
    model.eval()

    results: list[dict[str, Any]] = []
    fault = None
    with progress_bar(options, len(paths)) as bar:
        for path, outcome in _classified(model, transform, paths, options.upright):
            if isinstance(outcome, Failure):
                if fault is None and outcome.fault is not None:
                    fault = outcome.error(path)
                results.append({"path": path, "error": outcome.cause})
            else:
                names = _names_for(len(outcome), labels, weights.meta.get("categories"))
                results.append({"path": path, "classes": _likeliest(outcome, names, options.top)})
            bar.update()
    if fault is not None and all("error" in result for result in results):
        raise fault  # It is the pipeline or the model, then.
    lines = [line for result in results for line in _lines(result)] + other_files_lines(others)
    facts = {"model": architecture, "images": results, "other_files": others}
    return Report(facts, lines, any("error" in result for result in results))


def _read_labels(path: str) -> list[str]:
    text = read_whole("classify", path)
    try:
        lines = text.decode(json.detect_encoding(text)).strip().splitlines()
    except UnicodeError as error:
        raise ValidationError(f"{path} is not UTF-8 text: {error}") from None
    return [line.strip() for line in lines]


def _named_model(name: str, progress: bool) -> tuple[str, models.Weights | models.WeightsEnum]:
    on_hub = f"hf://{name.removeprefix('hf://')}"
    is_on_hub = is_hub_name(name) and not os.path.isdir(name)
    weights = pipelines.weights_named(on_hub if is_on_hub else name, progress)
    if weights is None:
        raise ValidationError(
            f"{name!r} is not a model; there are {', '.join(models.list_models())}, and Hugging "
            "Face names. A file of weights goes after --weights"
        )
    if isinstance(weights, models.WeightsEnum):
        return architecture_of(type(weights)), weights
    if "architecture" not in weights.meta:
        raise ValidationError(f"the config of {name} names no architecture that is here")
    return weights.meta["architecture"], weights


def _classified(
    model: nn.Module, transform: Any, paths: Sequence[str], upright: bool
) -> Iterator[tuple[str, NDArray[Any] | Failure]]:
    def probabilities(batch: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(nn.functional.softmax(model(batch), 1))

    for start in range(0, len(paths), _BATCH_SIZE):
        some = paths[start : start + _BATCH_SIZE]
        images = load(some, transform, BatchKey(0, 0, start), upright)
        outcomes: list[Any] = [attempt(_as_input, image) for image in images]
        by_shape: dict[tuple[int, ...], list[int]] = {}
        for place, image in enumerate(outcomes):
            if not isinstance(image, Failure):
                by_shape.setdefault(image.shape, []).append(place)
        for places in by_shape.values():
            rows = attempt(probabilities, np.stack([outcomes[place] for place in places]))
            for row, place in enumerate(places):
                outcomes[place] = rows if isinstance(rows, Failure) else attempt(_finite, rows[row])
        yield from zip(some, outcomes, strict=True)


def _finite(probabilities: NDArray[Any]) -> NDArray[Any]:
    if not np.isfinite(probabilities).all():
        raise ValidationError("the model gave values that are not numbers; check its weights")
    return probabilities


def _as_input(image: Any) -> NDArray[Any]:
    values = np.asarray(image)
    if values.dtype != np.float32:
        raise TypeError(
            f"the model takes float32, but the pipeline gives {values.dtype}; end it in "
            "ToTensor() and Normalize(...)"
        )
    return values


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
