"""MNIST, CIFAR and FakeData, against torchvision on made-up files."""

import gzip
import inspect
import os
import pickle
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import torchvision
from dataset_support import md5, tar_of
from support import assert_close, noise, run_python

from pyflame_vision import ValidationError, datasets, limits

theirs = torchvision.datasets


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


MNIST_FILES = {
    "train-images-idx3-ubyte": idx(noise(6, 28, 28).numpy()),
    "train-labels-idx1-ubyte": idx(noise(6).numpy() % 10),
    "t10k-images-idx3-ubyte": idx(noise(3, 28, 28, seed=1).numpy()),
    "t10k-labels-idx1-ubyte": idx(noise(3, seed=1).numpy() % 10),
}


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


def assert_same_dataset(got, want):
    assert repr(got) == repr(want)
    assert (got.classes, got.class_to_idx) == (want.classes, want.class_to_idx)
    assert (type(got.data), type(got.targets)) == (type(want.data), type(want.targets))
    np.testing.assert_array_equal(got.data, want.data, strict=True)
    np.testing.assert_array_equal(got.targets, want.targets, strict=True)
    for (image, label), (their_image, their_label) in zip(got, want, strict=True):
        assert_close(image, their_image)
        assert (type(label), label) == (type(their_label), their_label)


def test_signatures_and_tables_are_torchvisions():
    tables = "mirrors resources classes base_folder url filename tgz_md5 train_list test_list meta"
    names = "MNIST FashionMNIST KMNIST CIFAR10 CIFAR100 FakeData CocoDetection CocoCaptions"
    for name in [*names.split(), "VOCDetection", "VOCSegmentation"]:
        pair = getattr(datasets, name), getattr(theirs, name)
        got, want = (
            [(p.name, p.default) for p in inspect.signature(cls).parameters.values()]
            + [getattr(cls, table, None) for table in tables.split()]
            for cls in pair
        )
        assert got == want
    # torchvision saves 2008's archive under the name of 2012's.
    years = {key: dict(value) for key, value in theirs.voc.DATASET_YEAR_DICT.items()}
    years["2008"]["filename"] = "VOCtrainval_14-Jul-2008.tar"
    assert years == datasets.voc.DATASET_YEAR_DICT


@pytest.mark.parametrize("name", ["MNIST", "FashionMNIST", "KMNIST"])
@pytest.mark.parametrize("train", [True, False])
def test_mnist(tmp_path, name, train):
    write(tmp_path / name / "raw", MNIST_FILES)
    got, want = (getattr(m, name)(tmp_path, train, None, hex) for m in (datasets, theirs))
    assert_same_dataset(pickle.loads(pickle.dumps(got)), want)
    with pytest.warns(UserWarning, match="targets"):
        assert got.train_labels is got.targets


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not an IDX file"),
        (gzip.compress(MNIST_FILES["train-images-idx3-ubyte"]), "not an IDX file"),
        (MNIST_FILES["train-images-idx3-ubyte"][:-1], "4703 bytes follow"),
        (struct.pack(">4I", 0x803, 2**32 - 1, 2**32 - 1, 2**32 - 1), "0 bytes follow"),
        (idx(np.zeros((1, 1, 70000), np.uint8)), "max_image_width"),
        (idx(np.zeros((6, 0, 28), np.uint8)), ""),
        (MNIST_FILES["t10k-images-idx3-ubyte"], "3 pictures.*6 labels"),
    ],
    ids=range(7),
)
def test_a_bad_mnist_file_is_named(tmp_path, content, cause):
    write(tmp_path / "MNIST/raw", {**MNIST_FILES, "train-images-idx3-ubyte": content})
    with pytest.raises(ValidationError, match=f"train-images-idx3-ubyte.*{cause}"):
        datasets.MNIST(tmp_path)


