"""Each way of installing, in a new environment outside the checkout. `make wheel` comes first."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ENVS = ROOT / "build/conda/envs"
MAIN_JOB = Path(__file__).with_name("main_job.py")
NATIVE = ("jpeg", "png", "webp", "tiff", "hwy", "deflate")
WHEELS = ("*-cp311-cp311-manylinux_2_28_*.whl", "*-cp312-abi3-manylinux_2_28_*.whl")
# What every system of the tag has.
NEWEST = {"GLIBC": "2.28", "GLIBCXX": "3.4.24", "CXXABI": "1.3.11", "GCC": "7.0.0", "ZLIB": "1.2.9"}
SYSTEM_LIBRARY = re.compile(r"(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z)|ld-linux.*)\.so\.\d")


def only(pattern):
    (path,) = (ROOT / "dist").glob(pattern)
    return path


def numbers(version):
    return tuple(map(int, version.split(".")))


class Environment:
    """Its programs run with nothing else on PATH, and so with no compiler."""

    def __init__(self, folder, python=sys.executable):
        self.folder, self.bin = folder, folder / "venv/bin"
        subprocess.run([python, "-m", "venv", folder / "venv"], check=True)
        self.variables = {"PATH": str(self.bin), "HOME": str(folder)}

    def install(self, *requirements, path=None):
        variables = os.environ | {"PATH": path or str(self.bin), "PYTHONPATH": ""}
        command = [self.bin / "pip", "install", "--quiet", *requirements]
        subprocess.run(command, cwd=self.folder, env=variables, check=True)

    def run(self, program, *arguments):
        command = [self.bin / program, *arguments]
        return subprocess.check_output(command, cwd=self.folder, env=self.variables, text=True)


@pytest.fixture(scope="session", params=["3.11", "3.12", "3.13"])
def wheel(request, tmp_path_factory):
    python = ENVS / f"python{request.param}/bin/python"
    environment = Environment(tmp_path_factory.mktemp("wheel"), python)
    environment.install("--only-binary=:all:", only(WHEELS[request.param != "3.11"]))
    return environment


@pytest.fixture(scope="session", params=WHEELS)
def unpacked(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    zipfile.ZipFile(only(request.param)).extractall(folder)
    return folder


def assert_works(environment):
    """Returns the shared libraries that the main job loaded."""
    report = json.loads(environment.run("python", MAIN_JOB, "photos"))
    assert Path(report["package"]).is_relative_to(environment.folder)
    assert json.loads(environment.run("pyflame-vision", "info", "--json"))
    assert "dogs" in environment.run("pyflame-vision", "check", "photos")
    return report["libraries"]


def test_the_wheel_needs_no_compiler_and_none_of_the_systems_codecs(wheel):
    libraries = [Path(path) for path in assert_works(wheel)]
    for name in NATIVE:
        loaded = [path for path in libraries if path.name.startswith(f"lib{name}")]
        assert "pyflame_vision.libs" in [path.parent.name for path in loaded]
        assert all(path.is_relative_to(wheel.folder) for path in loaded)


def test_the_wheel_has_current_codecs_and_its_fast_paths(wheel):
    facts = json.loads(wheel.run("pyflame-vision", "info", "--json"))
    assert numbers(facts["libraries"]["libjpeg-turbo"]) >= (3,)
    assert numbers(facts["libraries"]["libwebp"]) >= (1, 6)
    of_the_wheel = {"optimisation", "vectors", "libjpeg's vectors", "kept steps"}
    assert not of_the_wheel & facts["absent_fast_paths"].keys()


def test_edits_of_a_used_transform_take_effect(wheel):
    """The stable ABI hides the tag by which we see that a class has changed."""
    program = """
import PIL.Image, pyflame_vision.transforms as T
from pyflame_vision import _core

def width():
    return [chain(PIL.Image.new("L", (20, 20))).width for _ in range(3)][0]

