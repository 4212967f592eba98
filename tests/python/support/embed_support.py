"""A small model for `embed`, made without torch."""

import json

import numpy as np

from pyflame_vision import models

WIDTH = 8


def write_model(folder, variant=0, **changes):
    """A DINOv2 whose weights are the same to the bit on every machine."""
    sizes = {"hidden_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 2}
    options = sizes | {"image_size": 6, "patch_size": 2} | changes
    state = {}
    for number, (key, weight) in enumerate(models.Dinov2(**options).named_parameters(), variant):
        levels = (np.arange(weight.numel()) + number) ** 2 % 23 - 11
        state[key] = (levels / 16).astype(np.float32).reshape(weight.shape)
    folder.mkdir(exist_ok=True)
    models.save_weights(state, folder / "model.safetensors")
    processor = {
        "image_processor_type": "BitImageProcessor",
        "size": {"shortest_edge": 10},
        "crop_size": {"height": 8, "width": 8},
    }
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    (folder / "config.json").write_text(json.dumps({"model_type": "dinov2", **options}))
    return folder
