"""From the way that a pipeline is named on the command line to the pipeline."""

import hashlib
import importlib
import json
import operator
import os
import re
import runpy
import sys
from typing import Any, NamedTuple

from .. import models
from .._files.paths import read_whole
from .._support.errors import ValidationError
from ..transforms import Compose, v2
from ..transforms._engine.base import fused_step
from ..transforms._engine.compose import ComposeBase
from .imports import imported_by
from .written_steps import parse_steps

_TO_NORMALIZED = (
    "ToImage(), ToDtype(float32, scale=True), "
    "Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])"
)
PRESETS = {
    "imagenet-train": f"RandomResizedCrop(224), RandomHorizontalFlip(), {_TO_NORMALIZED}",
    "imagenet-eval": f"Resize(256), CenterCrop(224), {_TO_NORMALIZED}",
}

HELP = f"""\
A PIPELINE is one of:
  'Resize(256), CenterCrop(224)'   steps of transforms.v2
  {", ".join(PRESETS):<32} presets
  resnet50, ResNet50_Weights.IMAGENET1K_V1, hf://timm/resnet50.a1_in1k
                                   the preprocessing that those weights expect
  preprocess.json                  what Compose.to_json() saved
  train.py:augment, pkg.mod:name   an object in Python code, which is run to get it"""

_IN_PYTHON = re.compile(r"(.+\.py|[\w.]+):([\w.]+)")


class Pipeline(NamedTuple):
    transform: ComposeBase
    identity: dict[str, Any]
    """Its JSON form. For one that runs Python code: its name, and digests of that code."""


def load_pipeline(name: str) -> Pipeline:
    if name in PRESETS:
        return stored(v2.Compose(parse_steps(PRESETS[name])))
    if os.path.isfile(name) or name.endswith(".json"):
        return _from_file(name)
    if match := _IN_PYTHON.fullmatch(name):
        return _from_python(name, match[1], match[2])
    if "(" in name:
        written = v2.Compose(parse_steps(name))
        return stored(written) if fused_step(written) else Pipeline(written, {"steps": name})
    if (weights := weights_named(name, progress=False)) is not None:
        return stored(Compose([weights.transforms()]))
    error = ValidationError(f"{name!r} names no pipeline.")
    for line in HELP.splitlines():
        error.add_note(line)
    raise error


def weights_named(name: str, progress: bool) -> models.Weights | models.WeightsEnum | None:
    if name.startswith("hf://"):
        return models.Weights.from_hub(name, progress=progress)
    if "_weights." in name.lower():
        return models.get_weight(name)
    if name.lower() in models.list_models():
        return models.get_model_weights(name)["DEFAULT"]
    return models.Weights.from_hub(name, progress=progress) if os.path.isdir(name) else None


def stored(compose: ComposeBase) -> Pipeline:
    """The way through JSON also drops a step's own generator, so that only --seed counts."""
    loaded = v2.Compose.from_json(compose.to_json())
    return Pipeline(loaded, json.loads(loaded.to_json()))


def _from_file(path: str) -> Pipeline:
    if path.endswith(".py"):
        raise ValidationError(f"say which object of {path} is the pipeline, as in {path}:transform")
    text = read_whole("pipeline", path)
    try:
        return stored(v2.Compose.from_json(text.decode(json.detect_encoding(text))))
    except ValueError as error:
        raise ValidationError(f"{path} is not a saved pipeline: {error}") from error


def _from_python(name: str, place: str, attribute: str) -> Pipeline:
    first, _, rest = attribute.partition(".")
    loaded_before = set(sys.modules)
    try:
        names = _names_in(place)
    except SystemExit as ending:
        raise ValidationError(
            f"{place} exited as it was imported; put its script under `if __name__ == '__main__'`"
        ) from ending
    except Exception as error:
        error.add_note(f"while importing {place}")
        raise
    if first not in names:
        raise ValidationError(f"{place} has no {first}")
    found = operator.attrgetter(rest)(names[first]) if rest else names[first]
    if isinstance(found, ComposeBase):
        compose = found
    elif callable(found) or isinstance(found, list | tuple):
        compose = Compose([found] if callable(found) else found)
    else:
        raise ValidationError(f"{name} is {found!r}, not a transform or a list of them")
    try:
        return stored(compose)
    except TypeError:
        code = read_whole("pipeline", names["__file__"])
        loaded = sys.modules.keys() - loaded_before - {place}
        modules = imported_by(names["__file__"], names["__package__"] or "", loaded)
        digest = hashlib.sha256(code).hexdigest()
        return Pipeline(compose, {"python": name, "sha256": digest, "modules": modules})


def _names_in(place: str) -> dict[str, Any]:
    """As for a script, what lies beside it can be imported."""
    is_file = place.endswith(".py")
    folder = os.path.abspath(os.path.dirname(place) if is_file else "")
    if folder not in sys.path:
        sys.path.insert(0, folder)
    return runpy.run_path(place) if is_file else vars(importlib.import_module(place))
