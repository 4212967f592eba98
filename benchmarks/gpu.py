"""A batch on a GPU, against the peers.

Where torch sees no GPU but we do, as on the stand-in driver, it is a rehearsal of this script: the
batch is small, and the peers run on the CPU.
"""

import importlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torchvision.transforms.v2 as tv2
from harness import FLOOR, OURS, Contender, Row, print_table, race

import pyflame_vision as pv
from pyflame_vision.transforms import v2

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BATCH, REPEATS = (256, 200) if DEVICE == "cuda" else (2, 2)
SIDE = 224
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
DRAWN = "ours, drawn before"
Call = Callable[[Any], Any]


def _finish(module: Any) -> Any:
    return module.Compose([module.ToDtype(torch.float32, scale=True), module.Normalize(MEAN, STD)])


def _as_ours(batch: Any) -> Any:
    return batch if DEVICE == "cuda" else pv.Tensor(batch).to("cuda")


def _drawn(batch: Any, chain: Any) -> Any:
    return pv.pipe(batch, "CHW").apply(chain)


def _ours(batch: Any) -> list[Contender]:
    chain = v2.Compose([v2.RandomResizedCrop(SIDE), v2.RandomHorizontalFlip(), _finish(v2)])
    return [
        _contender(OURS, lambda given: _drawn(given, chain).run(), batch),
        # Back to back, so that the host's part of one call hides behind the kernel before.
        _contender(DRAWN, lambda pipe: pipe.run(), _drawn(batch, chain), calls=10),
    ]


def _torchvision() -> Call:
    draw = tv2.Compose([tv2.RandomResizedCrop(SIDE), tv2.RandomHorizontalFlip()])
    finish = _finish(tv2)
    return lambda batch: finish(torch.stack([draw(image) for image in batch]))


def _kornia() -> Call:
    steps = importlib.import_module("kornia.augmentation")
    chain = torch.nn.Sequential(
        steps.RandomResizedCrop((SIDE, SIDE), cropping_mode="resample"),
        steps.RandomHorizontalFlip(),
        steps.Normalize(MEAN, STD),
    )
    return lambda batch: chain(batch / 255)


def _dali() -> Call:
    dali = importlib.import_module("nvidia.dali")
    pipeline = dali.Pipeline(BATCH, num_threads=2, device_id=0, prefetch_queue_depth=1)
    with pipeline:
        images = dali.fn.external_source(name="images", device="gpu", layout="HWC", no_copy=True)
        crops = dali.fn.random_resized_crop(images, size=(SIDE, SIDE))
        mean, std = ([255 * value for value in values] for values in (MEAN, STD))
        mirror = dali.fn.random.coin_flip()
        pipeline.set_outputs(
            dali.fn.crop_mirror_normalize(crops, mean=mean, std=std, mirror=mirror)
        )
    pipeline.build()
    return lambda batch: pipeline.run(images=batch.permute(0, 2, 3, 1))


def _wait() -> None:
    (torch if DEVICE == "cuda" else pv).cuda.synchronize()


def _contender(name: str, call: Call, batch: Any, calls: int = 1) -> Contender:
    def to_the_end(given: Any) -> None:
        for _ in range(calls):
            call(given)
        _wait()

    to_the_end(batch)
    return Contender(name, to_the_end, [batch], "*" not in name and name != DRAWN, calls)


def _floor(batch: Any) -> Contender:
    """A copy that moves as many bytes as reading the crops and writing the result must."""
    crops = [tv2.RandomResizedCrop.get_params(image, [0.08, 1], [3 / 4, 4 / 3]) for image in batch]
    moved = sum(3 * height * width + 3 * SIDE * SIDE * 4 for _, _, height, width in crops)
    source, copy = torch.empty(2, moved // 2, dtype=torch.uint8, device=DEVICE)
    return _contender(FLOOR, copy.copy_, source, calls=10)


def rows() -> Iterator[Row]:
    for width, height in ((500, 375), (1920, 1080)):
        pixels = torch.randint(256, (BATCH, height, width, 3), dtype=torch.uint8, device=DEVICE)
        batch = pixels.permute(0, 3, 1, 2)
        contenders = [*_ours(_as_ours(batch)), _floor(batch)]
        contenders.append(_contender("torchvision", _torchvision(), batch))
        for name, make in (("Kornia*", _kornia), ("DALI*", _dali)):
            try:
                contenders.append(_contender(name, make(), batch))
            except Exception as error:
                print(f"{name} is left out: {error!r}")
        row = race(f"{BATCH} crops from {width}x{height}", contenders, 10, min(REPEATS, 7))
        yield row
        times = {OURS: row.costs[DRAWN], FLOOR: row.costs[FLOOR]}
        yield Row("the same, as a share of a copy's bandwidth", times, [FLOOR], goal=0.5)


def print_host_time() -> None:
    batch = torch.zeros(BATCH, 375, 500, 3, dtype=torch.uint8, device=DEVICE).permute(0, 3, 1, 2)
    batch = _as_ours(batch)
    chain, times = v2.Compose([v2.Resize((SIDE, SIDE)), _finish(v2)]), []
    for _ in range(REPEATS):
        start = time.perf_counter()
        chain(batch)
        times.append(time.perf_counter() - start)
        _wait()
    print(f"\nA warm call on a stacked batch takes the host {min(times) * 1e6:.0f} µs (goal: 30).")


if __name__ == "__main__":
    if not pv.cuda.is_available():
        sys.exit("There is no GPU, so no speed was measured.")
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else "A rehearsal: these are no speeds.")
    print_table("A batch to normalised 224x224 (* = other pixels)", list(rows()))
    print_host_time()
