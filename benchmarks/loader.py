"""The loader against torch's, two workers each. Every contender runs in a process of its own."""

import contextlib
import importlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
from harness import OURS, Row

FILES = 3072
CONTENDERS = (OURS, "ours, torch imported", "tv1 PIL", "tv2")


def _loader(name: str, root: str) -> Any:
    mean, std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    if name != OURS:
        importlib.import_module("torch")
    library = importlib.import_module("pyflame_vision" if name.startswith(OURS) else "torchvision")
    data = library.datasets if name.startswith(OURS) else sys.modules["torch"].utils.data
    if name == "tv2":
        T = importlib.import_module("torchvision.transforms.v2")
        to_float, options = (
            T.ToDtype(sys.modules["torch"].float32, True),
            {"loader": library.io.decode_image},
        )
    else:
        T = library.transforms
        to_float, options = T.ToTensor(), {}
    steps = [T.RandomResizedCrop(224), T.RandomHorizontalFlip(), to_float, T.Normalize(mean, std)]
    dataset = library.datasets.ImageFolder(root, T.Compose(steps), **options)
    return data.DataLoader(dataset, batch_size=64, shuffle=True, num_workers=2)


def _child(name: str, root: str) -> None:
    loader = _loader(name, root)
    print("ready", flush=True)
    start = time.perf_counter()
    count = sum(len(images) for images, _ in loader)
    print((time.perf_counter() - start) / count * 1e3)


def _tree_megabytes(process: psutil.Process) -> float:
    """Proportional set size, which counts a page that processes share only once."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            total += member.memory_full_info().pss
    return total / 1e6


def _run(name: str, root: str, watch_memory: bool) -> float:
    """Milliseconds per image or, since watching slows the run, peak megabytes."""
    with subprocess.Popen(
        [sys.executable, __file__, name, root], stdout=subprocess.PIPE, text=True
    ) as child:
        assert child.stdout is not None
        child.stdout.readline()
        peak, process = 0.0, psutil.Process(child.pid)
        while watch_memory and child.poll() is None:
            peak = max(peak, _tree_megabytes(process))
            time.sleep(0.02)
        milliseconds = float(child.stdout.read())
    return peak if watch_memory else milliseconds


def rows() -> Iterator[Row]:
    from inputs import photographs

    jpegs = photographs(500, 375).jpegs
    with tempfile.TemporaryDirectory() as root:
        for index in range(FILES):
            path = Path(root, f"class{index % 8}", f"{index}.jpg")
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(jpegs[index % len(jpegs)])
        turns = [{name: _run(name, root, False) for name in CONTENDERS} for _ in range(3)]
        times = {name: statistics.median(turn[name] for turn in turns) for name in CONTENDERS}
        yield Row("time per image", times, ["tv1 PIL", "tv2"], 2)
        memory = {name: _run(name, root, True) for name in CONTENDERS}
        yield Row("peak memory of all processes", memory, ["tv1 PIL", "tv2"], 3, "MB")


if __name__ == "__main__":
    _child(*sys.argv[1:])
