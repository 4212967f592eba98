"""Shards and Parquet behind URLs, from a server with delays, errors and cut replies."""

import collections
import datetime
import json
import pickle
import shutil
import threading
import traceback

import fsspec
import numpy as np
import pytest
import torch
import webdataset
from loader_support import eventually, in_python, listed, native_batch_sizes, training
from storage_support import COUNT, SIZES, labels_of, write_parquet, write_shards
from stored_formats import DATA

from pyflame_vision import ValidationError, limits
from pyflame_vision.datasets import (
    DataLoader,
    DecodedCache,
    ParquetImages,
    ShardCache,
    ShardSampler,
    SkippedSampleWarning,
    TarShards,
)
from pyflame_vision.datasets._shards import order

ALL = list(range(COUNT))


@pytest.fixture(params=["shards", "parquet"])
def remote(request, bucket):
    cls = TarShards if request.param == "shards" else ParquetImages

    def make(transform=None, url=lambda pattern: pattern, **options):
        return cls(url(getattr(bucket, request.param)), transform or training(8), **options)

    return make


def two_at_once(dataset, batch_size=4, **options):
    sampler = ShardSampler(dataset, shards_at_once=2, seed=3)
    return DataLoader(dataset, batch_size, sampler=sampler, seed=1, **options)


def test_they_give_what_local_files_give(bucket, remote, monkeypatch):
    want = listed(DataLoader(TarShards(bucket.folder, training(8)), 16, seed=1))
    sizes = native_batch_sizes(monkeypatch)
    assert listed(DataLoader(remote(), 16, seed=1)) == want
    assert sizes == [16, 16, 8]
    assert [label for _, label in remote()] == ALL
    globbed = remote(url=lambda pattern: pattern.replace("{0..5}", "*"))
    assert listed(DataLoader(pickle.loads(pickle.dumps(globbed)), 16, seed=1)) == want


def test_shards_beside_webdataset(bucket):
    theirs = webdataset.WebDataset(f"{bucket.folder}/s-{{0..5}}.tar", shardshuffle=False)
    ours = TarShards(bucket.shards, target=None)
    for (image, key), sample in zip(ours, theirs.decode("pil"), strict=True):
        np.testing.assert_array_equal(image, sample["jpg"])
        assert key == sample["__key__"]


def test_workers_change_nothing_and_download_nothing_twice(bucket, remote):
    def epoch(transform, **options):
        loader = DataLoader(remote(transform), 6, shuffle=True, seed=2, **options)
        bucket.requests.clear()
        return listed(loader), sorted(bucket.downloads())

    want = epoch(training(8))
    assert ALL == sorted(labels_of(want[0])) != labels_of(want[0])
    assert len(want[1]) in (6, 12)  # The shards, or the row groups.
    assert epoch(training(8), num_workers=3) == want
    assert epoch(in_python(training(8)), num_workers=2) == want


def test_prefetching_far_beyond_a_window_downloads_nothing_twice(bucket, monkeypatch):
    dataset = TarShards(bucket.shards, training(8))
    sampler = ShardSampler(dataset, shards_at_once=1)
    loader = DataLoader(dataset, 2, sampler=sampler, num_workers=1, prefetch_factor=30)
    assert (sorted(labels_of(loader)), len(bucket.downloads())) == (ALL, 6)
    monkeypatch.setattr(order, "_MOST_PREFETCHED", 0)
    dataset = TarShards(bucket.shards)
    tickets = list(ShardSampler(dataset, shards_at_once=1))
    assert len(tickets) == COUNT and eventually(lambda: len(dataset._shelf._own.loads) == 1)


def test_torchs_loader(bucket):
    dataset = TarShards(bucket.shards, training(8))
    with pytest.raises(TypeError, match="ShardSampler"):
        list(torch.utils.data.DataLoader(dataset))
    loader = torch.utils.data.DataLoader(dataset, 8, sampler=ShardSampler(dataset), num_workers=2)
    assert sorted(labels_of(loader)) == ALL
    assert len(bucket.downloads()) == 6


