"""torch.distributed and Ray, with real processes on the loopback interface."""

import json
import os
import subprocess
import sys

import pytest
from support import ROOT

PROGRAMS = ROOT / "tests" / "python" / "programs"


def start(program, *arguments, **variables):
    path = os.pathsep.join([str(PROGRAMS.parent), *os.environ.get("PYTHONPATH", "").split()])
    environment = {**os.environ, "PYTHONPATH": path, **variables}
    command = [sys.executable, PROGRAMS / program, *map(str, arguments)]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def result_of(process):
    try:
        output = process.communicate(timeout=240)[0]
    finally:
        process.kill()
    assert process.returncode == 0
    return json.loads(output.splitlines()[-1])


def test_two_ranks_see_each_sample_once(image_folder, tmp_path):
    ranks = [
        start("rank.py", image_folder, tmp_path / "store", rank, GLOO_SOCKET_IFNAME="lo")
        for rank in (0, 1)
    ]
    epochs, _ = map(result_of, ranks)
    for first, second in epochs:
        assert len(first) == len(second)
        assert sorted(first + second) == list(range(24))
    assert epochs[0] != epochs[1]


def test_ray_gives_the_loaders_pixels_though_a_worker_dies(image_folder, tmp_path):
    pytest.importorskip("ray", reason="the ray extra is not installed")
    # Without this file, Ray asks the clouds' metadata addresses where it is, statistics or not.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    quiet = {
        "HOME": str(tmp_path),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On Linux too, this keeps it on loopback.
    }
    outcome = result_of(start("ray_cluster.py", image_folder, tmp_path, **quiet))
    assert outcome == {"equal": True, "nodes": 2, "killed": True, "same_shards": True}
