"""Loads a folder as training would, checks it against Pillow, and says what files it ran from."""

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

steps = [T.RandomResizedCrop(32), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize([0.5], [0.5])]
training = ImageFolder(sys.argv[1], T.Compose(steps))
((images, labels),) = DataLoader(training, batch_size=6, shuffle=True, num_workers=2)
assert images.shape == (6, 3, 32, 32)
assert sorted(labels.tolist()) == [0, 0, 0, 1, 1, 1]

plain = ImageFolder(sys.argv[1], T.Compose([T.Resize((30, 50)), T.PILToTensor()]))
((images, _),) = DataLoader(plain, batch_size=6)
for got, (path, _) in zip(np.asarray(images), plain.samples, strict=True):
    want = np.asarray(Image.open(path).resize((50, 30), Image.BILINEAR), int).transpose(2, 0, 1)
    assert np.abs(got - want).max() <= 1

mapped = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
print(json.dumps({"package": pyflame_vision.__file__, "libraries": sorted(mapped)}))