def test_an_epoch_starts_with_one_window_and_reads_the_next_ahead(bucket):
    dataset = TarShards(f"{bucket.url}/s-{{0..99999}}.tar", training(8))
    assert bucket.requests == [("HEAD", "s-0.tar")]
    both_came, released = threading.Barrier(2, timeout=30), threading.Event()

    def delay(method, name):
        if method == "GET":
            both_came.wait() if name in ("s-0.tar", "s-1.tar") else released.wait(30)

    bucket.fault = delay
    sampler = ShardSampler(dataset, shuffle=False, shards_at_once=2)
    batches = iter(DataLoader(dataset, 4, sampler=sampler))
    assert labels_of([next(batches), next(batches)]) == ALL[:8]
    assert eventually(lambda: len(bucket.downloads()) == 4)
    assert sorted(bucket.downloads()) == [f"s-{n}.tar" for n in range(4)]
    released.set()


@pytest.mark.parametrize("fault", [503, 429, "hang up", "cut", "cut and no size", 0.02])
def test_faults_that_pass_change_nothing(bucket, remote, fault):
    want, seen = listed(two_at_once(remote())), collections.Counter()

    def at_first_and_then_often(method, name):
        seen[name] += 1
        return fault if seen[name] <= 3 or seen[name] % 3 == 0 else None

    bucket.fault = at_first_and_then_often
    assert listed(two_at_once(remote(), num_workers=2)) == want


def test_servers_that_do_less(bucket):
    bucket.fault = lambda method, name: "no ranges"
    assert [label for _, label in ParquetImages(bucket.parquet)] == ALL
    bucket.fault = lambda method, name: "no size"
    assert [label for _, label in TarShards(bucket.shards)] == ALL
    with pytest.raises(ValidationError, match="does not tell its size"):
        ParquetImages(bucket.parquet)
    limits.max_file_size = 5000
    for fault in ("no size", None):
        bucket.fault = lambda method, name, fault=fault: fault
        with pytest.raises(ValidationError, match=r"s-0\.tar.*max_file_size"):
            list(DataLoader(TarShards(bucket.shards, on_error="skip")))


@pytest.mark.parametrize(
    ("status", "kind", "tries"),
    [(503, OSError, 3), (403, PermissionError, 1), (404, FileNotFoundError, 1)],
)
def test_only_what_may_pass_is_tried_again(bucket, status, kind, tries):
    dataset = TarShards(f"{bucket.url}/s-0.tar", retries=2)
    bucket.fault = lambda method, name: status if method == "GET" else None
    with pytest.raises(OSError, match=r"cannot read http.*s-0\.tar") as caught:
        dataset[0]
    assert (type(caught.value), len(bucket.downloads())) == (kind, tries)


@pytest.mark.parametrize("steps", [0, 4, 7, 10])
def test_a_resumed_epoch_is_exact_and_reads_only_what_is_left(bucket, remote, steps):
    loader = two_at_once(remote(), num_workers=2)
    batches = iter(loader)
    for _ in range(steps):
        next(batches)
    state, rest = json.loads(json.dumps(loader.state_dict())), listed(batches)
    resumed = two_at_once(remote())
    resumed.load_state_dict(state)
    bucket.requests.clear()
    assert listed(resumed) == rest
    left = {int(np.searchsorted(np.cumsum(SIZES), label, "right")) for label in labels_of(rest)}
    if steps >= 7:
        assert len(bucket.downloads()) <= 2 * len(left) and len(set(bucket.downloads())) < 6


def test_the_loaders_own_shuffle_resumes(remote):
    loader = DataLoader(remote(), 4, shuffle=True)
    first, batches = labels_of(loader), iter(loader)
    begun = [next(batches) for _ in range(4)]
    resumed = DataLoader(remote(), 4, shuffle=True, num_workers=2)
    resumed.load_state_dict(loader.state_dict())
    rest = listed(batches)
    assert listed(resumed) == rest
    assert labels_of(begun + rest) != first


