"""make_wheel.py OUT TOOLCHAIN PYTHON...: builds the source package, and a wheel for each Python.

TOOLCHAIN is a conda environment with a compiler and the packages of wheel-libraries.txt. The
library is compiled once, and only the extension for each Python.
"""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from repair_wheel import repair

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build/wheel"


def run(*command: str | Path) -> None:
    subprocess.run(command, cwd=ROOT, check=True)


def build_library(definitions: dict[str, str | Path]) -> Path:
    folder = WORK / "library"
    options = [f"-D{name}={value}" for name, value in definitions.items()]
    run("cmake", "-B", folder, "-GNinja", "-DSKBUILD=ON", "-DCMAKE_UNITY_BUILD=ON", *options)
    run("cmake", "--build", folder)
    return folder / "libpyflame_vision.a"


def build_wheel(python: Path, definitions: dict[str, str | Path], out: Path) -> None:
    # An isolated build would have new paths each time, and so compile everything again.
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    run("uv", "pip", "install", "--quiet", "--python", python, *project["build-system"]["requires"])
    settings = [f"-Ccmake.define.{name}={value}" for name, value in definitions.items()]
    settings.append(f"-Cbuild-dir={WORK}/{{wheel_tag}}")
    run("uv", "build", "--wheel", "--no-build-isolation", "--python", python, "-o", out, *settings)


def main(out: Path, toolchain: Path, *pythons: Path) -> None:
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0))))
    definitions: dict[str, str | Path] = {
        "CMAKE_CXX_COMPILER": toolchain / "bin/g++",
        "CMAKE_PREFIX_PATH": toolchain,
        # The systems of the tag have GCC 8's libstdc++, which has no C++20.
        "CMAKE_MODULE_LINKER_FLAGS": "-static-libstdc++",
    }
    definitions |= {"PYFLAME_VISION_ARCHIVE": build_library(definitions)}
    with tempfile.TemporaryDirectory() as scratch:
        for python in pythons:
            build_wheel(python, definitions, Path(scratch))
        for earlier in out.glob("pyflame_vision-*"):
            earlier.unlink()
        for wheel in Path(scratch).glob("*.whl"):
            repair(wheel, toolchain, out)
    run("uv", "build", "--quiet", "--sdist", "--no-create-gitignore", "-o", out)


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
