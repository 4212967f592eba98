"""torch.distributed, the frameworks and Ray, with real processes on the loopback interface."""

import json
import os
import subprocess
import sys

import pytest
from support import ROOT

PROGRAMS = ROOT / "tests" / "python" / "programs"


def start(program, *arguments, **variables):
    path = os.pathsep.join(
        [str(PROGRAMS.parent / "support"), *os.environ.get("PYTHONPATH", "").split()]
    )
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


@pytest.fixture(scope="module")
def under_frameworks(image_folder, tmp_path_factory):
    """The ranks meet through a file, so nothing listens on the address that is named here."""
    scratch = tmp_path_factory.mktemp("frameworks")
    group = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "1"}
    variables = {**group, "GLOO_SOCKET_IFNAME": "lo", "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    ranks = [
        start("framework_rank.py", image_folder, scratch, RANK=rank, LOCAL_RANK=rank, **variables)
        for rank in "01"
    ]
    try:
        return [result_of(rank) for rank in ranks]
    finally:
        ranks[1].kill()


@pytest.mark.parametrize(
    "framework", ["lightning", "lightning, our sampler", "accelerate", "transformers"]
)
def test_a_framework_gives_each_sample_to_one_rank(under_frameworks, framework):
    first, second = (rank["epochs"][framework] for rank in under_frameworks)
    assert [sorted(a + b) for a, b in zip(first, second, strict=True)] == [list(range(24))] * 2
    assert first[0] != first[1]


@pytest.mark.parametrize("step", [1, 4, 6])
def test_lightning_resumes_from_any_step(under_frameworks, step):
    for rank in under_frameworks:
        first, second = rank["epochs"]["lightning"]
        assert rank["orders"][str(step)] == (first + second)[3 * step :]
        got, want = rank["pixels"][str(step)]
        assert got == want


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
