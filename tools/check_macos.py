"""check_macos.py LIBRARIES PYTHON: compiles the library and the bindings for macOS on arm64.

Zig's Clang brings macOS's C and C++ headers. The others are taken from LIBRARIES, a conda
environment, and from PYTHON. Nothing is linked or run.
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nanobind

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build/macos"
CLANG = [sys.executable, "-m", "ziglang", "c++", "-target", "aarch64-macos.14.0", "-std=c++20"]
# Without optimisation it is quick, and still reports a kernel that lacks its target's attribute.
OPTIONS = ["-O0", "-g0", "-fno-sanitize=all", "-Wall", "-Wextra", "-Werror"]


def compile_commands(libraries: Path, python: Path) -> list[dict[str, str]]:
    definitions = {
        "CMAKE_CXX_COMPILER": libraries / "bin/g++",
        "CMAKE_PREFIX_PATH": libraries,
        "Python_EXECUTABLE": python,
        "nanobind_DIR": nanobind.cmake_dir(),
        "PYFLAME_VISION_PYTHON": "ON",
        "SKBUILD_SABI_COMPONENT": "Development.SABIModule",
        "CMAKE_UNITY_BUILD": "ON",
        "CMAKE_DISABLE_PRECOMPILE_HEADERS": "ON",
    }
    options = [f"-D{name}={value}" for name, value in definitions.items()]
    subprocess.run(["cmake", "-S", ROOT, "-B", BUILD, "--log-level=WARNING", *options], check=True)
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    return [entry for entry in commands if "nanobind-static" not in entry["command"]]


def compiles(entry: dict[str, str], libraries: Path) -> bool:
    words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
    kept = [word for word in words if word.startswith(("-D", "-I", "-isystem"))]
    output = BUILD / Path(entry["file"]).relative_to(ROOT).with_suffix(".o")
    output.parent.mkdir(parents=True, exist_ok=True)
    kept.append(f"-isystem{libraries}/include")
    command = [*CLANG, *OPTIONS, *kept, "-c", entry["file"], "-o", output]
    result = subprocess.run(command, capture_output=True, text=True)
    print(result.stderr, end="", file=sys.stderr, flush=True)
    return result.returncode == 0


if __name__ == "__main__":
    os.environ["ZIG_GLOBAL_CACHE_DIR"] = os.environ["ZIG_LOCAL_CACHE_DIR"] = str(BUILD / "zig")
    libraries, python = (Path(argument).absolute() for argument in sys.argv[1:])
    entries = compile_commands(libraries, python)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda entry: compiles(entry, libraries), entries))
    print(f"{sum(results)} of {len(results)} files compile for macOS on arm64")
    sys.exit(not all(results))
