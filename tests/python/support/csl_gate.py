"""The official CSL programs that the interpreter must run. They stay outside the repository."""

import functools
import os
from pathlib import Path

import pytest

from pyflame_vision import _csl

VARIABLE = "PYFLAME_VISION_SDK_EXAMPLES"
WSE3_ONLY = "tutorials/topic-15-wse3-microthreads"
PROGRAMS = [
    "tutorials/gemv-01-complete-program",
    "tutorials/gemv-02-memory-dsds",
    "tutorials/gemv-03-memcpy",
    "tutorials/gemv-04-params",
    "tutorials/gemv-05-multiple-pes",
    "tutorials/gemv-06-routes-1",
    "tutorials/gemv-07-routes-2",
    "tutorials/gemv-08-routes-3",
    "tutorials/topic-01-arrays-and-pointers",
    "tutorials/topic-10-map-builtin",
    WSE3_ONLY,
    "benchmarks/residual",
    "benchmarks/game-of-life",
]
RUNS = [
    (p, arch) for p in PROGRAMS for arch in ("wse2", "wse3") if (p, arch) != (WSE3_ONLY, "wse2")
]


def checkout():
    """The folder of the examples. Skips the test if there is none."""
    if not os.environ.get(VARIABLE):
        pytest.skip(f"{VARIABLE} does not name a checkout of Cerebras/sdk-examples v2.10.0")
    return Path(os.environ[VARIABLE])


@functools.cache
def gate_forms():
    """Every form that the programs use. Skips the test if there is no checkout."""
    return frozenset().union(*(_csl.forms(checkout() / program) for program in PROGRAMS))
