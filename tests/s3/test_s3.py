"""Shards and Parquet in a real S3 server, SeaweedFS, which `make test-s3` installs."""

import contextlib
import copy
import json
import os
import shutil
import socket
import subprocess
import time
import traceback

import psutil
import pytest
import s3fs
from loader_support import in_python, listed, training
from storage_support import COUNT, labels_of, write_parquet, write_shards

from pyflame_vision import ValidationError
from pyflame_vision.datasets import DataLoader, ParquetImages, ShardCache, ShardSampler, TarShards

KEY, SECRET = "made-up-key", "made-up-secret"
both = pytest.mark.parametrize(
    ("cls", "pattern"), [(TarShards, "s-{0..5}.tar"), (ParquetImages, "p-{0..5}.parquet")]
)


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def command_of(folder):
    """With the port of S3."""
    keys = [{"accessKey": KEY, "secretKey": SECRET}]
    user = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    flags = {
        **ports,
        **dict.fromkeys(("ip", "ip.bind", "s3.ip.bind"), "127.0.0.1"),
        "dir": folder,
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 16,
        "volume.max": 32,
        "volume.minFreeSpace": 0,
        "filer.localSocket": folder / "filer",
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.localSocket": folder / "s3",
        "s3.port.iceberg": 0,
    }
    weed = shutil.which(os.environ.get("WEED", "weed"))
    assert weed, "SeaweedFS is missing; run these tests with `make test-s3`"
    return [weed, "server", *(f"-{name}={value}" for name, value in flags.items())], ports[
        "s3.port"
    ]


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return write_parquet(write_shards(tmp_path_factory.mktemp("files")))


@pytest.fixture(scope="module")
def options(tmp_path_factory, local):
    """The storage options of a server whose bucket holds the local files under data/."""
    folder = tmp_path_factory.mktemp("weed")
    command, port = command_of(folder)
    options = {"key": KEY, "secret": SECRET, "endpoint_url": f"http://127.0.0.1:{port}"}
    with pytest.MonkeyPatch.context() as patch, open(folder / "log", "w") as log:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
            patch.setenv(name, os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "*")
        server = subprocess.Popen(command, cwd=folder, env={"HOME": str(folder)}, stderr=log)
        try:
            deadline = time.monotonic() + 120
            while port not in (address.port for address in listening(server)):
                assert server.poll() is None and time.monotonic() < deadline, folder / "log"
                time.sleep(0.1)
            assert {address.ip for address in listening(server)} == {"127.0.0.1"}
            system = s3fs.S3FileSystem(**options)
            system.mkdir("bucket")
            system.pipe({f"bucket/data/{path.name}": path.read_bytes() for path in local.iterdir()})
            yield options
        finally:
            server.kill()
            server.wait()


def listening(server):
    sockets = psutil.Process(server.pid).net_connections()
    return [each.laddr for each in sockets if each.status == psutil.CONN_LISTEN]


@both
def test_patterns_wildcards_and_folders_give_the_local_samples(options, local, cls, pattern):
    want = listed(DataLoader(TarShards(local, training(8)), 16, seed=1))
    for ending in (f"/{pattern}", "/" + pattern.replace("{0..5}", "*"), "/", ""):
        dataset = cls(f"s3://bucket/data{ending}", training(8), storage_options=options)
        assert listed(DataLoader(dataset, 16, seed=1, num_workers=2)) == want


@both
def test_ranks_processes_and_resuming(options, cls, pattern):
    def share(rank, transform, **more):
        dataset = cls(f"s3://bucket/data/{pattern}", transform, storage_options=options)
        sampler = ShardSampler(dataset, 2, rank, shards_at_once=2, pad=False)
        return DataLoader(dataset, 3, sampler=sampler, seed=0, **more)

    epochs = [listed(share(rank, training(8))) for rank in (0, 1)]
    assert sorted(labels_of(epochs[0] + epochs[1])) == list(range(COUNT))
    stopped, resumed = share(1, training(8)), share(1, in_python(training(8)), num_workers=2)
    list(zip(range(3), stopped, strict=False))
    resumed.load_state_dict(stopped.state_dict())
    assert listed(resumed) == epochs[1][3:]


def test_a_forked_worker_reads_for_itself(options):
    dataset = ParquetImages("s3://bucket/data", in_python(training(8)), storage_options=options)
    assert labels_of(DataLoader(dataset, 2, sampler=[39, 0, 20], num_workers=2)) == [39, 0, 20]


def test_the_cache_and_a_replaced_object(options, tmp_path):
    system, cache = s3fs.S3FileSystem(**options), ShardCache(tmp_path, 10**8)

    def dataset():
        return ParquetImages("s3://bucket/new/*.parquet", storage_options=options, disk_cache=cache)

    system.copy("bucket/data/p-0.parquet", "bucket/new/a.parquet")
    old = dataset()
    assert (old[0][1], cache.size() > 0) == (0, True)
    system.copy("bucket/data/p-1.parquet", "bucket/new/a.parquet")
    assert [label for _, label in dataset()] == [7, 8, 9]
    cache.clear()
    with pytest.raises(ValidationError, match="has changed"):
        copy.deepcopy(old)[5]


@both
def test_errors_name_the_object_and_no_key(options, cls, pattern):
    with pytest.raises(FileNotFoundError, match="s3://bucket/other/"):
        cls(f"s3://bucket/other/{pattern}", storage_options=options)
    for wrong in ({"key": "made-up-stranger"}, {"secret": "made-up-guess"}):
        for url in (f"s3://bucket/data/{pattern}", "s3://bucket/data/*"):
            with pytest.raises(OSError, match="s3://bucket/data/") as caught:
                cls(url, storage_options={**options, **wrong}, retries=1)
            assert "made-up" not in "".join(traceback.format_exception(caught.value)[-1:])
            assert caught.value.__context__ is None
