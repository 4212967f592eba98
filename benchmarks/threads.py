"""Two threads in one process, against two processes of one thread each."""

import concurrent.futures
import contextlib
import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from harness import OURS, Row
from inputs import MEAN, STD, photographs, training_files

import pyflame_vision
from pyflame_vision.io import open_image
from pyflame_vision.transforms import v2

_PROCESSES = "two processes"
_WORKS = {
    "pool": "two threads: our pool, on a batch",
    "files": "two threads: Python's, from JPEG",
    "tensors": "two threads: Python's, from memory",
}
_TURNS, _SECONDS = 15, 0.15


def _job(name: str) -> Callable[[], int]:
    """A call that returns how many images it made."""
    to_float = v2.ToDtype(pyflame_vision.float32, True)
    chain = v2.Compose([v2.Resize(256), v2.CenterCrop(224), to_float, v2.Normalize(MEAN, STD)])
    batch = pyflame_vision.Tensor(np.stack(photographs(500, 375).arrays).transpose(0, 3, 1, 2))
    files, tensors = itertools.cycle(training_files().jpegs), itertools.cycle(list(batch))
    if name == "pool":
        return lambda: len(chain(batch))
    return lambda: len([chain(open_image(next(files)) if name == "files" else next(tensors))])


def _serve(threads: int) -> None:
    """For each job that is named, work for a while and print the images per second."""
    jobs = {name: _job(name) for name in _WORKS}

    def rate(name: str) -> float:
        start, count = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < _SECONDS:
            count += jobs[name]()
        return count / elapsed

    with concurrent.futures.ThreadPoolExecutor(threads) as callers:
        for name in map(str.strip, sys.stdin):
            pyflame_vision.set_num_threads(threads if name == "pool" else 1)
            print(sum(callers.map(rate, [name] * (1 if name == "pool" else threads))), flush=True)


def _milliseconds(name: str, children: Sequence["subprocess.Popen[str]"]) -> float:
    for child in children:
        print(name, file=child.stdin, flush=True)
    return 1e3 / sum(float(child.stdout.readline()) for child in children if child.stdout)


def rows() -> Iterator[Row]:
    with contextlib.ExitStack() as stack:
        pipe = subprocess.PIPE
        both, *apart = (
            stack.enter_context(
                subprocess.Popen(
                    [sys.executable, __file__, count], stdin=pipe, stdout=pipe, text=True
                )
            )
            for count in "211"
        )
        for name, work in _WORKS.items():
            turns = [
                (_milliseconds(name, [both]), _milliseconds(name, apart)) for _ in range(_TURNS)
            ]
            ours, theirs = map(statistics.median, zip(*turns, strict=True))
            yield Row(work, {OURS: ours, _PROCESSES: theirs}, [_PROCESSES], 0.95, is_headline=True)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
