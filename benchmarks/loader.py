"""The loader against torch's and SPDL's, two workers each, every contender in its own process."""

import contextlib
import hashlib
import io
import os
import pickle
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import floors
import numpy as np
import psutil
from harness import FLOOR, OURS, Row, best_time
from inputs import training_files
from loader_contenders import WORKERS

TURNS = int(os.environ.get("TURNS", "3"))
FILES = 3072
CIFAR_IMAGES = 20000
WITH_TORCH = "ours, torch imported"
TORCH = "torch's loader"
PYTHON_JOBS = {
    "python": "a user's dataset, on Pillow and torchvision",
    "python, light": "a user's dataset, of random 64x64 tensors",
}
TORCHVISION = ["tv1 PIL", "tv2"]


def _tree_megabytes(process: psutil.Process) -> float:
    """Proportional set size, which counts a page that processes share only once."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            total += member.memory_full_info().pss
    return total / 1e6


def _run(job: str, name: str, root: str, watch_memory: bool = False) -> float:
    """Milliseconds per image or, since watching slows the run, peak megabytes."""
    command = [
        sys.executable,
        str(Path(__file__).with_name("loader_contenders.py")),
        job,
        name,
        root,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout is not None
        child.stdout.readline()
        peak, process = 0.0, psutil.Process(child.pid)
        while watch_memory and child.poll() is None:
            peak = max(peak, _tree_megabytes(process))
            time.sleep(0.02)
        milliseconds = float(child.stdout.read())
    return peak if watch_memory else milliseconds


def _times(root: str, entrants: list[tuple[str, str]]) -> dict[str, dict[str, float]]:
    """By job and by contender, the median of the turns."""
    turns = [[_run(job, name, root) for job, name in entrants] for _ in range(TURNS)]
    times: dict[str, dict[str, float]] = {}
    for (job, name), runs in zip(entrants, zip(*turns, strict=True), strict=True):
        times.setdefault(job, {})[name] = statistics.median(runs)
    return times


def _write_photographs(root: str) -> None:
    jpegs = training_files().jpegs
    Path(root, "shards").mkdir()
    with tarfile.open(Path(root, "shards", "all.tar"), "w") as shard:
        for index in range(FILES):
            path = Path(root, "images", f"class{index % 8}", f"{index}.jpg")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(jpegs[index % len(jpegs)])
            shard.add(path, path.name)
            label = tarfile.TarInfo(f"{index}.cls")
            label.size = 1
            shard.addfile(label, io.BytesIO(b"%d" % (index % 8)))


def _write_cifar(root: str) -> None:
    """Noise in CIFAR-10's format; its pixels do not change the cost."""
    folder = Path(root, "cifar-10-batches-py")
    folder.mkdir()

    def written(name: str, content: object) -> list[str]:
        data = pickle.dumps(content, protocol=3)
        (folder / name).write_bytes(data)
        return [name, hashlib.md5(data).hexdigest()]

    pixels = np.random.default_rng(0).integers(0, 256, (CIFAR_IMAGES, 3072), np.uint8)
    batch = written("batch", {"data": pixels, "labels": [i % 10 for i in range(CIFAR_IMAGES)]})
    _, checksum = written("meta", {"label_names": list("0123456789")})
    meta = {"filename": "meta", "key": "label_names", "md5": checksum}
    listed = {"train_list": [batch], "test_list": [], "meta": meta}
    Path(root, "checksums").write_bytes(pickle.dumps(listed))


def rows() -> Iterator[Row]:
    contenders = [OURS, WITH_TORCH, *TORCHVISION]
    with tempfile.TemporaryDirectory() as root:
        _write_photographs(root)
        entrants = [("jpeg", name) for name in [*contenders, "SPDL*"]]
        times = _times(root, [*entrants, ("torch", OURS), ("shards", OURS), ("cache", OURS)])
        peers = {name: times["jpeg"][name] for name in TORCHVISION}
        inputs = training_files()
        decoding = {FLOOR: best_time(floors.decoding(inputs, floors.random_crop)) / WORKERS}
        moving = {FLOOR: best_time(floors.moving(inputs.arrays, floors.random_crop)) / WORKERS}
        costs = times["jpeg"] | decoding
        yield Row("loader, from JPEG files", costs, TORCHVISION, 6, is_headline=True)
        yield Row("the same, against SPDL", times["jpeg"], ["SPDL*"], 1)
        work = "our ImageFolder under torch's loader"
        yield Row(work, times["torch"] | peers, TORCHVISION, 3.2, is_headline=True)
        yield Row("loader, from a tar shard", times["shards"] | peers, TORCHVISION)
        costs = times["cache"] | peers | moving
        yield Row("loader, from the decoded cache", costs, TORCHVISION, 10, is_headline=True)
        for job, work in PYTHON_JOBS.items():
            yield Row(work, _times(root, [(job, OURS), (job, TORCH)])[job], [TORCH], 1)
        memory = {name: _run("jpeg", name, root, watch_memory=True) for name in contenders}
        yield Row("peak memory of all processes", memory, TORCHVISION, 3, "MB")
    with tempfile.TemporaryDirectory() as root:
        _write_cifar(root)
        times = _times(root, [("cifar", name) for name in contenders])
        yield Row("loader, CIFAR-10, crop and flip", times["cifar"], TORCHVISION, 5)
