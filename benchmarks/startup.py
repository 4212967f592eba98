"""What an import and one very large file cost, each in a new process."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from harness import OURS, Row
from inputs import photographs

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
_LIBRARIES = {
    OURS: {"library": "pyflame_vision", "open": "pyflame_vision.io.open_image"},
    "tv1 PIL": {"library": "torchvision", "open": "PIL.Image.open"},
}


def _measure(code: str, runs: int, **fields: str) -> dict[str, float]:
    return {
        name: statistics.median(
            float(subprocess.check_output([sys.executable, "-c", code.format(**names, **fields)]))
            for _ in range(runs)
        )
        for name, names in _LIBRARIES.items()
    }


def rows() -> Iterator[Row]:
    yield Row("import, after NumPy and Pillow", _measure(_IMPORT, 5), ["tv1 PIL"])
    with tempfile.NamedTemporaryFile(suffix=".jpg") as file:
        file.write(photographs(6000, 4000, 1).jpegs[0])
        file.flush()
        memory = _measure(_LARGE_FILE, 1, path=file.name)
    yield Row("6000x4000 JPEG to 224x224, beyond the file", memory, ["tv1 PIL"], unit="MB")
