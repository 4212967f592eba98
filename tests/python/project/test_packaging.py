"""The build's switches and the installed C++ package. tests/install has the slow installs."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import torch
import torchvision
from support import MEAN, ROOT, STD, photo

import pyflame_vision
import pyflame_vision.transforms as T

BUILD = ROOT / "build/dev"


def configure_wheel(folder, **variables):
    """Runs the build back end as pip does, but compiles and installs nothing."""
    settings = {"build-dir": str(folder), "build.targets": "help", "install.components": "none"}
    code = f"from scikit_build_core.build import *; build_wheel({str(folder)!r}, {settings!r})"
    return subprocess.run(
        [sys.executable, "-c", code],
        cwd=ROOT,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )


def test_pure_python_stops_the_build_and_points_at_the_wheel(tmp_path):
    result = configure_wheel(tmp_path, PYFLAME_VISION_PURE_PYTHON="1")
    assert result.returncode != 0
    assert "Install the wheel" in result.stdout + result.stderr


@pytest.mark.parametrize("debug", [True, False])
def test_debug_gives_a_debug_build(debug, tmp_path):
    result = configure_wheel(tmp_path, DEBUG=str(int(debug)))
    assert result.returncode == 0, result.stderr
    for entry in json.loads((tmp_path / "compile_commands.json").read_text()):
        flags = entry["command"].split()
        assert ("-g" in flags) == debug
        assert any(flag.startswith("-O") for flag in flags) != debug


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True)
    return (folder / "first").rename(folder / "moved")


def configure_examples(folder, prefix, *options, version="0.2", env=None):
    source = shutil.copytree(ROOT / "examples", folder / "examples")
    project = source / "CMakeLists.txt"
    project.write_text(project.read_text().replace("Vision 0.2", f"Vision {version}"))
    command = ["cmake", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}", *options]
    return subprocess.run(command, capture_output=True, text=True, env=env)


def test_a_project_outside_the_tree_classifies_with_a_saved_pipeline(prefix, tmp_path):
    assert configure_examples(tmp_path, prefix).returncode == 0
    subprocess.run(["cmake", "--build", tmp_path, "--target", "classify"], check=True)

    def pipeline(module):
        steps = [module.Resize(50), module.CenterCrop(40), module.ToTensor()]
        return module.Compose([*steps, module.Normalize(MEAN, STD)])

    names = ["astronaut", "chelsea", "coffee"]
    for name in names:
        photo(name).save(tmp_path / f"{name}.bmp")
    inputs = torch.stack([pipeline(torchvision.transforms)(photo(name)) for name in names])
    torch.manual_seed(0)
    model = torchvision.models.resnet18().eval().requires_grad_(False)
    head, model.fc = model.fc, torch.nn.Identity()
    # Under this pipeline, the three photographs are the classes 7, 8 and 9.
    head.weight[:], head.bias[:] = 0, 0
    head.weight[7:10] = torch.linalg.pinv(model(inputs)).T
    model.fc = head
    torch.save(model.state_dict(), tmp_path / "model.pth")
    (tmp_path / "pipeline.json").write_text(pipeline(T).to_json())
    want = ["cock", "hen", "ostrich"]

    command = ["./classify", "--pipeline", "pipeline.json", "resnet18", "model.pth"]
    command += [f"{name}.bmp" for name in names]
    assert subprocess.check_output(command, cwd=tmp_path, env={}, text=True).splitlines() == want


def test_another_version_is_refused(prefix, tmp_path):
    refusal = configure_examples(tmp_path, prefix, version="0.1").stderr
    assert f"version: {pyflame_vision.__version__}" in refusal


@pytest.mark.parametrize("manager", ["apt-get", "dnf", "brew", "conda"])
def test_a_missing_library_is_named_with_this_systems_command(manager, prefix, tmp_path):
    (tmp_path / manager).touch(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CONDA_PREFIX": ""}
    if manager == "conda":
        env["CONDA_PREFIX"] = str(tmp_path)
    result = configure_examples(tmp_path, prefix, "-DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON", env=env)
    assert result.returncode != 0
    assert "Highway 1.0.3" in result.stderr
    assert "libtiff 4.5" not in result.stderr
    assert re.search(r"(\S+) install ", result.stderr)[1] == manager


def test_a_libjpeg_that_is_not_turbo_is_refused(prefix, tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old/jpeglib.h").write_text("#define JPEG_LIB_VERSION 90\n")
    result = configure_examples(tmp_path, prefix, f"-DJPEG_INCLUDE_DIR={tmp_path}/old")
    assert result.returncode != 0
    assert "libjpeg-turbo 2.1" in result.stderr


def test_the_manuals_examples_compile_against_the_installed_headers(prefix):
    code = "".join(re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/cpp.md").read_text(), re.S))
    assert "evaluate(" in code
    command = ["c++", "-std=c++20", "-fsyntax-only", f"-I{prefix}/include", "-xc++", "-"]
    subprocess.run(command, input=code, text=True, check=True)
