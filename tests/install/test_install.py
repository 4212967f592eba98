"""Each way of installing, in a new environment outside the checkout. `make wheel` comes first."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
NATIVE = ("jpeg", "png", "webp", "tiff", "hwy", "deflate")


def only(pattern):
    (path,) = (ROOT / "dist").glob(pattern)
    return path


class Environment:
    """Its programs run with nothing else on PATH, and so with no compiler."""

    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "venv/bin"
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        self.variables = {"PATH": str(self.bin), "HOME": str(folder)}

    def install(self, *requirements, path=None):
        variables = os.environ | {"PATH": path or str(self.bin), "PYTHONPATH": ""}
        command = [self.bin / "pip", "install", "--quiet", *requirements]
        subprocess.run(command, cwd=self.folder, env=variables, check=True)

    def run(self, program, *arguments):
        command = [self.bin / program, *arguments]
        return subprocess.check_output(command, cwd=self.folder, env=self.variables, text=True)


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    root = tmp_path_factory.mktemp("photos")
    rng = np.random.default_rng(0)
    for label in ("cats", "dogs"):
        (root / label).mkdir()
        for ending in ("jpg", "png", "webp"):
            Image.fromarray(rng.integers(0, 256, (90, 120, 3), "u1")).save(
                root / label / f"a.{ending}"
            )
    return root


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("wheel"))
    environment.install("--only-binary=:all:", only("*.whl"))
    return environment


def assert_works(environment, photos):
    """Returns the shared libraries that the main job loaded."""
    report = json.loads(environment.run("python", Path(__file__).with_name("main_job.py"), photos))
    assert Path(report["package"]).is_relative_to(environment.folder)
    assert json.loads(environment.run("pyflame-vision", "info", "--json"))
    assert "dogs" in environment.run("pyflame-vision", "check", photos)
    return report["libraries"]


def test_the_wheel_needs_no_compiler_and_none_of_the_systems_libraries(wheel, photos):
    libraries = [Path(path) for path in assert_works(wheel, photos)]
    for name in NATIVE:
        loaded = [path for path in libraries if path.name.startswith(f"lib{name}")]
        assert "pyflame_vision.libs" in [path.parent.name for path in loaded]
        assert all(path.is_relative_to(wheel.folder) for path in loaded)


def test_the_wheel_holds_every_file_of_the_package_and_each_librarys_licence():
    archive = zipfile.ZipFile(only("*.whl"))
    names = archive.namelist()
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT / "python", text=True).split()
    wanted = {name for name in tracked if name.startswith("pyflame_vision/")}
    assert wanted | {"pyflame_vision/py.typed", "pyflame_vision/_core.pyi"} <= set(names)
    for library in (*NATIVE, "xxhash", "nlohmann", "nanobind", "robin"):
        (licence,) = (name for name in names if re.search(f"licenses/.*{library}", name))
        assert b"Copyright" in archive.read(licence)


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
def test_a_build_from_source(source, photos, tmp_path):
    environment = Environment(tmp_path)
    requirement = shutil.copy(only("*.tar.gz"), tmp_path) if source == "package" else None
    environment.install(requirement or f"git+file://{ROOT}", path=os.environ["PATH"])
    assert_works(environment, photos)
