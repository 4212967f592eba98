"""The kernels' sizes and compile times, which need no GPU, and then a batch against the peers.

`gpu.py cpu` runs a small batch on the CPU instead, to check this script where there is no GPU.
"""

import importlib
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torchvision.transforms.v2 as tv2
from harness import FLOOR, OURS, Contender, Row, print_table, race

import pyflame_vision as pv
from pyflame_vision.transforms import v2

DEVICE = sys.argv[1] if len(sys.argv) > 1 else "cuda"
BATCH = 256 if DEVICE == "cuda" else 4
SIDE = 224
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
Call = Callable[[Any], Any]


def _resources(source: str) -> list[str]:
    """What the assembler says, with the options that the library compiles with."""
    from cuda.bindings import nvrtc

    options = [b"--std=c++20", b"--fmad=false", b"-default-device", b"-arch=sm_90", b"-Xptxas=-v"]
    program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], [])[1]
    nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, log)
    patterns = (rb"Used (\d+) registers", rb"(\d+) bytes stack frame", rb"(\d+) bytes spill stores")
    return [str(max(map(int, re.findall(pattern, log)))) for pattern in patterns]


def print_kernels() -> None:
    print("| kernel, sm_90 | cold compile (s) | registers | stack (bytes) | spilled (bytes) |")
    print("| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PYFLAME_VISION_CACHE"] = folder
        for name, source in pv.cuda.kernel_sources().items():
            start = time.perf_counter()
            pv.cuda.compile(source, "sm_90")
            seconds = time.perf_counter() - start
            print(f"| {name} | {seconds:.2f} | {' | '.join(_resources(source))} |", flush=True)
        del os.environ["PYFLAME_VISION_CACHE"]


def _finish(module: Any) -> Any:
    return module.Compose([module.ToDtype(torch.float32, scale=True), module.Normalize(MEAN, STD)])


def _ours() -> Call:
    chain = v2.Compose([v2.RandomResizedCrop(SIDE), v2.RandomHorizontalFlip(), _finish(v2)])
    return lambda batch: pv.pipe(batch, "CHW").apply(chain).run()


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
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def _contender(name: str, call: Call, batch: Any) -> Contender:
    def to_the_end(given: Any) -> None:
        call(given)
        _wait()

    to_the_end(batch)
    return Contender(name, to_the_end, [batch], is_peer="*" not in name)


def _floor(batch: Any) -> Contender:
    """A copy that moves as many bytes as reading the crops and writing the result must."""
    crops = [tv2.RandomResizedCrop.get_params(image, [0.08, 1], [3 / 4, 4 / 3]) for image in batch]
    moved = sum(3 * height * width + 3 * SIDE * SIDE * 4 for _, _, height, width in crops)
    source, copy = torch.empty(2, moved // 2, dtype=torch.uint8, device=DEVICE)
    return _contender(FLOOR, copy.copy_, source)


def rows() -> Iterator[Row]:
    for width, height in ((500, 375), (1920, 1080)):
        pixels = torch.randint(256, (BATCH, height, width, 3), dtype=torch.uint8, device=DEVICE)
        batch = pixels.permute(0, 3, 1, 2)
        contenders = [_contender(OURS, _ours(), batch), _floor(batch)]
        contenders.append(_contender("torchvision", _torchvision(), batch))
        for name, make in (("Kornia*", _kornia), ("DALI*", _dali)):
            try:
                contenders.append(_contender(name, make(), batch))
            except Exception as error:
                print(f"{name} is left out: {error!r}")
        yield race(f"{BATCH} crops from {width}x{height}", contenders, goal=10, rounds=7)


def print_host_time() -> None:
    batch = torch.zeros(BATCH, 375, 500, 3, dtype=torch.uint8, device=DEVICE).permute(0, 3, 1, 2)
    chain, times = v2.Compose([v2.Resize((SIDE, SIDE)), _finish(v2)]), []
    for _ in range(200):
        start = time.perf_counter()
        chain(batch)
        times.append(time.perf_counter() - start)
        _wait()
    print(f"\nA warm call on a stacked batch takes the host {min(times) * 1e6:.0f} µs (goal: 30).")


if __name__ == "__main__":
    print_kernels()
    if DEVICE == "cuda" and not pv.cuda.is_available():
        sys.exit("There is no GPU, so no speed was measured.")
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else "On the CPU, as a check only.")
    print_table("A batch to normalised 224x224 (* = other pixels)", list(rows()))
    print_host_time()
