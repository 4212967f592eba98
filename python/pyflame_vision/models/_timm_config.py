"""What timm makes of a config.json."""

import math
import re
from collections.abc import Mapping
from typing import Any

from .._hub.settings import Settings, are_sides
from .._support.enums import InterpolationMode
from ._categories import imagenet_categories
from ._transformers_config import WITHOUT_EFFECT

_VITS = {
    f"vit_{size}_patch{patch}_{side}": f"vit_{size[0]}_{patch}"
    for size, patch in [("base", 16), ("base", 32), ("large", 16), ("large", 32), ("huge", 14)]
    for side in (224, 384)
}
# The values that the models here are built with. Most others leave the keys and shapes alone, so
# the weights would load and answer wrongly.
_ASSUMED: dict[str, dict[str, Any]] = {
    r"(wide_)?resne(x)?t\d+(_2|_\d+x\dd)?": {"act_layer": "relu", "output_stride": 32},
    r"efficientnet_b\d": {"output_stride": 32, "bn_eps": 1e-5, "pad_type": ""},
    r"convnext_[a-z]+": {"act_layer": "gelu", "output_stride": 32, "norm_eps": 1e-6},
    r"vit_[blh]_\d+": {"act_layer": "gelu", "class_token": True, "qkv_bias": True},
}
_TRAINING_ARGUMENTS = (
    *("drop_rate", "drop_path_rate", "drop_block_rate", "drop_connect_rate", "pos_drop_rate"),
    *("patch_drop_rate", "proj_drop_rate", "attn_drop_rate", "bn_momentum", "zero_init_last"),
    *("weight_init", "fix_init", "head_init_scale", "scriptable", "exportable", "no_jit"),
)
# The test_ settings are an alternative that timm uses only when it is asked to.
_PRETRAINED_WITHOUT_EFFECT = (
    *("architecture", "tag", "url", "file", "hf_hub_id", "source", "first_conv", "classifier"),
    *("test_input_size", "test_crop_pct", "test_pool_size", "min_input_size", "pool_size"),
    *("license", "description", "origin_url", "paper_name", "paper_ids", "notes", "num_features"),
)
_FILTERS = ("bicubic", "bilinear", "nearest", "lanczos", "box", "hamming")


class TimmConfig:
    def __init__(self, config: Mapping[str, Any]) -> None:
        self._top = Settings(config)
        # The oldest files have no sections.
        is_flat = "pretrained_cfg" not in self._top
        self._pretrained = self._top if is_flat else self._top.section("pretrained_cfg")
        self._arguments = self._top.section("model_args")
        name = str(self._top.get("architecture")).partition(".")[0]
        self._architecture = _VITS.get(name, name)

    def meta(self) -> dict[str, Any]:
        facts = {"architecture": self._architecture, **self._classes()}
        for pattern, assumed in _ASSUMED.items():
            if re.fullmatch(pattern, self._architecture):
                facts |= self._model_options(assumed)
        self._pretrained.choice("custom_load", False, True)  # True concerns its first URL only.
        self._pretrained.choice("label_offset", 0)
        self._top.choice("model_type", "timm_wrapper")
        return facts

    def preset(self) -> dict[str, Any]:
        given = self._pretrained
        height, width = self._input_size()
        share = given.positive("crop_pct", 0.875)
        scaled = [math.floor(side / share) for side in (height, width)]
        squashes = given.choice("crop_mode", "center", "squash") == "squash"
        if not squashes and scaled[0] != scaled[1]:
            raise given.error("input_size", "a square, unless crop_mode is 'squash',")
        return {
            "crop_size": height if height == width else (height, width),
            "resize_size": scaled if squashes else scaled[0],
            "mean": given.per_channel("mean", (0.485, 0.456, 0.406)),
            "std": given.per_channel("std", (0.229, 0.224, 0.225)),
            "interpolation": InterpolationMode(given.choice("interpolation", *_FILTERS)),
        }

    def finish(self) -> None:
        """Refuse what neither `meta` nor `preset` knows."""
        of_preset = ("input_size", "fixed_input_size", "crop_pct", "crop_mode", "interpolation")
        inner = (*_PRETRAINED_WITHOUT_EFFECT, *of_preset, "mean", "std")
        outer = (*WITHOUT_EFFECT, "num_features", "global_pool", "do_pooling")
        is_flat = self._pretrained is self._top
        self._pretrained.finish(inner + outer if is_flat else inner)
        self._top.finish(inner + outer if is_flat else outer)

    def _input_size(self) -> tuple[int, int]:
        size = self._pretrained.get("input_size", [3, 224, 224])
        if not are_sides(size, 3):
            raise self._pretrained.error("input_size", "[channels, height, width]")
        is_fixed = self._pretrained.flag("fixed_input_size", False)
        is_dynamic = self._arguments.flag("dynamic_img_size", False)
        if is_fixed and not is_dynamic and "img_size" in self._arguments:
            side = self._arguments.square("img_size", 224)
            return side, side
        return size[1], size[2]

    def _classes(self) -> dict[str, Any]:
        places = self._top, self._pretrained
        count = 1000
        for place in reversed(places):
            count = place.integer("num_classes", count, least=0)
        is_stated = any("num_classes" in place for place in places)
        if not is_stated:
            count = self._arguments.integer("num_classes", count, least=0)
        # With another count, timm would draw a new head.
        self._arguments.choice("num_classes", count)
        keys = ("label_names", "labels", "id2label")
        found = [place.labels(key) for place in places for key in keys]
        names = next(filter(None, found), None)
        if names is None and count == 1000 and is_stated:
            names = imagenet_categories()
        if names and is_stated and count not in (0, len(names)):
            raise ValueError(f"num_classes is {count}, but label_names has {len(names)} names")
        descriptions = [place.get("label_descriptions") for place in places]
        return {
            "num_classes": count if is_stated or "num_classes" in self._arguments else None,
            "categories": list(names) if names and count else None,
            "label_descriptions": next(filter(None, descriptions), None),
        }

    def _model_options(self, assumed: Mapping[str, Any]) -> dict[str, Any]:
        arguments, is_vit = self._arguments, self._architecture.startswith("vit_")
        pooling = "token" if is_vit else "avg"
        self._top.choice("global_pool", pooling, "")
        for name, value in {**assumed, "global_pool": pooling, "in_chans": 3}.items():
            arguments.choice(name, value)
        height, width = self._input_size()
        if self._pretrained.get("input_size", [3])[0] != 3 or (is_vit and height != width):
            raise self._pretrained.error("input_size", "3 channels, and for a ViT a square,")
        options = {}
        if is_vit and (self._pretrained.get("fixed_input_size") or "img_size" in arguments):
            options["image_size"] = arguments.square("img_size", height)
        arguments.finish(_TRAINING_ARGUMENTS)
        return options