chain = T.Compose([T.CenterCrop(10)])
print(width())
chain.transforms[0].size = (8, 8)
print(width())
chain.transforms[0] = T.Pad(1)
print(width())
snapshots = [_core.snapshot(chain)]
print(_core.snapshots_hold(snapshots))
T.Compose.member = 1
print(chain.member, _core.snapshots_hold(snapshots))
"""
    assert wheel.run("python", "-c", program).split() == ["10", "8", "22", "True", "1", "False"]


def test_the_wheel_runs_on_glibc_2_28(wheel):
    (libraries,) = ENVS.glob("toolchain/*/sysroot/lib64")
    (loader,) = libraries.glob("ld-linux*")
    # Debian's C++ runtime needs a later glibc.
    path = f"{libraries}:{ENVS}/toolchain/lib"
    report = wheel.run(loader, "--library-path", path, wheel.bin / "python", MAIN_JOB, "photos")
    assert str(libraries.resolve() / "libc-2.28.so") in json.loads(report)["libraries"]


def test_no_symbol_is_newer_than_the_tag(unpacked):
    binaries = list(unpacked.rglob("*.so*"))
    bundled = {path.name for path in binaries}
    for path in binaries:
        text = subprocess.check_output(["objdump", "--private-headers", path], text=True)
        for needed in re.findall(r"NEEDED +(\S+)", text):
            assert needed in bundled or SYSTEM_LIBRARY.fullmatch(needed), path.name
        versions = re.findall(rf" ({'|'.join(NEWEST)})_(\S+)", text)
        assert "GLIBC" in dict(versions)
        for library, version in versions:
            assert numbers(version) <= numbers(NEWEST[library]), (path.name, library, version)


def test_the_extension_exports_only_its_entry(unpacked):
    command = ["nm", "--dynamic", "--defined-only", "-j", *unpacked.glob("*/_core.*.so")]
    assert subprocess.check_output(command, text=True).split() == ["PyInit__core"]


def test_the_wheel_for_later_pythons_calls_only_the_stable_abi():
    subprocess.run([sys.executable, "-m", "abi3audit", "--strict", only(WHEELS[1])], check=True)


def test_the_wheel_holds_every_file_of_the_package(unpacked):
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT / "python", text=True).split()
    wanted = [name for name in tracked if name.startswith("pyflame_vision/")]
    for name in (*wanted, "pyflame_vision/py.typed", "pyflame_vision/_core.pyi"):
        assert (unpacked / name).is_file()


def test_each_bundled_library_has_its_licence_and_none_is_the_gpl(unpacked):
    bundled = [re.match("lib([A-Za-z]+)", path.name)[1] for path in unpacked.glob("*.libs/*")]
    assert set(NATIVE) <= set(bundled)
    for library in (*bundled, "xxhash", "nlohmann", "nanobind", "robin"):
        name = "webp" if library == "sharpyuv" else library.lower()
        (licence,) = unpacked.glob(f"*.dist-info/licenses/*{name}*")
        assert re.search("copyright", licence.read_text(), re.I)
        assert "GPL" not in licence.read_text().partition("\n")[0]


def test_a_users_program_is_checked_against_the_wheels_types(wheel):
    program = wheel.folder / "program.py"
    program.write_text("import pyflame_vision as pv\npv.set_num_threads(2)\npv.set_num_threads('')")
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--python-executable",
        wheel.bin / "python",
    ]
    result = subprocess.run([*command, program], cwd=wheel.folder, capture_output=True, text=True)
    assert re.findall(r"program.py:(\d): error: .*\[(.*)\]", result.stdout) == [("3", "arg-type")]


@pytest.mark.parametrize("source", ["package", "git"])
def test_a_build_from_source(source, tmp_path):
    environment = Environment(tmp_path)
    requirement = shutil.copy(only("*.tar.gz"), tmp_path) if source == "package" else None
    environment.install(requirement or f"git+file://{ROOT}", path=os.environ["PATH"])
    assert_works(environment)
