"""Builds a source package and, from it, a wheel that holds its native libraries and their licences.

The licences are those that Debian ships, so it needs Debian or a relative.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Compiled in from their headers.
HEADER_PACKAGES = ("libxxhash-dev", "nlohmann-json3-dev")


def run_module(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *arguments], check=True)


def package_of(bundled: Path) -> str:
    name = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", bundled.name)
    return subprocess.check_output(["dpkg-query", "-S", f"*/{name}"], text=True).split(":")[0]


def debian_licence(package: str) -> str:
    text = Path("/usr/share/doc", package, "copyright").read_text()
    # Debian refers to the well-known texts, where a wheel has to carry them.
    cited = sorted(set(re.findall(r"/usr/share/common-licenses/[\w.-]*\w", text)))
    return "\n".join([text, *(Path(path).read_text() for path in cited)])


def licences(unpacked: Path) -> dict[str, str]:
    packages = [*map(package_of, unpacked.glob("*.libs/*")), *HEADER_PACKAGES]
    nanobind = distribution("nanobind")
    table = nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h").read_text()
    return {package: debian_licence(package) for package in packages} | {
        "nanobind": nanobind.read_text("licenses/LICENSE"),
        "robin-map": table.partition("#ifndef")[0],
    }


def build(work: Path, out: Path) -> None:
    run_module("build", "--outdir", work, ROOT)
    run_module("auditwheel", "repair", "--wheel-dir", work / "repaired", *work.glob("*.whl"))
    run_module("wheel", "unpack", "--dest", work / "unpacked", *work.glob("repaired/*.whl"))
    (unpacked,) = (work / "unpacked").iterdir()
    (folder,) = unpacked.glob("*.dist-info/licenses")
    for name, text in licences(unpacked).items():
        (folder / f"{name}.txt").write_text(text)

    out.mkdir(exist_ok=True)
    for earlier in out.glob("pyflame_vision-*"):
        earlier.unlink()
    run_module("wheel", "pack", "--dest-dir", out, unpacked)
    shutil.copy(*work.glob("*.tar.gz"), out)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        build(Path(scratch), Path(sys.argv[1]))
