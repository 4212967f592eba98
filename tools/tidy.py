"""Runs clang-tidy on all C++ code.

Most of clang-tidy's time goes to the headers, so the files of each folder are checked as one unit.
"""

import os
import subprocess
import sys
import sysconfig
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nanobind

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("tests", "python/bindings", "src", "examples")
FLAGS = [
    "-std=c++20",
    "-DHWY_COMPILE_ONLY_STATIC",
    "-march=haswell",  # So that the one target checked is a vector target. Nothing is built.
    "-maes",
    f"-I{ROOT}/include",
    f"-I{ROOT}/src",
    f"-I{ROOT}/tests/cpp",
    *(f'-DSTAND_IN_{name}=""' for name in ("COMPILER", "FLAGS", "FOLDER")),
    f"-isystem{nanobind.include_dir()}",
    f"-isystem{sysconfig.get_path('include')}",
]


def write_units(out: Path) -> list[Path]:
    groups = defaultdict(list)
    for folder in FOLDERS:
        for source in sorted((ROOT / folder).rglob("*.cpp")):
            alone = folder == "examples" or "foreach_target.h" in source.read_text()
            groups[source.with_suffix("") if alone else source.parent].append(source)
    out.mkdir(parents=True, exist_ok=True)
    units = []
    for name, sources in groups.items():
        unit = out / f"{'_'.join(name.relative_to(ROOT).parts)}.cpp"
        unit.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in sources))
        units.append(unit)
    return units


def check(unit: Path) -> bool:
    options = [f"--config-file={ROOT}/.clang-tidy", f"--header-filter=^{ROOT}/[^.]", "--quiet"]
    command = ["clang-tidy", *options, str(unit), "--", *FLAGS]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    units = write_units(Path(sys.argv[1]) / "tidy")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(check, units))
    print(f"clang-tidy: {clean} of {len(units)} units clean")
    return 0 if clean == len(units) else 1


if __name__ == "__main__":
    sys.exit(main())
