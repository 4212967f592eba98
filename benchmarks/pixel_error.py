"""How far whole chains end from torchvision's on PIL images, in 8-bit levels."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torchvision.transforms
from inputs import photographs

import pyflame_vision.transforms

CHAINS: dict[str, Callable[[Any], list[Any]]] = {
    "crop, resize": lambda T: [T.RandomResizedCrop(224)],
    "then ColorJitter": lambda T: [T.RandomResizedCrop(224), T.ColorJitter(0.4, 0.4, 0.4, 0.1)],
    "then posterize": lambda T: [T.RandomResizedCrop(224), T.RandomPosterize(3, 1)],
    "then equalize": lambda T: [T.RandomResizedCrop(224), T.RandomEqualize(1)],
    "then RandAugment": lambda T: [T.RandomResizedCrop(224), T.RandAugment()],
    "Resize(300), Resize(224)": lambda T: [T.Resize(300), T.Resize(224)],
}
OPTIONS = ("default", "merge_resamples")


def _error(name: str, option: str) -> str:
    make = CHAINS[name]
    ours = pyflame_vision.transforms.Compose(
        make(pyflame_vision.transforms),
        merge_resamples=option == "merge_resamples",
    )
    theirs = torchvision.transforms.Compose(make(torchvision.transforms))
    errors = []
    for seed, picture in enumerate(photographs(500, 375).pictures * 4):
        results = []
        for chain in (ours, theirs):
            torch.manual_seed(seed)
            results.append(np.asarray(chain(picture), np.int16))
        errors.append(np.abs(results[0] - results[1]).ravel())
    error = np.concatenate(errors)
    return f"{error.max()}, {np.mean(error > 0):.3%}"


def print_table() -> None:
    print("\n## Whole chains on PIL images: largest difference, share of values that differ\n")
    print("| chain | " + " | ".join(OPTIONS) + " |\n" + "|---" * (1 + len(OPTIONS)) + "|")
    for name in CHAINS:
        print(f"| {name} | " + " | ".join(_error(name, option) for option in OPTIONS) + " |")