@pytest.mark.parametrize("worker_type", ["thread", "process"])
def test_an_epoch_resumes_from_an_outage(bucket, remote, worker_type):
    want = listed(two_at_once(remote()))
    loader, got = two_at_once(remote(retries=0), num_workers=2, worker_type=worker_type), []
    bucket.fault = lambda method, name: 503 if "-2." in name else None
    with pytest.raises(OSError, match=r"cannot read http.*-2\..*503"):
        for batch in loader:
            got.append(batch)
    bucket.fault = lambda method, name: None
    resumed = two_at_once(remote())
    resumed.load_state_dict(loader.state_dict())
    assert listed(got) + listed(resumed) == want


def test_a_stored_state(bucket):
    stored = json.loads((DATA / "shard_state_v1.json").read_text())
    loader = two_at_once(TarShards(bucket.shards, training(8)))
    loader.load_state_dict(stored["state"])
    assert labels_of(loader) == stored["labels"]
    with pytest.raises(ValidationError, match="saved with other shards"):
        two_at_once(TarShards(bucket.shards.replace("0..5", "5..0"))).load_state_dict(
            stored["state"]
        )


def test_bad_shards_are_skipped_on_request(bucket):
    (bucket.folder / "s-0.tar").unlink()
    (bucket.folder / "s-2.tar").write_bytes((bucket.folder / "s-2.tar").read_bytes()[:3000])
    with pytest.raises(FileNotFoundError, match=r"s-0\.tar"):
        TarShards(bucket.shards)
    with pytest.raises(ValidationError, match=r"s-2\.tar: it is cut short"):
        list(DataLoader(TarShards(bucket.shards.replace("{0", "{1"), training(8))))
    dataset = TarShards(bucket.shards, training(8), on_error="skip")
    with pytest.warns(SkippedSampleWarning, match="skipped a shard"):
        assert labels_of(DataLoader(dataset, 8)) == [*range(7, 10), *range(22, COUNT)]
    assert [each.file[-7:] for each in dataset.skipped] == ["s-0.tar", "s-2.tar"]
    with pytest.raises(ValidationError, match="no sample"), pytest.warns(SkippedSampleWarning):
        list(DataLoader(TarShards(f"{bucket.url}/s-0.tar", on_error="skip")))


