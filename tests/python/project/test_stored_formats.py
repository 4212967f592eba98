"""What earlier releases stored still opens, with the right contents.

The samples of a pipeline's JSON and of a loader's state are opened in test_json.py and
test_loader_resume.py.
"""

import json
import pickle
import pkgutil
import random
import shutil
import struct
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest
import stored_formats as made
import torch
import xxhash
from dataset_support import files_in
from embed_support import write_model
from PIL import Image
from stored_formats import DATA, PIXELS
from support import noise, run_python, values
from wafer_support import result_of_folder

from pyflame_vision import Generator, Tensor, limits, models, tv_tensors
from pyflame_vision.datasets import DataLoader, DecodedCache, ImageFolder
from pyflame_vision.transforms import v2


def unpickled(name):
    return pickle.loads((DATA / name).read_bytes())


def test_pickled_transforms():
    def results(transform):
        random.seed(0)
        torch.manual_seed(0)
        return [values(transform(noise(3, 40, 50))) for _ in range(3)]

    stored, fresh = unpickled("transforms_v1.pickle"), made.transforms()
    assert len(stored) > 80
    for name, transform in stored.items():
        assert (type(transform), repr(transform)) == (type(fresh[name]), repr(fresh[name]))
        np.testing.assert_equal(results(transform), results(fresh[name]), name)


def test_pickled_tensors():
    strided, halves, boxes = unpickled("tensors_v1.pickle").values()
    np.testing.assert_array_equal(strided.numpy(), PIXELS.transpose(2, 0, 1), strict=True)
    assert type(halves) is Tensor
    assert torch.equal(halves.torch(), torch.from_numpy(PIXELS).bfloat16())
    assert isinstance(boxes, tv_tensors.BoundingBoxes)
    assert (boxes.tolist(), boxes.format.name, boxes.canvas_size) == (
        [[1, 2, 3, 4]],
        "XYWH",
        (8, 9),
    )


def test_a_pickled_module():
    stored, fresh = unpickled("module_v1.pickle"), made.module()
    batch = noise(2, 3, 6, 6, dtype=torch.float32)
    assert repr(stored) == repr(fresh)
    assert torch.equal(stored(batch), fresh(batch))


def test_a_generators_state():
    stored, torchs = Generator(), torch.Generator().manual_seed(7)
    stored.set_state(json.loads((DATA / "generator_v1.json").read_text()))
    v2.RandomCrop(2)(PIXELS, generator=torchs)
    jitter, image = v2.ColorJitter(0.9, 0.9), noise(3, 9, 9)
    assert torch.equal(jitter(image, generator=stored), jitter(image, generator=torchs))
    assert stored.initial_seed() == 7


@pytest.mark.parametrize("version", [1, 2])
def test_a_pickled_loader_goes_on_with_its_next_epoch(version):
    stored, fresh = unpickled(f"loader_v{version}.pickle"), made.loader()
    list(fresh)
    assert [batch.tolist() for batch in stored] == [batch.tolist() for batch in fresh]


def test_pickled_datasets_samplers_and_loaders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made.write_data_files(tmp_path)
    stored, fresh = unpickled("datasets_v1.pickle"), made.data_objects()
    assert stored.keys() == fresh.keys()
    for name, each in stored.items():
        assert type(each) is type(fresh[name])
        assert repr(list(each)) == repr(list(fresh[name])), name


def test_every_public_name_that_was_pickled_under_a_private_module():
    """Only version 0.1 could write this sample: today's names are all public."""
    names, stored_limits, plan_cache = unpickled("names_v1.pickle")
    assert len(names) == 66
    for path, value in names.items():
        assert value is pkgutil.resolve_name(path), path
    assert repr(stored_limits) == repr(limits)
    assert plan_cache._asdict() == {"hits": 0, "misses": 0, "entries": 0, "bytes": 0}


@pytest.mark.parametrize(("name", "length"), [("datasets", 17), ("names", 3)])
def test_they_open_in_a_program_that_has_imported_nothing(name, length):
    code = "import pickle, sys; print(len(pickle.load(open(sys.argv[1], 'rb'))))"
    assert run_python(code, DATA / f"{name}_v1.pickle") == f"{length}\n"


