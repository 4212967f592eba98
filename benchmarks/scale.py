"""What grows with a dataset: the time to scan it and to resume, and a long run's memory."""

import collections
import itertools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import psutil
import torchvision
from harness import OURS, Contender, Row, race
from inputs import photographs

from pyflame_vision import datasets, transforms

SAMPLES = 200_000


def _link_files(root: str, count: int) -> None:
    for label in range(100):
        folder = Path(root, f"class{label}")
        folder.mkdir()
        (folder / "0.jpg").write_bytes(photographs(64, 48).jpegs[label % 24])
        for index in range(1, count // 100):
            os.link(folder / "0.jpg", folder / f"{index}.jpg")


def _memory_of_a_long_run(root: str) -> Row:
    chain = transforms.Compose([transforms.RandomResizedCrop(32), transforms.ToTensor()])
    dataset = datasets.ImageFolder(root, chain)
    loader = datasets.DataLoader[object](dataset, 100, shuffle=True, num_workers=2)
    resident = psutil.Process().memory_info
    sizes = [resident().rss / 1e6 for _ in range(SAMPLES // len(dataset)) for _ in loader]
    early = "after a tenth"
    costs = {OURS: sizes[-1], early: sizes[len(sizes) // 10]}
    return Row(f"this process after {SAMPLES:,} samples", costs, [early], 1, "MB")


def _resuming() -> Row:
    def new() -> datasets.DataLoader[int]:
        return datasets.DataLoader(range(10_000_000), 1000, shuffle=True)

    def resume(state: dict[str, object]) -> None:
        loader = new()
        loader.load_state_dict(state)
        next(iter(loader))

    stopped = new()
    collections.deque(itertools.islice(stopped, 9900), maxlen=0)
    contenders = [
        Contender(OURS, resume, [stopped.state_dict()]),
        Contender("a fresh start", lambda _: next(iter(new())), [None]),
    ]
    return race("resuming at sample 9.9 of 10 million", contenders, 0.5, rounds=5)


def rows() -> Iterator[Row]:
    yield _resuming()
    for count in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as root:
            _link_files(root, count)
            contenders = [
                Contender(OURS, datasets.ImageFolder, [root]),
                Contender("torchvision", torchvision.datasets.ImageFolder, [root]),
            ]
            yield race(f"scanning {count:,} files", contenders, 1, rounds=5)
            if count == 100_000:
                yield _memory_of_a_long_run(root)
