"""What an import and one very large file cost, each in a new process."""

import compileall
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import torch
import torchvision
from harness import OURS, Row
from inputs import photographs

import pyflame_vision

_IMPORT = """
import time, numpy, PIL.Image
start = time.perf_counter()
import {library}.transforms
print((time.perf_counter() - start) * 1e3)
"""
_LARGE_FILE = """
import os, PIL.Image, {library}.io, {library}.transforms as T
def memory(field):
    return int(open("/proc/self/status").read().split(field)[1].split()[0]) << 10
chain = T.Compose([T.Resize(256), T.CenterCrop(224), T.ToTensor(), T.Normalize([0.5], [0.5])])
before = memory("VmRSS:")
chain({open}({path!r}))
print((memory("VmHWM:") - before - os.path.getsize({path!r})) / 1e6)
"""
_FIRST_ANSWER = """
import PIL.Image, {library}.io
from {library} import models
weights = models.ResNet50_Weights.DEFAULT
model = models.resnet50(weights=weights).eval().requires_grad_(False)
model(weights.transforms()({open}({path!r}))[None])
print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1e3)
"""
_LIBRARIES = {
    OURS: {"library": "pyflame_vision", "open": "pyflame_vision.io.open_image"},
    "tv1 PIL": {"library": "torchvision", "open": "PIL.Image.open"},
}


def _measure(code: str, runs: int, **fields: str) -> dict[str, float]:
    compileall.compile_dir(Path(pyflame_vision.__file__).parent, quiet=1)  # As an installer does.
    return {
        name: statistics.median(
            float(subprocess.check_output([sys.executable, "-c", code.format(**names, **fields)]))
            for _ in range(runs)
        )
        for name, names in _LIBRARIES.items()
    }


def _cold_start() -> Iterator[Row]:
    """Random weights lie where both libraries look for ResNet-50's, so nothing is downloaded."""
    with tempfile.TemporaryDirectory() as home:
        name = torchvision.models.ResNet50_Weights.DEFAULT.url.rpartition("/")[2]
        checkpoint, photo = Path(home, "hub", "checkpoints", name), Path(home, "photo.jpg")
        checkpoint.parent.mkdir(parents=True)
        torch.save(torchvision.models.resnet50().state_dict(), checkpoint)
        photo.write_bytes(photographs(500, 375).jpegs[0])
        seconds, megabytes = dict.fromkeys(_LIBRARIES, math.inf), {}
        for who, names in list(_LIBRARIES.items()) * 3:
            command = [sys.executable, "-c", _FIRST_ANSWER.format(**names, path=str(photo))]
            start = time.perf_counter()
            output = subprocess.check_output(command, env={**os.environ, "TORCH_HOME": home})
            seconds[who] = min(seconds[who], time.perf_counter() - start)
            megabytes[who] = float(output)
    yield Row("from a cold start to ResNet-50's first answer", seconds, ["tv1 PIL"], 5, "s")
    yield Row("the same, peak memory", megabytes, ["tv1 PIL"], 3, "MB")


def rows() -> Iterator[Row]:
    yield Row("import, after NumPy and Pillow", _measure(_IMPORT, 5), ["tv1 PIL"])
    with tempfile.NamedTemporaryFile(suffix=".jpg") as file:
        file.write(photographs(6000, 4000, 1).jpegs[0])
        file.flush()
        memory = _measure(_LARGE_FILE, 1, path=file.name)
    yield Row("6000x4000 JPEG to 224x224, beyond the file", memory, ["tv1 PIL"], unit="MB")
    yield from _cold_start()
