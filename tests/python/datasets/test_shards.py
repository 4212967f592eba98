"""Tar shards."""

import copy
import errno
import gzip
import io
import pickle
import subprocess
import tarfile
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from loader_support import in_python, listed, native_batch_sizes, training
from support import encoded, picture, seeded

import pyflame_vision
from pyflame_vision import DecodeError, ValidationError, _core
from pyflame_vision.datasets import (
    DataLoader,
    DecodedCache,
    ImageFolder,
    ShardSampler,
    SkippedSampleWarning,
    TarShards,
)

PNG = encoded(picture(3, 2), "PNG")


def tar_of(members, format=tarfile.PAX_FORMAT):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=format) as archive:
        for name, content in members:
            info = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
            else:
                info.type, info.linkname = (tarfile.SYMTYPE, content) if content else (b"5", "")
                archive.addfile(info)
    return buffer.getvalue()


def written(folder, data, name="shard.tar"):
    (folder / name).write_bytes(data)
    return folder / name


@pytest.fixture
def shards(image_folder, tmp_path):
    """The samples of `image_folder`, in order, in shards 08 to 11."""
    members = []
    for index, (path, label) in enumerate(ImageFolder(image_folder).samples):
        members += [
            (f"{index}.cls", b"%d\n" % label),
            (f"{index}{Path(path).suffix}", Path(path).read_bytes()),
        ]
    for shard in range(4):
        written(tmp_path, tar_of(members[12 * shard :][:12]), f"part-{shard + 8:02}.tar")
    return tmp_path


@pytest.mark.parametrize("loader", [DataLoader, torch.utils.data.DataLoader])
def test_they_give_the_batches_of_the_folder(image_folder, shards, monkeypatch, loader):
    def load(dataset):
        return seeded(1, listed, loader(dataset, 10, shuffle=True))[0]

    want, calls = load(ImageFolder(image_folder, training(8))), native_batch_sizes(monkeypatch)
    assert load(TarShards(shards, training(8))) == want
    assert calls == [10, 10, 4]
    assert load(TarShards(shards, in_python(training(8)))) == want
    cached = TarShards(shards, training(8), cache=DecodedCache(shards / "cache", 10**8))
    assert load(cached) == load(pickle.loads(pickle.dumps(cached))) == want


def test_patterns(shards):
    want = sorted(map(str, shards.glob("*.tar")))
    for given_as in (f"{shards}/part-{{08..11}}.tar", f"{shards}/p*.tar", iter(map(Path, want))):
        assert TarShards(given_as).shards == want
    with pytest.raises(FileNotFoundError, match=r"part-12\.tar"):
        TarShards(f"{shards}/part-{{08..99999999999}}.tar")


