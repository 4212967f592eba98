"""What timm's and transformers' config files say about a model."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .._enums import InterpolationMode
from .._errors import ValidationError
from ._hub import Repository
from ._presets import ImageClassification
from ._weights import imagenet_categories

# By width, layers, heads and patch size.
_VITS = {
    (768, 12, 12, 16): "vit_b_16",
    (768, 12, 12, 32): "vit_b_32",
    (1024, 24, 16, 16): "vit_l_16",
    (1024, 24, 16, 32): "vit_l_32",
    (1280, 32, 16, 14): "vit_h_14",
}
_RESNETS = {
    ("basic", 2, 2, 2, 2): "resnet18",
    ("basic", 3, 4, 6, 3): "resnet34",
    ("bottleneck", 3, 4, 6, 3): "resnet50",
    ("bottleneck", 3, 4, 23, 3): "resnet101",
    ("bottleneck", 3, 8, 36, 3): "resnet152",
}
_TIMM_VITS = {
    f"vit_{size}_patch{patch}_{side}": f"vit_{size[0]}_{patch}"
    for size, patch in [("base", 16), ("base", 32), ("large", 16), ("large", 32), ("huge", 14)]
    for side in (224, 384)
}
# Other values leave the keys and shapes alone, so the weights would load and answer wrongly.
_ASSUMED: dict[str, dict[str, Any]] = {
    "vit": {"hidden_act": "gelu"},
    "resnet": {
        "hidden_act": "relu",
        "downsample_in_first_stage": False,
        "downsample_in_bottleneck": False,
    },
}
_PILLOW_FILTERS = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")


class HubConfig:
    def __init__(self, repository: Repository, progress: bool) -> None:
        self.repository = repository
        self._progress = progress
        self._config = self._read("config.json")

    def meta(self) -> dict[str, Any]:
        """Those of categories, architecture and layer_norm_eps that the config tells."""
        with self._understanding("config.json"):
            is_timm = "architecture" in self._config
            facts = _timm_meta(self._config) if is_timm else _transformers_meta(self._config)
        return {name: value for name, value in facts.items() if value is not None}

    def preset(self) -> dict[str, Any]:
        """The arguments of `ImageClassification`."""
        is_timm = "architecture" in self._config
        name = "config.json" if is_timm else "preprocessor_config.json"
        config = self._config if is_timm else self._read(name)
        with self._understanding(name):
            arguments = _timm_preset(config) if is_timm else _transformers_preset(config)
            ImageClassification(**arguments)
        return arguments

    def _read(self, name: str) -> dict[str, Any]:
        path = self.repository.file(name, self._progress)
        with open(path, "rb") as file, self._understanding(name):
            return {**json.load(file)}

    @contextmanager
    def _understanding(self, name: str) -> Iterator[None]:
        try:
            yield
        except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValidationError(
                f"[from_hub] cannot use {name} of {self.repository.url}: {cause}"
            ) from error


def _timm_meta(config: dict[str, Any]) -> dict[str, Any]:
    pooling = config.get("global_pool")
    name = str(config["architecture"])
    if pooling not in (None, "", "token" if name.startswith("vit_") else "avg"):
        raise ValueError(f"global_pool is {pooling!r}, which {name} does not use here")
    names = config.get("label_names")
    if names is None and config.get("num_classes") == 1000:
        names = imagenet_categories()
    return {"architecture": _TIMM_VITS.get(name, name), "categories": names and list(names)}


def _timm_preset(config: dict[str, Any]) -> dict[str, Any]:
    given = config.get("pretrained_cfg", config)
    _, height, width = given["input_size"]
    scaled = [int(side / given.get("crop_pct", 0.875)) for side in (height, width)]
    mode = given.get("crop_mode", "center")
    if mode != "squash" and (mode != "center" or height != width):
        raise ValueError(f"crop_mode {mode!r} at {height}x{width} is not a resize and a crop")
    return {
        "crop_size": height if height == width else (height, width),
        "resize_size": scaled if mode == "squash" else scaled[0],
        "mean": given["mean"],
        "std": given["std"],
        "interpolation": InterpolationMode(given.get("interpolation", "bicubic")),
    }


def _transformers_meta(config: dict[str, Any]) -> dict[str, Any]:
    architecture = kind = config.get("model_type")
    for name, assumed in _ASSUMED.get(kind or "", {}).items():
        if config.get(name, assumed) != assumed:
            raise ValueError(f"{name} is {config[name]!r}, but the models here use {assumed!r}")
    eps = config.get("layer_norm_eps", 1e-12 if kind == "vit" else None)
    if kind == "vit":
        sizes = ("hidden_size", "num_hidden_layers", "num_attention_heads", "patch_size")
        width, layers, heads, patch = (config[name] for name in sizes)
        other = f"vit of width {width}, {layers} layers, {heads} heads and patch size {patch}"
        architecture = _VITS.get((width, layers, heads, patch), other)
    elif kind == "resnet":
        layout = (config["layer_type"], *config["depths"])
        architecture = _RESNETS.get(layout, f"resnet of {layout}")
    labels = config.get("id2label")
    return {
        "architecture": architecture,
        "categories": labels and [labels[str(index)] for index in range(len(labels))],
        "layer_norm_eps": None if eps is None else float(eps),
    }


def _side_or_pair(size: Any) -> Any:
    if not isinstance(size, dict):
        return size
    return size.get("shortest_edge") or (size["height"], size["width"])


def _transformers_preset(config: dict[str, Any]) -> dict[str, Any]:
    factor = config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1
    if not config.get("do_resize", True) or abs(factor * 255 - 1) > 1e-6:
        raise ValueError("its images are not resized and scaled to 0..1")
    crop = resize = _side_or_pair(config["size"])
    if config.get("crop_pct") and isinstance(crop, int) and crop < 384:  # ConvNeXt's processor.
        resize = int(crop / config["crop_pct"])
    elif config.get("do_center_crop"):
        crop = _side_or_pair(config["crop_size"])
    elif isinstance(resize, int):
        resize = (resize, resize)
    normalizes = config.get("do_normalize", True)
    return {
        "crop_size": crop,
        "resize_size": resize,
        "mean": config["image_mean"] if normalizes else (0.0, 0.0, 0.0),
        "std": config["image_std"] if normalizes else (1.0, 1.0, 1.0),
        "interpolation": InterpolationMode(_PILLOW_FILTERS[config.get("resample", 2)]),
    }
