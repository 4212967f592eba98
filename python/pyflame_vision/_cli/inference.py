"""The model that a command was told to use, and running it on images that may have failed."""

import argparse
import functools
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import models
from .._hub.repository import Repository, is_hub_name, is_repository
from .._support.errors import ValidationError
from ..models._classifier import Classifier
from ..models._hub_config import HubConfig
from ..models._pretrained import architecture_of
from ..models._registry import described_by
from ..transforms import Compose
from . import pipelines
from .loading import Failure, attempt

BATCH_SIZE = 16


class Chosen(NamedTuple):
    model: Classifier | models.Dinov2
    meta: dict[str, Any]
    """That of its weights, with "architecture"."""
    pipeline: pipelines.Pipeline


def add_arguments(parser: argparse.ArgumentParser, default: str | None, examples: str) -> None:
    parser.add_argument(
        "--model",
        "-m",
        default=default,
        required=default is None,
        metavar="NAME",
        help=f"such as {examples}",
    )
    parser.add_argument("--weights", metavar="FILE", help="your own weights for that model")
    parser.add_argument("--pipeline", metavar="PIPELINE", help="default: the model's own")


def chosen_by(options: argparse.Namespace) -> Chosen:
    progress = not options.quiet and sys.stderr.isatty()
    name = options.model
    pipeline = pipelines.load_pipeline(options.pipeline) if options.pipeline else None
    if pipeline and is_repository(name) and name.lower() not in models.list_models():
        # Its own preprocessing is then not read, and may be missing.
        weights, meta = name, HubConfig(Repository.named(name), progress).meta()
    else:
        weights = _weights_named(name, progress)
        meta = weights.meta
        pipeline = pipeline or pipelines.stored(Compose([weights.transforms()]))
    if isinstance(weights, models.WeightsEnum):
        meta = meta | {"architecture": architecture_of(type(weights))}
    elif "architecture" not in meta:
        raise ValidationError(f"the config of {name} names no architecture that is here")
    model = described_by(meta, name, weights=options.weights or weights, progress=progress)
    return Chosen(model, meta, pipeline)


def _weights_named(name: str, progress: bool) -> models.Weights | models.WeightsEnum:
    on_hub = f"hf://{name.removeprefix('hf://')}"
    is_on_hub = is_hub_name(name) and not os.path.isdir(name)
    weights = pipelines.weights_named(on_hub if is_on_hub else name, progress)
    if weights is None:
        raise ValidationError(
            f"{name!r} is not a model; there are {', '.join(models.list_models())}, and Hugging "
            "Face names. A file of weights goes after --weights"
        )
    return weights


def results_of(
    model: Callable[[NDArray[Any]], Any], images: Sequence[Any]
) -> list[NDArray[Any] | Failure]:
    """Each image's row of the model's output, or its failure, there or earlier."""
    inputs: list[Any] = [attempt(_as_input, image) for image in images]
    shapes = [None if isinstance(each, Failure) else each.shape for each in inputs]
    results = list(inputs)
    for shape in dict.fromkeys(each for each in shapes if each is not None):
        # What failed keeps its place, since the last bits of a row can depend on the batch's size.
        places = [place for place, own in enumerate(shapes) if own in (shape, None)]
        blank = np.zeros(shape, np.float32)
        batch = np.stack([blank if shapes[place] is None else inputs[place] for place in places])
        rows = attempt(model, batch)
        for row, place in enumerate(places):
            if shapes[place] is not None:
                results[place] = attempt(functools.partial(_finite_row, row), rows)
    return results


def _as_input(image: Any) -> NDArray[Any]:
    values = np.asarray(image)
    if values.dtype != np.float32:
        raise TypeError(
            f"the model takes float32, but the pipeline gives {values.dtype}; end it in "
            "ToTensor() and Normalize(...)"
        )
    return values


def _finite_row(row: int, rows: Any) -> NDArray[Any]:
    values: NDArray[Any] = np.asarray(rows)[row]
    if not np.isfinite(values).all():
        raise ValidationError("the model gave values that are not numbers; check its weights")
    return values