def test_mnist_tries_each_mirror(server, tmp_path):
    packed = {f"{name}.gz": gzip.compress(content) for name, content in MNIST_FILES.items()}

    class Small(datasets.MNIST):
        mirrors = tuple(server.url + name for name in ("gone/", "wrong/", "good/"))
        resources = tuple((name, md5(content)) for name, content in packed.items())

    with pytest.raises(RuntimeError, match=r"train-images-idx3-ubyte is missing; download=True"):
        Small(tmp_path)
    server.pages.update({f"wrong/{name}": b"<html>" for name in packed})
    with pytest.raises(RuntimeError, match=r"(?s)gone/.*404.*wrong/.*MD5.*good/.*404"):
        Small(tmp_path, download=True)
    server.pages.update({f"good/{name}": content for name, content in packed.items()})
    server.requests.clear()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: len(Small(tmp_path, download=True)), range(3))) == [6] * 3
    assert len(server.requests) == 3 * len(packed)
    assert sorted(os.listdir(tmp_path / "Small/raw")) == sorted([*packed, *MNIST_FILES])


def python2_pickle(batch):
    """The instructions of the real files: byte strings, and NumPy 1's module names."""

    def string(content):
        return b"T" + struct.pack("<I", len(content)) + content

    def value(item):
        if isinstance(item, list):
            return b"](" + b"".join(map(value, item)) + b"e"
        if isinstance(item, np.ndarray):
            return (
                b"cnumpy.core.multiarray\n_reconstruct\nq\x02cnumpy\nndarray\nq\x03K\x00\x85U\x01b"
                + b"\x87R(K\x01" + value(item.shape[0]) + value(item.shape[1]) + b"\x86"
                + b"cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNN"
                + value(-1) + value(-1) + b"K\x00tb\x89" + string(item.tobytes()) + b"tb"
            )  # fmt: skip
        return string(item.encode()) if isinstance(item, str) else b"J" + struct.pack("<i", item)

    return b"\x80\x02}q\x01(" + b"".join(value(k) + value(v) for k, v in batch.items()) + b"u."


def cifar_files(name, dump=python2_pickle):
    real = getattr(datasets, name)
    key = "labels" if name == "CIFAR10" else "fine_labels"
    files = {
        file: dump({"data": noise(2, 3072, seed=i).numpy(), key: [i % 3, 1], "batch_label": file})
        for i, (file, _) in enumerate(real.train_list + real.test_list)
    }
    return {**files, real.meta["filename"]: dump({real.meta["key"]: ["ant", "bee", "cat"]})}


def checked_against(files, base, **more):
    tables = {
        "train_list": [[name, md5(files[name])] for name, _ in base.train_list],
        "test_list": [[name, md5(files[name])] for name, _ in base.test_list],
        "meta": {**base.meta, "md5": md5(files[base.meta["filename"]])},
    }
    return type(base.__name__, (base,), {**tables, **more})


@pytest.mark.filterwarnings("ignore:dtype\\(\\). align", "ignore:numpy.core")
@pytest.mark.parametrize("name", ["CIFAR10", "CIFAR100"])
@pytest.mark.parametrize("protocol", ["python2", 0, 2, 4, 5])
def test_cifar(tmp_path, name, protocol):
    dump = python2_pickle if protocol == "python2" else lambda data: pickle.dumps(data, protocol)
    files = cifar_files(name, dump)
    write(tmp_path / getattr(theirs, name).base_folder, files)
    for train in (True, False):
        got, want = (
            checked_against(files, getattr(m, name))(tmp_path, train) for m in (datasets, theirs)
        )
        assert_same_dataset(got, want)


def test_cifar_downloads_once_and_mends_a_damaged_file(server, tmp_path):
    files = cifar_files("CIFAR10")
    archive = tar_of(*((f"cifar-10-batches-py/{n}", c) for n, c in files.items()), mode="w:gz")
    server.pages["c"] = archive
    small = checked_against(files, datasets.CIFAR10, url=server.url + "c", tgz_md5=md5(archive))
    assert len(small(tmp_path, download=True)) == 10
    (tmp_path / "cifar-10-batches-py/data_batch_3").write_bytes(b"damaged")
    with pytest.raises(RuntimeError, match="data_batch_3 is corrupted"):
        small(tmp_path)
    assert len(small(tmp_path, download=True)) == 10
    assert server.requests == ["/c"]


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("made",)


