"""ImageNet, on made-up archives in the real formats."""

import io
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.io
import torch
import torchvision
from dataset_support import md5, tar_of
from PIL import Image

from pyflame_vision import ValidationError, datasets, transforms

SYNSETS = [
    (1, "n03", "tench, Tinca tinca", "a fish", 0),
    (2, "n01", "crane", "a bird", 0),
    (3, "n02", "crane, hoist", "a machine", 0),
    (4, "n00", "entity", "anything", 3),
]
FIELDS = ("ILSVRC2012_ID", "WNID", "words", "gloss", "num_children")


def photo(level):
    buffer = io.BytesIO()
    Image.new("RGB", (8, 6), (level, 9, 200)).save(buffer, "JPEG")
    return buffer.getvalue()


@pytest.fixture
def root(tmp_path, monkeypatch):
    table = io.BytesIO()
    scipy.io.savemat(table, {"synsets": np.array(SYNSETS, [(field, "O") for field in FIELDS])})
    data = "ILSVRC2012_devkit_t12/data/"
    archives = {
        "devkit": tar_of(
            (data + "meta.mat", table.getvalue()),
            (data + "ILSVRC2012_validation_ground_truth.txt", b"3\n1\n2\n1\n"),
            mode="w:gz",
        ),
        "train": tar_of(
            *((f"n0{i}.tar", tar_of((f"n0{i}_1.JPEG", photo(60 * i)))) for i in (1, 2, 3))
        ),
        "val": tar_of(*((f"val_{i}.JPEG", photo(50 * i)) for i in (3, 1, 4, 2))),
    }
    (tmp_path / "ours").mkdir()
    for part, content in archives.items():
        name = torchvision.datasets.imagenet.ARCHIVE_META[part][0]
        (tmp_path / "ours" / name).write_bytes(content)
        for library in (datasets, torchvision.datasets):
            monkeypatch.setitem(library.imagenet.ARCHIVE_META, part, (name, md5(content)))
    return tmp_path / "ours"


def described(dataset):
    names = ("classes", "class_to_idx", "wnids", "wnid_to_idx", "targets", "split")
    samples = [(image.tobytes(), target) for image, target in dataset]
    return [getattr(dataset, name) for name in names], samples


def test_the_archives_are_torchvisions():
    assert datasets.imagenet.ARCHIVE_META == torchvision.datasets.imagenet.ARCHIVE_META


@pytest.mark.parametrize("split", ["train", "val"])
def test_each_library_reads_what_either_unpacked(root, split):
    other = shutil.copytree(root, root.parent / "theirs")
    want = described(torchvision.datasets.ImageNet(other, split))
    ours = datasets.ImageNet(root, split)
    assert described(ours) == described(pickle.loads(pickle.dumps(ours))) == want
    assert sorted(os.listdir(root)) == sorted(os.listdir(other))
    assert described(datasets.ImageNet(other, split)) == want
    assert described(torchvision.datasets.ImageNet(root, split)) == want
    assert repr(ours) == repr(torchvision.datasets.ImageNet(root, split))
    meta = other / "meta.bin"
    torch.save(torch.load(meta), meta, _use_new_zipfile_serialization=False)
    assert described(datasets.ImageNet(other, split)) == want


def test_several_ranks_at_once(root):
    def labels(_):
        dataset = datasets.ImageNet(root, "val", transform=transforms.ToTensor())
        return next(iter(datasets.DataLoader(dataset, batch_size=4)))[1].tolist()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(labels, range(3))) == [[0, 1, 2, 2]] * 3


def test_bad_files_are_named(root):
    (root / "ILSVRC2012_img_train.tar").write_bytes(b"cut")
    with pytest.raises(RuntimeError, match=r"img_train\.tar is damaged"):
        datasets.ImageNet(root)
    assert not (root / "train").exists()
    with pytest.raises(RuntimeError, match=r"devkit_t12\.tar\.gz exists"):
        datasets.ImageNet(root / "absent")
    for meta, cause in [
        (({}, ["n01"]), "4 validation images"),
        (({}, ["../out"] * 4), "outside its folder"),
        (({}, [os.getcwd]), "only plain data"),
        (({}, ["n01"] * 4), "'n01' is not a class"),
    ]:
        torch.save(meta, root / "meta.bin")
        with pytest.raises(ValidationError, match=cause):
            datasets.ImageNet(root, "val")