def test_ranks_take_whole_shards(bucket):
    def share(rank, **options):
        dataset = TarShards(bucket.shards, training(8))
        return DataLoader(dataset, 4, sampler=ShardSampler(dataset, 2, rank, **options))

    assert sorted(n for rank in (0, 1) for n in labels_of(share(rank, pad=False))) == ALL
    assert len(bucket.downloads()) == 6
    for count in (5, 50):
        loaders = [share(rank, num_samples=count) for rank in (0, 1)]
        first, second = map(labels_of, loaders)
        assert (len(first), len(second), len(loaders[0])) == (count, count, -(-count // 4))
        assert not set(first) & set(second)
    with pytest.raises(ValidationError, match="give num_samples"):
        share(0)
    with pytest.raises(ValidationError, match="6 shards cannot serve 7 ranks"):
        ShardSampler(TarShards(bucket.shards), 7, 0, num_samples=1)


def test_one_ranks_state_serves_the_other(bucket):
    def share(rank):
        dataset = TarShards(bucket.shards, training(8))
        sampler = ShardSampler(dataset, 2, rank, num_samples=30, shards_at_once=1)
        return DataLoader(dataset, 3, sampler=sampler, seed=0)

    first, second = share(0), share(1)
    list(zip(range(6), first, strict=False))
    second.load_state_dict(first.state_dict())
    assert listed(second) == listed(share(1))[6:]


def test_a_file_that_changes_is_noticed(bucket):
    shards, rows = TarShards(bucket.shards, training(8)), ParquetImages(bucket.parquet)
    list(DataLoader(shards, 8))
    write_parquet(write_shards(bucket.folder, [6]), [6])
    with pytest.raises(ValidationError, match="it gave 6 samples where it had 7"):
        list(DataLoader(pickle.loads(pickle.dumps(shards)), 8))
    with pytest.raises(ValidationError, match=r"p-0\.parquet has changed"):
        rows[0]


def test_the_disk_cache(bucket, remote, tmp_path):
    def downloads(cache):
        bucket.requests.clear()
        assert labels_of(DataLoader(remote(disk_cache=cache), 8)) == ALL
        return len(bucket.downloads())

    cache = ShardCache(tmp_path / "cache", 10**8)
    every, size = downloads(cache), cache.size()
    assert downloads(pickle.loads(pickle.dumps(cache))) == 0
    entry = max((tmp_path / "cache").glob("*.shard"), key=lambda path: path.stat().st_size)
    entry.write_bytes(b"\xff" + entry.read_bytes()[1:])
    assert (downloads(cache), downloads(cache), cache.size()) == (1, 0, size)

    write_parquet(write_shards(bucket.folder, SIZES[::-1]), SIZES[::-1])
    assert downloads(cache) == every
    cache.clear()
    small = ShardCache(cache.folder, size // 2)
    assert downloads(small) == every > downloads(small) > 0
    assert size // 4 < small.size() <= size // 2

    small.clear()
    bucket.fault = lambda method, name: "no version"
    assert (downloads(cache), cache.size()) == (every, 0)


def test_stored_pickles(monkeypatch):
    files, *pickles = pickle.loads((DATA / "remote_datasets_v1.pickle").read_bytes())
    memory = fsspec.filesystem("memory")
    monkeypatch.setattr(type(memory), "store", {})
    memory.pipe(files)
    for file in memory.store.values():
        file.created = datetime.datetime.fromtimestamp(1, datetime.UTC)
    for loader, labels in map(pickle.loads, pickles):
        assert labels_of(loader) == labels
    assert len(TarShards("memory://s-?.tar").shards) == 2


def test_a_stored_cache_entry(tmp_path):
    cache = ShardCache(shutil.copytree(DATA / "shard_cache_v1", tmp_path / "cache"), 100)
    assert cache._find("an identity", 9) == b"its bytes"


def test_other_caches_are_refused(bucket, tmp_path):
    with pytest.raises(ValidationError, match="DecodedCache needs local files"):
        TarShards(bucket.shards, cache=DecodedCache(tmp_path / "c", 1))
    with pytest.raises(TypeError, match="must be a ShardCache"):
        TarShards(bucket.shards, disk_cache=tmp_path)


@pytest.mark.parametrize(
    ("fault", "where"), [(404, "url"), (500, "url"), ("cut", "url"), (403, "options")]
)
def test_secrets_reach_only_the_server(bucket, remote, tmp_path, fault, where):
    given = {"storage_options": {"headers": {"Authorization": "Bearer SECRET-token"}}}
    if where == "url":
        given = {"url": lambda p: p.replace("//", "//SECRET-id:SECRET%2Fword@") + "?sig=SECRET-sig"}
    dataset = remote(retries=1, disk_cache=ShardCache(tmp_path / "cache", 1), **given)
    assert all(header and ("SECRET" in path + header) for path, header in bucket.headers)
    loader = two_at_once(dataset)
    next(iter(loader))
    shown = [repr(dataset), repr(vars(dataset)), json.dumps(loader.state_dict())]
    list(remote(disk_cache=ShardCache(tmp_path / "cache", 10**8), **given))
    shown += [f"{path} {path.read_bytes()}" for path in (tmp_path / "cache").iterdir()]

    dataset = remote(retries=1, **given)
    bucket.fault = lambda method, name: fault
    for attempt in (lambda: list(two_at_once(dataset)), lambda: remote(retries=0, **given)[0]):
        with pytest.raises(OSError, match=r"cannot read http://127\.0\.0\.1") as caught:
            attempt()
        assert caught.value.__context__ is None
        shown += traceback.format_exception(caught.value)
    assert "SECRET" not in "".join(shown)
