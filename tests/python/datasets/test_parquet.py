"""ParquetImages on local files, beside `datasets` and pyarrow."""

import io
import pickle
import random

import numpy as np
import PIL.Image
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from loader_support import eventually, in_python, listed, native_batch_sizes, training
from storage_support import COUNT, encoded, labels_of, write_parquet, write_shards

from pyflame_vision import DecodeError, ValidationError, limits
from pyflame_vision.datasets import (
    ConcatDataset,
    DataLoader,
    ParquetImages,
    ShardSampler,
    SkippedSampleWarning,
    Subset,
    TarShards,
)
from pyflame_vision.datasets._shards import shelf


@pytest.fixture
def files(tmp_path):
    return write_parquet(write_shards(tmp_path))


def written(folder, columns, **options):
    pq.write_table(pa.table(columns), folder / "one.parquet", **options)
    return folder / "one.parquet"


def test_it_reads_what_datasets_writes_as_datasets_does(image_folder, tmp_path):
    import datasets

    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.open(io.BytesIO(encoded(0))).save(turned := io.BytesIO(), "JPEG", exif=exif)
    images = [{"bytes": p.read_bytes(), "path": p.name} for p in sorted(image_folder.glob("*/*"))]
    images.append({"bytes": turned.getvalue(), "path": "turned.jpg"})
    features = {"image": datasets.Image(), "label": datasets.ClassLabel(names=["a", "b", "c"])}
    columns = {"image": images, "label": [n % 3 for n in range(25)]}
    theirs = datasets.Dataset.from_dict(columns, datasets.Features(features))
    theirs.to_parquet(tmp_path / "train.parquet", batch_size=7)

    ours = ParquetImages(tmp_path)
    assert (len(ours), ours.classes) == (25, ["a", "b", "c"])
    assert "Row groups: 4" in repr(ours)
    for (image, label), row in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(image, row["image"].convert("RGB"))
        assert label == row["label"]
    assert [key for _, key in ParquetImages(tmp_path, target=None)] == [i["path"] for i in images]

    features["label"] = datasets.ClassLabel(names=["c", "b", "a"])
    datasets.Dataset.from_dict(columns, datasets.Features(features)).to_parquet(
        tmp_path / "z.parquet"
    )
    with pytest.raises(ValidationError, match=r"z\.parquet names other classes"):
        ParquetImages(tmp_path)


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary(), pa.binary_view()], ids=str)
@pytest.mark.parametrize("options", [{"compression": "zstd"}, {"use_dictionary": False}], ids=str)
def test_plain_binary_and_any_target(tmp_path, kind, options):
    columns = {
        "id": [{"a": [n]} for n in range(5)],
        "other": [bytes(400_000) + random.Random(n).randbytes(400_000) for n in range(5)],
        "jpg": pa.array([encoded(n) for n in range(5)], kind),
    }
    path = written(tmp_path, columns, row_group_size=3, **options)
    for n, (image, target) in enumerate(ParquetImages(path, image="jpg", target="id")):
        np.testing.assert_array_equal(image, PIL.Image.open(io.BytesIO(encoded(n))))
        assert target == {"a": [n]}
    assert ParquetImages(path, image="jpg", target=None)[-1][1] == f"{path}:4"


def test_each_batch_is_one_native_call_with_the_pixels_of_shards(files, monkeypatch):
    want = listed(DataLoader(TarShards(files, training(8)), 16, seed=1))
    sizes, dataset = native_batch_sizes(monkeypatch), ParquetImages(files, training(8))
    assert listed(DataLoader(dataset, 16, seed=1)) == want
    assert sizes == [16, 16, 8]
    parts = ConcatDataset([Subset(dataset, range(9)), Subset(dataset, range(9, COUNT))])
    for same in (parts, pickle.loads(pickle.dumps(dataset))):
        assert listed(DataLoader(same, 16, seed=1, num_workers=2)) == want
    assert listed(DataLoader(ParquetImages(files, in_python(training(8))), 16, seed=1)) == want


