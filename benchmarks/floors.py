"""Contenders that do only what no implementation could avoid."""

import ctypes
import functools
import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from harness import FLOOR, Contender
from inputs import Inputs

import pyflame_vision

Rect: TypeAlias = tuple[int, int, int, int]
Region: TypeAlias = Callable[[Any], Rect]
"""(top, left, height, width) of what a job needs of an array."""

_RESULT_BYTES = 3 * 224 * 224 * 4
_DRAWS = 8


@functools.cache
def _library() -> ctypes.CDLL:
    source = Path(__file__).with_suffix(".cpp")
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, "floors.so")
        compiler = os.environ.get("CXX", "g++")
        subprocess.run(
            [compiler, "-O2", "-shared", "-fPIC", source, "-ljpeg", "-o", built], check=True
        )
        library = ctypes.CDLL(str(built))
    pointer, number = ctypes.c_void_p, ctypes.c_long
    library.move_bytes.argtypes = [pointer, number, number, number, pointer, number]
    library.decode_crop.argtypes = [ctypes.c_char_p, *[number] * 5]
    return library


def centre(array: Any) -> Rect:
    """Under `Resize(256)` and `CenterCrop(224)`."""
    height, width = array.shape[:2]
    side = min(height, width) * 224 // 256
    return (height - side) // 2, (width - side) // 2, side, side


def random_crop(array: Any) -> Rect:
    draw = pyflame_vision.transforms.RandomResizedCrop.get_params
    return draw(array, (0.08, 1), (3 / 4, 4 / 3))


def whole(array: Any) -> Rect:
    return 0, 0, array.shape[0], array.shape[1]


def moving(arrays: Sequence[Any], region: Region, out_bytes: int = _RESULT_BYTES) -> Contender:
    """Reads the needed region of each [H, W, C] array once, and writes the output once."""
    move, out = _library().move_bytes, np.empty(out_bytes, np.uint8)
    calls = []
    for array in list(arrays) * (_DRAWS if region is random_crop else 1):
        top, left, height, width = region(array)
        part = array[top : top + height, left : left + width]
        rows = (part.ctypes.data, height, part[0].nbytes, part.strides[0])
        calls.append((*rows, out.ctypes.data, out_bytes))
    return Contender(FLOOR, lambda call, _held=(arrays, out): move(*call), calls)  # type: ignore[misc]


def moving_once(in_bytes: int, out_bytes: int) -> Contender:
    return moving([np.ones((1, in_bytes, 1), np.uint8)], whole, out_bytes)


def decoding(inputs: Inputs, region: Region) -> Contender:
    """libjpeg-turbo's cropped decode of the needed region, and nothing after it."""
    decode = _library().decode_crop
    pairs = list(zip(inputs.jpegs, inputs.arrays, strict=True))
    pairs *= _DRAWS if region is random_crop else 1
    calls = [(file, len(file), *region(array)) for file, array in pairs]
    return Contender(FLOOR, lambda call: decode(*call), calls)
