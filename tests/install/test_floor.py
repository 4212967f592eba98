"""The wheel beside the oldest libraries that it allows. `make wheel` comes first.

Each test makes an environment, and runs a file of floor/ in it.
"""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PYTHON = ROOT / "build/conda/envs/python3.11/bin/python"
UV = Path(sys.executable).with_name("uv")
# transformers 4.57.0 was withdrawn. torch 2.4 does not import without its CUDA libraries.
FRAMEWORKS = ["torch==2.4.0", "torchvision==0.19.0", "transformers==4.57.1"]


def floors(requirements):
    """Each requirement, pinned to its lower bound."""
    return [re.sub(r">=([\d.]+).*", r"==\1", requirement) for requirement in requirements]


def run_beside(requirements, checks, folder):
    (wheel,) = (ROOT / "dist").glob("*-cp311-*.whl")
    python = folder / "venv/bin/python"
    subprocess.run([UV, "venv", "--quiet", "--python", PYTHON, folder / "venv"], check=True)
    install = [UV, "pip", "install", "--quiet", "--only-binary=:all:", "--python", python]
    subprocess.run([*install, wheel, *requirements, "pytest", "pytest-timeout"], check=True)

    variables = {"PATH": f"{python.parent}:{os.defpath}", "HOME": str(folder)}
    variables |= {"HF_HUB_DISABLE_TELEMETRY": "1", "AWS_EC2_METADATA_DISABLED": "true"}
    command = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={folder}/tests"]
    checks = Path(__file__).with_name("floor") / checks
    subprocess.run([*command, checks], cwd=folder, env=variables, check=True)


def test_the_floors_of_the_package_and_of_its_extras(tmp_path):
    optional = [one for extra in PROJECT["optional-dependencies"].values() for one in extra]
    run_beside(floors(PROJECT["dependencies"] + optional), "without_torch.py", tmp_path)


def test_old_frameworks(tmp_path):
    """They ask for a newer hub client and tqdm than we do, so those two are left to them."""
    shared = [one for one in PROJECT["dependencies"] if one.startswith(("numpy", "pillow"))]
    run_beside([*floors(shared), *FRAMEWORKS, "scikit-image"], "beside_torch.py", tmp_path)