def test_a_streams_state_resumes_with_one_worker_and_its_draws():
    stored = json.loads((DATA / "stream_state_v1.json").read_text())
    loader = DataLoader(made.Crops(), 3, num_workers=2)
    loader.load_state_dict(stored["state"])
    assert [batch.tolist() for batch in loader] == stored["batches"]


def test_saved_weights():
    stored = models.load_weights(DATA / "weights.safetensors")
    assert stored.keys() == made.weights().keys()
    for name, want in made.weights().items():
        np.testing.assert_array_equal(stored[name].numpy(), want, strict=True)


def test_a_decoded_cache(tmp_path):
    folder = shutil.copytree(DATA / "decoded_cache_v1", tmp_path / "cache")
    cache = DecodedCache(folder, 10**6)
    # A key stands for a path and inode times that no copy has, so these come from the index.
    keys = np.fromfile(folder / "decoded.index", "<u8", offset=32).reshape(3, -1)[:, :2]
    for index, key in enumerate(keys.tolist()):
        np.testing.assert_array_equal(cache._native.find(key).numpy(), PIXELS + index, strict=True)
    assert cache.info().entries == 3


@pytest.mark.parametrize(("dtype", "hits"), [(np.uint8, 1), (np.uint16, 0)])
def test_a_cache_of_version_1_serves_only_what_it_read_rightly(tmp_path, dtype, hits):
    """Its keys hold a file's path and times, so this writes an entry as that version did."""
    path = tmp_path / "in" / "a" / "x.png"
    path.parent.mkdir(parents=True)
    Image.fromarray(np.full((2, 2), 9, dtype)).save(path)
    stat, pixels = path.stat(), bytes([9 * hits] * 12)
    state = struct.pack("8q", stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, -1, 0, 3, 0, 0)
    key = xxhash.xxh3_128_intdigest(bytes(path) + state).to_bytes(16, "little")
    record = key + struct.pack("qiiqQ", 0, 2, 2, 3, xxhash.xxh3_64_intdigest(pixels))
    cache = DecodedCache(tmp_path, 10**6)
    (tmp_path / "decoded.pixels").write_bytes(pixels)
    with open(tmp_path / "decoded.index", "ab") as index:
        index.write(record + struct.pack("Q", xxhash.xxh3_64_intdigest(record)))
    assert ImageFolder(tmp_path / "in", cache=cache)[0][0].getpixel((0, 0)) == (9, 9, 9)
    assert cache.info().hits == hits


@pytest.mark.parametrize("version", [1, 2])
def test_a_preprocessed_folder_resumes(cli, version):
    arguments = ("preprocess", made.write_source(Path("source")), "out", *made.PREPROCESS_OPTIONS)
    stored = files_in(shutil.copytree(DATA / f"preprocess_v{version}", Path("out")))
    assert cli(*arguments, "--json").facts["written"] == 0
    Path("out/images-00001.npy").unlink()
    assert cli(*arguments, "--json").facts["written"] == 1
    assert np.array_equal(
        *(np.load(f"{f}/images-00001.npy") for f in ("out", DATA / "preprocess_v1"))
    )
    assert files_in(Path("out")).keys() == stored.keys()


def test_an_embedded_folder_resumes(cli):
    source, model = made.write_source(Path("source")), write_model(Path("model"))
    arguments = ("embed", source, "out", "--model", model, *made.EMBED_OPTIONS, "--json")
    shutil.copytree(DATA / "embed_v1", "out")
    assert cli(*arguments).facts["written"] == 0
    Path("out/vectors-000000.parquet").unlink()
    assert cli(*arguments).facts["written"] == 2
    got, want = (pyarrow.parquet.read_table(f).to_pydict() for f in ("out", DATA / "embed_v1"))
    assert got["key"] == want["key"] == ["a/0.ppm", "a/1.ppm", "b/2.ppm"]
    np.testing.assert_allclose(got["vector"], want["vector"], rtol=0, atol=1e-5)
    manifest = Path("out/_manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 2}))
    cli(*arguments).assert_refused("reads version 1 of")


def test_an_exported_wafer_program(tmp_path):
    shutil.unpack_archive(DATA / "wafer_program_v1.zip", tmp_path / "program")
    got = result_of_folder(tmp_path / "program", PIXELS.transpose(2, 0, 1))
    np.testing.assert_array_equal(
        got.transpose(1, 2, 0), made.wafer_pipeline()(PIXELS), strict=True
    )