def test_any_sampler_works_and_one_that_rereads_is_told(files, monkeypatch):
    monkeypatch.setattr(shelf, "RECENT_BYTES", 0)
    order = random.Random(0).sample(range(COUNT), COUNT)
    ours, local = (cls(files, training(8)) for cls in (ParquetImages, TarShards))
    assert listed(DataLoader(ours, 30, sampler=order, seed=0)) == listed(
        DataLoader(local, 30, sampler=order, seed=0)
    )
    columns = {"image": [encoded(1)] * 1000, "label": range(1000)}
    large = ParquetImages(written(files, columns, row_group_size=100), training(8))
    with pytest.warns(RuntimeWarning, match="sampler=ShardSampler"):
        list(DataLoader(large, sampler=[0, 300, 600, 900, 200, 500, 800] * 5))


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("ranks", [1, 3, 7, 50])
def test_ranks_share_the_rows(files, ranks, shuffle):
    dataset = ParquetImages(files)

    def shares(**options):
        samplers = [ShardSampler(dataset, ranks, r, shuffle, **options) for r in range(ranks)]
        assert [len(list(each)) for each in samplers] == list(map(len, samplers))
        return [list(each) for each in samplers]

    assert sorted(i for share in shares(pad=False) for i in share) == list(range(COUNT))
    padded, dropped = shares(shards_at_once=2), shares(drop_last=True)
    assert {len(share) for share in padded} == {-(-COUNT // ranks)}
    assert {i for share in padded for i in share} == set(range(COUNT))
    assert len({i for share in dropped for i in share}) == COUNT // ranks * ranks


def test_the_shuffle_is_across_and_within_row_groups(tmp_path):
    dataset = ParquetImages(write_parquet(tmp_path, [40, 40]))
    sampler = ShardSampler(dataset, shards_at_once=2)
    groups = np.array(list(sampler)).reshape(10, 8) // 4
    assert all(len(set(window)) == 2 for window in groups)
    assert np.ptp(groups, axis=1).max() > 1
    assert np.count_nonzero(np.diff(groups)) > 20
    first = list(sampler)
    sampler.set_epoch(1)
    assert list(sampler) != first


def test_torchs_loader_takes_the_sampler(files):
    dataset = ParquetImages(files, training(8))
    sampler = ShardSampler(dataset)
    loader = torch.utils.data.DataLoader(dataset, 8, sampler=sampler, num_workers=1)
    assert labels_of(loader) == list(sampler)


@pytest.mark.parametrize("keeps_indices", [False, True])
def test_memory_does_not_grow_with_the_row_groups(tmp_path, keeps_indices):
    dataset = ParquetImages(write_parquet(tmp_path, [120]), training(8))
    sampler, held = ShardSampler(dataset, shards_at_once=2), dataset._shelf._own.loads
    loader = DataLoader(dataset, 4, sampler=list(sampler) if keeps_indices else sampler)
    assert max(len(held) for _ in loader) <= (10 if keeps_indices else 6)
    del loader
    assert eventually(lambda: not held)


def test_a_subclass_with_another_length_gets_its_own_indices(files):
    class Halved(ParquetImages):
        def __len__(self):
            return COUNT // 2

        def __getitem__(self, index):
            return super().__getitem__(2 * index)

    assert labels_of(DataLoader(Halved(files, training(8)), 8)) == list(range(0, COUNT, 2))


def test_a_bad_image_is_named_or_skipped(tmp_path):
    images = [{"bytes": data, "path": "x.jpg"} for data in (encoded(0), b"junk", None, encoded(1))]
    dataset = ParquetImages(
        written(tmp_path, {"image": [*images, None], "label": range(5)}), training(8)
    )
    with pytest.raises(DecodeError, match=r"sample 1.*one\.parquet:row 1 \(x\.jpg\)"):
        list(DataLoader(dataset, 5))
    loader = DataLoader(dataset, 5, on_error="skip")
    with pytest.warns(SkippedSampleWarning):
        assert labels_of(loader) == [0, 3]
    assert [type(each.sample) for each in loader.skipped] == [int] * 3
    assert "row 2 (x.jpg), whose image is not embedded" in loader.skipped[1].error


def test_bad_files_and_arguments(files):
    path = files / "p-0.parquet"
    for options, text in [
        ({"image": "img"}, r"image is 'img', but the columns of .*p-0.* are image, label"),
        ({"target": "cls"}, "target=None gives"),
        ({"image": "label"}, "holds int64"),
        ({"retries": -1}, "retries must be"),
    ]:
        with pytest.raises(ValidationError, match=text):
            ParquetImages(path, **options)
    dataset, data = ParquetImages(path), path.read_bytes()
    limits.max_file_size = 2000
    with pytest.raises(ValidationError, match=r"row group 0 of .*max_file_size"):
        dataset[0]
    limits.max_file_size = 1 << 30
    for cut in (b"", data[:-1], data[-100:]):
        path.write_bytes(cut)
        with pytest.raises(ValidationError, match="not a Parquet file, or is cut short"):
            ParquetImages(path)
    with pytest.raises(ValidationError, match="has changed since it was opened"):
        dataset[5]
    empty = pa.table({"image": pa.array([], pa.binary())})
    with pytest.raises(ValidationError, match="no sample"):
        ParquetImages(written(files, empty), target=None)


def test_damage_gives_an_error_that_names_the_file(tmp_path):
    columns = {"image": [encoded(n) for n in range(4)], "label": range(4)}
    path = written(tmp_path, columns, write_page_checksum=True, write_statistics=False)
    data, refused = path.read_bytes(), 0
    for at in [*range(4, len(data), 301), *range(len(data) - 700, len(data), 7)]:
        path.write_bytes(data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :])
        try:
            assert [label for _, label in ParquetImages(path)] == [0, 1, 2, 3]
        except ValidationError as error:
            assert "one.parquet" in str(error)
            refused += 1
    assert refused > 30
