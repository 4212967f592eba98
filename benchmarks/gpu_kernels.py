"""Each kernel's compile time and resources, which need NVRTC but no GPU."""

import os
import re
import tempfile
import time

from harness import print_cells

import pyflame_vision as pv

_REGISTERS, _STACK = rb"\x2f", rb"\x12"


def _attribute(cubin: bytes, code: bytes) -> str:
    """A cubin notes these as: 4, the code, the length 8, a symbol and the value."""
    values = re.findall(rb"(?s)\x04" + code + rb"\x08\x00..\0\0(.{4})", cubin)
    return str(max(int.from_bytes(value, "little") for value in values))


def print_table() -> None:
    table = [["kernel", "cold compile (s)", "registers", "stack, with spills (bytes)"]]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PYFLAME_VISION_CACHE"] = folder
        for name, source in pv.cuda.kernel_sources().items():
            start = time.perf_counter()
            cubin = pv.cuda.compile(source, "sm_90")
            seconds = f"{time.perf_counter() - start:.2f}"
            table.append([name, seconds, _attribute(cubin, _REGISTERS), _attribute(cubin, _STACK)])
    print_cells("Kernels for sm_90", table)


if __name__ == "__main__":
    print_table()
