"""What the main job costs a GPU and its host, found with the stand-in driver and no GPU.

Instructions: the band kernel's sm_90 code is disassembled, and each backward branch is matched to
its loop by the line tables. The stand-in then runs a batch, and counts how often each warp takes
each loop. Every instruction is charged for each turn of the innermost loop around it, for all 32
lanes and on both sides of any branch. So the count is a little high, and says nothing of stalls.

Host time: the median call, each with new crops, while the stand-in does nothing.
"""

import ctypes
import importlib
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from harness import print_cells
from inputs import MEAN, STD

import pyflame_vision as pv
from pyflame_vision.transforms import v2

_STAND_IN = Path(__file__).resolve().parents[1] / "build/dev/tests/cuda/libstand_in_cuda.so"
_SIDE, _BATCH = 224, 256
_GOALS = {(500, 375): 250, (1920, 1080): 700}
_WORKING_WARPS, _IDLE_WARPS = 0, -1


class _Instruction(NamedTuple):
    address: int
    text: str
    line: int


def _disassemble(source: str) -> list[_Instruction]:
    from cuda.bindings import nvrtc

    options = [b"--std=c++20", b"--fmad=false", b"-default-device", b"-arch=sm_90", b"-lineinfo"]
    program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], [])[1]
    nvrtc.nvrtcCompileProgram(program, len(options), options)
    cubin = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetCUBIN(program, cubin)
    wheels = importlib.import_module("nvidia").__path__
    tool = next(tool for folder in wheels for tool in Path(folder).glob("*/bin/nvdisasm"))
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(cubin)
        listing = subprocess.check_output([tool, "-c", "-g", file.name], text=True)

    for label, address in re.findall(r"(\.L_x_\d+):(?=[\s\S]*?/\*(\w{4})\*/)", listing):
        listing = listing.replace(f"`({label})", f"0x{address}")
    instructions, line = [], 0
    for new_line, address, text in re.findall(r"line (\d+)|/\*(\w{4})\*/\s+(.*?)\s*;", listing):
        line = int(new_line or line)
        if text:
            instructions.append(_Instruction(int(address, 16), text, line))
    last = max(i for i, instruction in enumerate(instructions) if "EXIT" in instruction.text)
    return instructions[: last + 1]


def _executed(source: str, driver: ctypes.CDLL) -> float:
    """By all warps, since the stand-in was last asked."""
    code = _disassemble(source)
    loops = [
        (start, each.address, each.line)
        for each in code
        if (branch := re.search(r"BRA.* 0x(\w+)", each.text))
        and (start := int(branch[1], 16)) < each.address
    ]
    copies = Counter(line for _, _, line in loops)
    turns = {line: driver.stand_in_take_turns(line) for line in range(-1, source.count("\n"))}
    lines = source.splitlines()
    if strays := [line for line in copies if lines[line - 2] != "#pragma unroll 1"]:
        raise SystemExit(f"the branches of lines {strays} belong to no loop of the source")

    total = turns[_IDLE_WARPS] * next(i for i, each in enumerate(code, 1) if "EXIT" in each.text)
    for each in code:
        around = [(end - start, line) for start, end, line in loops if start <= each.address <= end]
        line = min(around)[1] if around else _WORKING_WARPS
        total += turns[line] / (copies[line] or 1)
    return float(total)


def _chain(pillow_exact: bool = False) -> Any:
    steps = [v2.RandomResizedCrop(_SIDE), v2.RandomHorizontalFlip()]
    steps += [v2.ToDtype(pv.float32, scale=True), v2.Normalize(MEAN, STD)]
    return v2.Compose(steps, pillow_exact=pillow_exact)


def _images(count: int, width: int, height: int, planar: bool = False) -> pv.Tensor:
    if planar:
        return pv.Tensor.empty((count, 3, height, width), "uint8", device="cuda")
    return pv.Tensor.empty((count, height, width, 3), "uint8", device="cuda").permute(0, 3, 1, 2)


def print_instructions(driver: ctypes.CDLL) -> None:
    table = [["kernel", *(f"from {w}x{h} (goal: {goal})" for (w, h), goal in _GOALS.items())]]
    for name, source in pv.cuda.kernel_sources().items():
        if not name.startswith("band") or "RGBA" in name:
            continue
        table.append([name])
        for width, height in _GOALS:
            pv.manual_seed(0)
            images = [_images(1, width, height, "planar" in name)[0]] * _BATCH
            pv.pipe(images, "CHW").apply(_chain("Pillow" in name)).run()
            pv.cuda.synchronize()
            table[-1].append(f"{32 * _executed(source, driver) / (_BATCH * _SIDE**2):.0f}")
    print_cells(f"Instructions for each output pixel, over {_BATCH} random crops", table)


def print_host_time(driver: ctypes.CDLL) -> None:
    driver.stand_in_do_nothing(1)
    table = [["batch", "drawing (µs)", "running (µs; goal: 150)"]]
    for width, height in _GOALS:
        images, chain, drawing, running = _images(_BATCH, width, height), _chain(), [], []
        for _ in range(500):
            start = time.perf_counter()
            pipe = pv.pipe(images, "CHW").apply(chain)
            drawn = time.perf_counter()
            pipe.run()
            running.append(time.perf_counter() - drawn)
            del pipe
            drawing.append(time.perf_counter() - start - running[-1])
        medians = [f"{statistics.median(times) * 1e6:.0f}" for times in (drawing, running)]
        table.append([f"{_BATCH} crops from {width}x{height}", *medians])
    print_cells("Host time of `pipe(batch).apply(chain)`, and of its `run()`", table)


if __name__ == "__main__":
    os.environ["PYFLAME_VISION_CUDA_DRIVER"] = os.environ["PYFLAME_VISION_NVRTC"] = str(_STAND_IN)
    print(__doc__)
    print_instructions(stand_in := ctypes.CDLL(str(_STAND_IN)))
    print_host_time(stand_in)
