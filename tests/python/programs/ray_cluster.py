"""Runs an epoch on a Ray cluster of two nodes, kills a worker on the way, and compares the rows.

The same cluster then serves `preprocess --ray` and `embed --ray`.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
import ray
from embed_support import write_model
from loader_support import training
from ray.cluster_utils import Cluster
from storage_support import FaultyServer, labels_of, write_parquet, write_shards

from pyflame_vision._cli import main
from pyflame_vision.datasets import (
    DataLoader,
    ImageFolder,
    ParquetImages,
    Subset,
    TarShards,
    to_ray,
)

root, notes = sys.argv[1], Path(sys.argv[2])


def note_the_node_and_die_once(label):
    (notes / f"node-{ray.get_runtime_context().get_node_id()}").touch()
    deadline = time.monotonic() + 60
    while len(list(notes.glob("node-*"))) < 2 and time.monotonic() < deadline:
        time.sleep(0.05)  # Or one node might do it all.
    try:
        (notes / "killed").mkdir()
    except FileExistsError:
        return label
    os.kill(os.getpid(), signal.SIGKILL)


def embeds_alike(source, name):
    """Also when it resumes. Under --ray, this process may write no part."""

    def embedded(output, *options):
        arguments = source, str(output), "--model", str(notes / "model"), "--shard-size", "5"
        assert main(["embed", *arguments, *options]) == 0
        return {path.name: path.read_bytes() for path in output.iterdir()}

    want, output = embedded(notes / f"{name}-here"), notes / f"{name}-on-ray"
    with mock.patch("pyflame_vision._cli.resumable.job.PartJob.write", None):
        first = embedded(output, "--ray")
        (output / "vectors-000001.parquet").unlink()
        return len(want) > 2 and first == want == embedded(output, "--ray")


def same_vectors():
    write_model(notes / "model")
    (folder := notes / "to-embed").mkdir()
    url = FaultyServer(write_parquet(write_shards(folder, [3, 2]), [11])).url
    sources = {"folder": root, "tar": f"{url}/s-{{0..1}}.tar", "parquet": f"{folder}/p-0.parquet"}
    return [name for name, source in sources.items() if embeds_alike(source, name)]


def dataset(target_transform=None):
    return Subset(ImageFolder(root, training(16), target_transform), [*range(24)] * 4)


def preprocessed(name, *options):
    steps = ("--pipeline", "RandomResizedCrop(16), PILToTensor()", "--shard-size", "5")
    assert main(["preprocess", root, str(notes / name), *steps, *options]) == 0
    return {path.name: path.read_bytes() for path in (notes / name).iterdir()}


def same_from_a_server(options):
    (folder := notes / "served").mkdir()
    server = FaultyServer(write_parquet(write_shards(folder, [2] * 10), [9] * 5))
    shards = TarShards(f"{server.url}/s-{{0..9}}.tar", training(16))
    for each in (shards, ParquetImages(f"{server.url}/p-{{0..4}}.parquet", training(16))):
        server.requests.clear()
        rows = sorted(to_ray(each, **options).take_all(), key=lambda row: row["position"])
        assert len(server.downloads()) == (10 if each is shards else 15)
        loader = DataLoader(each, 99, shuffle=True, seed=7)
        _, (batch,) = list(loader), loader
        assert [row["label"] for row in rows] == labels_of([batch])
    return np.array_equal([row["image"] for row in rows], batch[0])


node = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
try:
    cluster.add_node(**node)
    ray.init(cluster.address, _node_ip_address="127.0.0.1", log_to_driver=False)
    options = {"seed": 7, "epoch": 1, "shuffle": True, "batch_size": 3}
    rows = to_ray(dataset(note_the_node_and_die_once), **options).take_all()
    assert same_from_a_server(options)
    same_shards = preprocessed("on-ray", "--ray") == preprocessed("here")
    assert same_vectors() == ["folder", "tar", "parquet"]
finally:
    ray.shutdown()
    cluster.shutdown()

rows.sort(key=lambda row: row["position"])
loader = DataLoader(dataset(), 96, shuffle=True, seed=7)
_, ((images, labels),) = list(loader), loader
equal = np.array_equal([row["image"] for row in rows], images)
equal &= [row["label"] for row in rows] == labels.tolist() == [r["index"] % 24 // 8 for r in rows]
nodes = len(list(notes.glob("node-*")))
killed = (notes / "killed").exists()
print(json.dumps({"equal": equal, "nodes": nodes, "killed": killed, "same_shards": same_shards}))