ROWS = np.zeros((2, 3072), np.uint8)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pickle.dumps({"data": MakesAFolder()}), "asks for posix.mkdir"),
        (pickle.dumps({"data": np.array([None])}), "only integers"),
        (pickle.dumps({"data": ROWS[:, :9], "labels": [0, 1]}), "rows of 3072"),
        (pickle.dumps({"data": ROWS, "labels": [0]}), "2 pictures but 1 labels"),
        (pickle.dumps({"data": ROWS, "labels": ["a", "b"]}), "integer 'labels'"),
        (pickle.dumps([ROWS]), "not a dict"),
        (pickle.dumps({"data": ROWS})[:-50], ""),
        (b"\x80\x04\x8e" + struct.pack("<Q", 2**40) + b".", "expected 1099511627776 bytes"),
        (b"\x80\x02}r\xff\xff\xff\x7f.", "LONG_BINPUT"),
    ],
    ids=range(9),
)
def test_a_bad_cifar_file_is_named_and_runs_nothing(tmp_path, monkeypatch, content, cause):
    monkeypatch.chdir(tmp_path)
    files = {**cifar_files("CIFAR100"), "train": content}
    write(tmp_path / "cifar-100-python", files)
    with pytest.raises(ValidationError, match=f"cifar-100-python/train.*{cause}"):
        checked_against(files, datasets.CIFAR100)(tmp_path)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(("limit", "value"), [("max_file_size", 1000), ("max_dataset_size", 1)])
def test_limits_hold(tmp_path, limit, value):
    files = cifar_files("CIFAR100")
    write(tmp_path / "cifar-100-python", files)
    write(tmp_path / "MNIST/raw", MNIST_FILES)
    setattr(limits, limit, value)
    for make in (datasets.MNIST, checked_against(files, datasets.CIFAR100)):
        with pytest.raises(ValidationError, match=limit):
            make(tmp_path)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("shape", [(3, 64, 48), (1, 28, 28), (4, 5, 7), (1, 3, 3), (9, 9)])
def test_fake_data(shape):
    got, want = (m.FakeData(4, shape, 7, None, torch.neg, 11) for m in (datasets, theirs))
    assert repr(got) == repr(want)
    state = torch.get_rng_state()
    for (image, label), (their_image, their_label) in zip(got, want, strict=True):
        assert (type(label), label) == (int, their_label)
        assert (image.mode, image.size) == (their_image.mode, their_image.size)
        # The noise is torch's to 1e-6, which now and then crosses into the next level.
        assert (np.asarray(image) != np.asarray(their_image)).mean() < 1e-3
    assert torch.equal(state, torch.get_rng_state())
    with pytest.raises(ValidationError, match=r"\(224, 224, 3\); it must be \(channels"):
        datasets.FakeData(image_size=(224, 224, 3))


def test_without_torch_or_slow_imports(tmp_path):
    write(tmp_path / "MNIST/raw", MNIST_FILES)
    code = """
        import sys
        from pyflame_vision import Tensor, datasets, transforms

        slow = {"urllib.request", "tarfile", "xml.etree", "tqdm", "pickletools", "pycocotools"}
        assert not slow & set(sys.modules), slow & set(sys.modules)
        digits = datasets.MNIST(sys.argv[1], transform=transforms.ToTensor())
        assert type(digits.data) is type(digits.targets) is Tensor
        sampler = datasets.WeightedRandomSampler(digits.targets + 1, 4)
        ((images, labels),) = datasets.DataLoader(digits, 4, sampler=sampler)
        assert images.shape == (4, 1, 28, 28) and labels.shape == (4,)
        assert datasets.FakeData(target_transform=lambda label: label + 10)[0][1] >= 10
        assert "torch" not in sys.modules
    """
    run_python(code, tmp_path)