@pytest.mark.parametrize("format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_names_and_targets(tmp_path, format):
    key = f"./{'猫' * 40}.d/{'x' * 60}"
    members = [
        ("folder", None),
        ("README", b""),
        ("._a.png", b"left by macOS"),
        (f"{key}.PNG", PNG),
        ("a.depth.png", encoded(picture(5, 5), "PNG")),
        ("a.png", PNG),
        ("a.json", b"[1]"),
        (f"{key}.json", b'{"b": 2}'),
    ]
    path = written(tmp_path, tar_of(members, format))
    assert [(i.size, t) for i, t in TarShards(path, target="json")] == [
        ((2, 3), {"b": 2}),
        ((2, 3), [1]),
    ]
    assert [target for _, target in TarShards(path, target=None)] == [key, "a"]
    assert [image.size for image, _ in TarShards(path, target=None, image="depth.png")] == [(5, 5)]


GOOD = tar_of([("a.png", PNG), ("a.cls", b"1")])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a tar file"),
        (b"<html>" * 200, "not a tar file"),
        (gzip.compress(GOOD), "compressed"),
        (GOOD[:540], r"cut short within a\.png"),
        (GOOD[:2048], "cut short at byte 2048"),
        (GOOD[:1024] + b"?" + GOOD[1025:], "header at byte 1024 is damaged"),
        (GOOD + GOOD, "after its end mark"),
        (bytes(1 << 16), "cut short: from byte 0 "),
        (tar_of([("é.png", PNG)])[:1024].ljust(10240, b"\0"), "only zeros"),
        (tar_of([("a.png", PNG)]), r"a has no \.cls"),
        (tar_of([("a.cls", b"1")]), "a has no image"),
        (tar_of([("a.png", PNG), ("a.png", PNG)]), r"a\.png is there twice"),
        (
            tar_of([("a.png", PNG), ("a.cls", b"1"), ("b.v2.PNG", PNG), ("b.v2.cls", b"1")]),
            r"b\.v2\.PNG belongs to no sample",
        ),
        (tar_of([("a.png", "../../outside.png")]), "not a plain file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_shards_are_refused_by_name(tmp_path, data, cause):
    bad, good = written(tmp_path, data), written(tmp_path, GOOD, "good.tar")
    with pytest.raises(ValidationError, match=rf"shard\.tar: .*{cause}.*on_error='skip'"):
        TarShards([bad, good])
    with pytest.warns(SkippedSampleWarning, match=rf"^skipped a shard: .*shard\.tar: .*{cause}"):
        dataset = TarShards([bad, good], on_error="skip")
    assert (len(dataset), dataset.shards) == (1, [str(good)])
    assert [each[:2] for each in dataset.skipped] == [(None, str(bad))]


@pytest.mark.parametrize("format", [tarfile.USTAR_FORMAT, tarfile.PAX_FORMAT])
def test_a_tail_of_zeros_is_a_cut(tmp_path, format):
    whole = tar_of([(f"{index}.png", b"x" * 700) for index in range(52)], format)
    assert len(whole) == 5 << 14  # Which is also a whole number of records of 32 blocks.
    for cut in range(0, len(whole) - 13_000, 509):
        path = written(tmp_path, whole[:cut].ljust(len(whole), b"\0"))
        if cut % 1536 > 1212 and len(whole) - cut < 1 << 14:
            continue  # Between members, that is byte for byte a sound archive of such records.
        with pytest.raises(ValidationError, match=r"cut short|damaged|not a tar"):
            TarShards(path, target=None)


@pytest.mark.parametrize("blocks", [1, 2, 10, 20, 64, 128, 2048])
def test_the_padding_of_tar_is_no_cut(tmp_path, blocks):
    for count in range(1, 22):
        written(tmp_path, PNG, f"{count}.png")
        names = [path.name for path in tmp_path.glob("*.png")]
        subprocess.run(["tar", "-b", str(blocks), "-cf", "s.tar", *names], cwd=tmp_path, check=True)
        assert len(TarShards(tmp_path / "s.tar", target=None)) == count


def test_a_cut_within_the_last_record_is_found_in_a_text(tmp_path):
    whole = tar_of([("a.png", PNG), ("a.txt", b"a cat"), ("b.png", PNG), ("b.txt", b"a dog")])
    for text in (b"a cat", b"cat", b"dog"):
        cut = whole[: whole.index(text)].ljust(len(whole), b"\0")
        with pytest.raises(ValidationError, match=r"cut short: from within [ab]\.txt"):
            TarShards(written(tmp_path, cut), target="txt")
    wide = tar_of([("a.png", PNG), ("a.txt", "a cat".encode("utf-16"))])
    assert len(TarShards(written(tmp_path, wide), target=None)) == 1


def test_every_image_is_taken_or_named(tmp_path):
    gif, jpeg = (encoded(picture(4, 4), format) for format in ("GIF", "JPEG"))
    members = [("a.gif", gif), ("b.jfif", jpeg), (".22/c.png", PNG), ("d/.e.png", PNG)]
    members += [("f.gif", gif), ("f.png", PNG), ("f.npy", b""), (".ipynb_checkpoints/a.png", PNG)]
    members += [("README", b""), ("stats.json", b""), ("g.raw2", PNG), ("h", PNG)]
    members += [("__background__/i.png", PNG), ("__meta__/j.json", b""), ("._a.png", b"")]
    named = r"out \S*checkpoints/a\.png, \S*__/i\.png, \S*tar:g\.raw2, \S*tar:h: no image"
    with pytest.warns(SkippedSampleWarning, match=named):
        dataset = TarShards(written(tmp_path, tar_of(members)), target=None)
    widths = {key: image.width for image, key in dataset}
    assert widths == {"a": 4, "b": 4, ".22/c": 2, "d/.e": 2, "f": 2}


def test_the_samples_of_the_other_shards_remain(shards):
    want = listed(DataLoader(TarShards(shards, training(8)), sampler=[0, 5, 12, 17], seed=1))
    (shards / "part-09.tar").write_bytes((shards / "part-09.tar").read_bytes()[:3000])
    (shards / "part-11.tar").unlink()
    (shards / "part-11.tar").symlink_to(shards / "gone")
    with pytest.raises(FileNotFoundError, match=r"on_error='skip'.*part-11\.tar"):
        TarShards(f"{shards}/part-1*.tar")
    with pytest.warns(SkippedSampleWarning) as warned:
        dataset = TarShards(shards, training(8), on_error="skip")
    assert [str(each.message) for each in warned] == list(map(str, dataset.skipped))
    assert {each.filename for each in warned} == {__file__}
    assert [Path(each.file).name for each in dataset.skipped] == ["part-09.tar", "part-11.tar"]
    assert listed(DataLoader(dataset, sampler=[0, 5, 6, 11], seed=1)) == want
    assert "part-10.tar:" in dataset._file_of(6)
    assert sorted(ShardSampler(dataset)) == list(range(12))
    assert pickle.loads(pickle.dumps(dataset)).skipped == dataset.skipped


def test_what_skipping_does_not_excuse(shards):
    with pytest.raises(ValidationError, match=r"no sample in .*part-08\.tar: .* has no \.txt"):
        TarShards(shards, target="txt", on_error="skip")
    with pytest.raises(ValidationError, match="on_error is 'ignore'"):
        TarShards(shards, on_error="ignore")
    written(shards, GOOD)
    pyflame_vision.limits.max_dataset_size = 5
    with pytest.raises(ValidationError, match="max_dataset_size"):
        TarShards(shards, on_error="skip")


def test_a_shard_is_not_skipped_for_lack_of_descriptors(shards, monkeypatch):
    def index(path, *rest, real=_core.index_shard):
        if path.endswith("09.tar"):
            raise OSError(errno.EMFILE, "none left", path)
        return real(path, *rest)

    monkeypatch.setattr(_core, "index_shard", index)
    with pytest.raises(OSError, match="none left: "):
        TarShards(shards, on_error="skip")


def test_a_pickle_from_before_on_error_has_skipped_nothing(shards):
    old = copy.copy(TarShards(shards))
    del vars(old)["skipped"]
    assert pickle.loads(pickle.dumps(old)).skipped == []


@given(st.lists(st.tuples(st.integers(0, 2000), st.sampled_from(b"\0 \n019=\x80\xffLx"))))
def test_damaged_headers_are_read_right_or_refused(tmp_path_factory, edits):
    data = bytearray(tar_of([("é" * 60 + ".png", PNG)]))
    for offset, byte in edits:
        data[offset] = byte
    try:
        assert len(TarShards(written(tmp_path_factory.getbasetemp(), data), target=None)) == 1
    except ValidationError as error:
        assert "shard.tar" in str(error)


def test_errors_name_the_shard_and_the_member(tmp_path):
    members = [("a.png", PNG[:50]), ("a.cls", b"1"), ("b.png", PNG), ("b.cls", b"cat")]
    dataset = TarShards(written(tmp_path, tar_of(members)), training())
    with pytest.raises(DecodeError, match=r"sample 0: .*shard\.tar:a\.png"):
        list(DataLoader(dataset))
    with pytest.raises(ValidationError, match=r"sample 1: .*shard\.tar:b\.png has a bad \.cls"):
        list(DataLoader(dataset, sampler=[1]))
    written(tmp_path, tar_of(members[::-1] * 9))
    with pytest.raises(ValidationError, match="changed since it was indexed"):
        dataset[1]


def test_the_shard_sampler_keeps_each_rank_within_few_shards(shards):
    dataset = TarShards(shards)
    orders = [list(ShardSampler(dataset, 2, rank, shards_at_once=2)) for rank in (0, 1)]
    assert sorted(orders[0] + orders[1]) == list(range(24))
    for order in orders:
        assert len({index // 6 for index in order}) == 2
        assert len({index // 6 for index in order[:6]}) == 2
    alone = ShardSampler(dataset)
    first = list(alone)
    alone.set_epoch(1)
    assert sorted(first) == sorted(alone) and first != list(alone)


@pytest.mark.parametrize("ranks", [1, 4, 5, 7, 30])
def test_without_padding_the_shares_are_runs_that_cover_each_sample_once(shards, ranks):
    dataset = TarShards(shards)
    for shuffle in (False, True):
        samplers = [ShardSampler(dataset, ranks, r, shuffle, pad=False) for r in range(ranks)]
        shares = [list(sampler) for sampler in samplers]
        assert [i for share in shares for i in share] == list(ShardSampler(dataset, 1, 0, shuffle))
        sizes = [len(range(rank, 24, ranks)) for rank in range(ranks)]
        assert list(map(len, shares)) == list(map(len, samplers)) == sizes


def test_the_shard_sampler_needs_to_see_the_shards(shards):
    with pytest.raises(TypeError, match="needs a TarShards, got a Subset"):
        ShardSampler(torch.utils.data.Subset(TarShards(shards), [0]))
