"""Runs clang-tidy on all C++ code, or on the folders that are named.

    tidy.py BUILD [src_io python_bindings ...]

Most of clang-tidy's time goes to the headers, so files are joined and checked as a few units.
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
WITH_SUBFOLDERS = [
    ROOT / "python/bindings",
    *(ROOT / "src" / name for name in ("backends/cpu", "cerebras", "csl", "io", "transforms")),
]
FLAGS = [
    "-std=c++20",
    "-DHWY_COMPILE_ONLY_STATIC",
    "-march=haswell",  # So that the one target checked is a vector target. Nothing is built.
    "-maes",
    f"-I{ROOT}/include",
    f"-I{ROOT}/src",
    f"-I{ROOT}/python/bindings",
    f"-I{ROOT}/tests/cpp",
    f"-I{ROOT}/tests/fuzz",
    '-DFOUND_INPUTS=""',
    *(f'-DSTAND_IN_{name}=""' for name in ("COMPILER", "FLAGS", "FOLDER", "SOURCES")),
    f"-isystem{nanobind.include_dir()}",
    f"-isystem{sysconfig.get_path('include')}",
]


def join(sources: list[Path], unit: Path) -> Path:
    unit.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in sources))
    return unit


def group_of(source: Path) -> Path:
    return next((folder for folder in WITH_SUBFOLDERS if folder in source.parents), source.parent)


def write_units(out: Path) -> list[Path]:
    """One for each folder, kernel file and program."""
    groups = defaultdict(list)
    for folder in FOLDERS:
        for source in sorted((ROOT / folder).rglob("*.cpp")):
            alone = folder == "examples" or "foreach_target.h" in source.read_text()
            groups[source.with_suffix("") if alone else group_of(source)].append(source)
    out.mkdir(parents=True, exist_ok=True)
    return [
        join(sources, out / f"{'_'.join(name.relative_to(ROOT).parts)}.cpp")
        for name, sources in groups.items()
    ]


def bundled(units: list[Path]) -> list[Path]:
    """Each top folder's units as one, the largest first. Programs stay apart."""
    bundles = defaultdict(list)
    for unit in units:
        top = unit.stem if unit.stem.startswith("examples") else unit.stem.partition("_")[0]
        bundles["kernels" if unit.stem.endswith("_kernels") else top].append(unit)
    by_size = sorted(bundles.items(), key=lambda item: -len(item[1]))
    return [join(parts, parts[0].with_name(f"all_{name}.cpp")) for name, parts in by_size]


def check(unit: Path) -> bool:
    options = [f"--config-file={ROOT}/.clang-tidy", f"--header-filter=^{ROOT}/[^.]", "--quiet"]
    command = ["clang-tidy", *options, str(unit), "--", *FLAGS]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    units = write_units(Path(sys.argv[1]).resolve() / "tidy")
    names = tuple(sys.argv[2:])
    units = [unit for unit in units if unit.stem.startswith(names)] if names else bundled(units)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(check, units))
    print(f"clang-tidy: {clean} of {len(units)} units clean")
    return 0 if clean == len(units) else 1


if __name__ == "__main__":
    sys.exit(main())
