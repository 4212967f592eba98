"""Fills a folder, loads it as training would, checks that by Pillow, and says what it ran from."""

import importlib.util
import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import pyflame_vision
import pyflame_vision.transforms as T
from pyflame_vision.datasets import DataLoader, ImageFolder

assert importlib.util.find_spec("torch") is None

rng = np.random.default_rng(0)
for label in ("cats", "dogs"):
    Path(sys.argv[1], label).mkdir(parents=True, exist_ok=True)
    for ending in ("jpg", "png", "webp", "tif"):
        noise = Image.fromarray(rng.integers(0, 256, (90, 120, 3), "u1"))
        noise.save(Path(sys.argv[1], label, f"a.{ending}"), compression="tiff_adobe_deflate")

steps = [T.RandomResizedCrop(32), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize([0.5], [0.5])]
training = ImageFolder(sys.argv[1], T.Compose(steps))
((images, labels),) = DataLoader(training, batch_size=8, shuffle=True, num_workers=2)
assert images.shape == (8, 3, 32, 32)
assert sorted(labels.tolist()) == [0] * 4 + [1] * 4

plain = ImageFolder(sys.argv[1], T.Compose([T.Resize((30, 50)), T.PILToTensor()]))
((images, _),) = DataLoader(plain, batch_size=8)
for got, (path, _) in zip(np.asarray(images), plain.samples, strict=True):
    want = np.asarray(Image.open(path).resize((50, 30), Image.BILINEAR), int).transpose(2, 0, 1)
    assert np.abs(got - want).max() <= 1

maps = Path("/proc/self/maps").read_text() if sys.platform == "linux" else ""
mapped = {line.split()[-1] for line in maps.splitlines()}
print(json.dumps({"package": pyflame_vision.__file__, "libraries": sorted(mapped)}))
