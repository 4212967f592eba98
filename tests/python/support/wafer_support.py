"""Running saved wafer programs through the stand-in SDK."""

import subprocess

import numpy as np

from pyflame_vision import _csl


def pixels(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def run_folder(folder, *arguments, compiles=True, **variables):
    """Runs compile.sh and run.py as a user of the SDK would, and returns the finished process."""
    environment = {**_csl.environment(folder.parent / "bin"), **variables}
    script = "sh compile.sh && " * compiles + 'cs_python run.py "$@"'
    command = ["sh", "-c", script, "sh", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def result_of_folder(folder, given=None, **variables):
    arguments = []
    if given is not None:
        np.save(folder / "input.npy", given)
        arguments = ["--input", "input.npy"]
    process = run_folder(folder, *arguments, **variables)
    assert process.returncode == 0, process.stderr
    return np.load(folder / "result.npy")
