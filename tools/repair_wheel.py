"""repair_wheel.py WHEEL LIBRARIES OUT: puts a wheel's native libraries and their licences into it.

LIBRARIES is the conda environment that the wheel was built against.
"""

import json
import platform
import re
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import older_runtime

# Compiled in from their headers.
HEADER_PACKAGES = ("xxhash", "nlohmann_json")


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def bundle(wheel: Path, libraries: Path, out: Path) -> None:
    if sys.platform == "darwin":
        run("delocate-wheel", "--wheel-dir", out, wheel)
    else:
        older_runtime.adapt(libraries / "lib")
        tag = f"manylinux_2_28_{platform.machine()}"
        run("auditwheel", "repair", "--plat", tag, "--only-plat", "--wheel-dir", out, wheel)


def package_of(bundled: Path, packages: dict[str, Any]) -> str:
    name = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", bundled.name)
    for package, record in packages.items():
        if f"lib/{name}" in record["files"]:
            return package
    sys.exit(f"{name} would be bundled, but is from none of the environment's packages")


def licence_of(record: dict[str, Any]) -> str:
    title = f"{record['name']} {record['version']}, under {record['license']}"
    if "GPL" in record["license"]:
        sys.exit(f"{title}, may not be bundled")
    folder = Path(record["extracted_package_dir"], "info/licenses")
    texts = [path.read_text() for path in sorted(folder.rglob("*")) if path.is_file()]
    if not texts:
        sys.exit(f"{title}, has no licence text in {folder}")
    files = {Path(name).name for name in record["files"]}
    notices = [older_runtime.NOTICE] if files & older_runtime.REPLACEMENTS.keys() else []
    return "\n\n".join([title, *notices, *texts])


def licences(unpacked: Path, libraries: Path) -> dict[str, str]:
    records = (json.loads(path.read_text()) for path in libraries.glob("conda-meta/*.json"))
    packages = {record["name"]: record for record in records}
    bundled = [*unpacked.glob("*.libs/*"), *unpacked.glob("*/.dylibs/*")]
    names = {*(package_of(path, packages) for path in bundled), *HEADER_PACKAGES}
    nanobind = distribution("nanobind")
    table = nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h").read_text()
    return {name: licence_of(packages[name]) for name in names} | {
        "nanobind": nanobind.read_text("licenses/LICENSE"),
        "robin-map": table.partition("#ifndef")[0],
    }


def repair(wheel: Path, libraries: Path, out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        bundle(wheel, libraries, work)
        run(sys.executable, "-m", "wheel", "unpack", "--dest", work / "open", *work.glob("*.whl"))
        (unpacked,) = (work / "open").iterdir()
        (folder,) = unpacked.glob("*.dist-info/licenses")
        for name, text in licences(unpacked, libraries).items():
            (folder / f"{name}.txt").write_text(text)
        out.mkdir(exist_ok=True)
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", out, unpacked)


if __name__ == "__main__":
    repair(*map(Path, sys.argv[1:]))
