"""MNIST, and the datasets that share its files' format."""

import functools
import math
import os
import struct
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arrays.results import new_tensor
from .._arrays.sharing import share
from .._files.paths import DatasetError, not_found
from .._support.errors import ValidationError
from .._support.limits import check_limit
from .._support.typing import PathLike
from ._native import PictureArrayDataset
from .utils import _fetch_unless
from .vision import Transform

__all__ = ["KMNIST", "MNIST", "FashionMNIST", "read_image_file", "read_label_file"]

_IDX_BYTES = b"\0\0\x08"


def _read_idx(path: PathLike, axes: int) -> NDArray[np.uint8]:
    """An IDX file: its type, its number of axes, their big-endian sizes, and the values."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        check_limit("max_file_size", "MNIST", f"the size of {path}", size)
        header = file.read(4 + 4 * axes)
        if len(header) < 4 + 4 * axes or header[:4] != _IDX_BYTES + bytes([axes]):
            raise DatasetError(
                f"[MNIST] {path} is not an IDX file of bytes with {axes} axes: "
                f"it starts with {header!r}"
            )
        shape = struct.unpack(f">{axes}I", header[4:])
        if math.prod(shape) != size - len(header):
            raise DatasetError(
                f"[MNIST] {path} is damaged: its header gives the shape {shape}, but "
                f"{size - len(header)} bytes follow; delete it and pass download=True"
            )
        check_limit("max_dataset_size", "MNIST", f"the sample count of {path}", shape[0])
        if axes == 3:
            try:
                _core.validate_image_shape(shape[1:])
            except ValidationError as error:
                raise DatasetError(f"[MNIST] in {path}: {error}") from None
        return np.fromfile(file, np.uint8).reshape(shape)


def read_image_file(path: PathLike) -> Any:
    """The pictures of an IDX file, as a uint8 [N, H, W] tensor."""
    return new_tensor(share(_read_idx(path, 3)))


def read_label_file(path: PathLike) -> Any:
    """The labels of an IDX file, as an int64 tensor."""
    return new_tensor(share(_read_idx(path, 1).astype(np.int64)))


def _old_name(old: str, new: str) -> Any:
    def get(dataset: "MNIST") -> Any:
        warnings.warn(f"{old} is an old name for {new}", stacklevel=2)
        return getattr(dataset, new)

    return property(get, doc=f"An old name for `{new}`.")


def _resources(*checksums: str) -> list[tuple[str, str]]:
    names = [
        f"{split}-{content}-ubyte.gz"
        for split in ("train", "t10k")
        for content in ("images-idx3", "labels-idx1")
    ]
    return list(zip(names, checksums, strict=True))


class MNIST(PictureArrayDataset):
    """Handwritten digits, as gray PIL images, from root/MNIST/raw.

    `data` is a uint8 [N, 28, 28] tensor and `targets` an int64 one.
    """

    mirrors = [
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "http://yann.lecun.com/exdb/mnist/",
    ]
    resources = _resources(
        "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "d53e105ee54ea40749a09fcbcd1e9432",
        "9fb629c4189551a2d022fa330f9573f3",
        "ec29112dd5afa0611ce80d1b7f02629c",
    )
    classes = [
        f"{digit} - {name}"
        for digit, name in enumerate(
            ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
        )
    ]
    training_file = "training.pt"
    test_file = "test.pt"

    train_data = _old_name("train_data", "data")
    test_data = _old_name("test_data", "data")
    train_labels = _old_name("train_labels", "targets")
    test_labels = _old_name("test_labels", "targets")

    def __init__(
        self,
        root: PathLike,
        train: bool = True,
        transform: Transform | None = None,
        target_transform: Transform | None = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.train = train
        if download:
            self.download()
        self.data, self.targets = self._load_data()

    @property
    def raw_folder(self) -> str:
        """Where the downloaded files are."""
        return os.path.join(self.root, type(self).__name__, "raw")

    @property
    def processed_folder(self) -> str:
        """Where old versions of torchvision kept their .pt files."""
        return os.path.join(self.root, type(self).__name__, "processed")

    @property
    def class_to_idx(self) -> dict[str, int]:
        """Each class's label, by its name."""
        return {name: index for index, name in enumerate(self.classes)}

    def _load_data(self) -> tuple[Any, Any]:
        op, prefix = type(self).__name__, "train" if self.train else "t10k"
        pictures = os.path.join(self.raw_folder, f"{prefix}-images-idx3-ubyte")
        labels = os.path.join(self.raw_folder, f"{prefix}-labels-idx1-ubyte")
        for path in (pictures, labels):
            if not os.path.isfile(path):
                raise not_found(op, path)
        data, targets = read_image_file(pictures), read_label_file(labels)
        if len(data) != len(targets):
            raise DatasetError(
                f"[{op}] {pictures} holds {len(data)} pictures, but {labels} {len(targets)} labels"
            )
        return data, targets

    def _is_unpacked(self, archive: str) -> bool:
        name = os.path.splitext(os.path.basename(archive))[0]
        return os.path.isfile(os.path.join(self.raw_folder, name))

    def _check_exists(self) -> bool:
        return all(self._is_unpacked(name) for name, _ in self.resources)

    def download(self) -> None:
        """Fetch the files that are missing, each from the first of `mirrors` that has it."""
        if self._check_exists():
            return
        for name, md5 in self.resources:
            urls = [mirror + name for mirror in self.mirrors]
            is_ready = functools.partial(self._is_unpacked, name)
            _fetch_unless(is_ready, urls, self.raw_folder, name, md5)

    def extra_repr(self) -> str:
        """The split, for `repr`."""
        return f"Split: {'Train' if self.train else 'Test'}"


class FashionMNIST(MNIST):
    """Zalando's pictures of clothes, from root/FashionMNIST/raw."""

    mirrors = ["http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"]
    resources = _resources(
        "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "25c81989df183df01b3e8a0aad5dffbe",
        "bef4ecab320f06d8554ea6380940ec79",
        "bb300cfdad3c16e7a12a480ee83cd310",
    )
    classes = [
        "T-shirt/top",
        "Trouser",
        "Pullover",
        "Dress",
        "Coat",
        "Sandal",
        "Shirt",
        "Sneaker",
        "Bag",
        "Ankle boot",
    ]


class KMNIST(MNIST):
    """Cursive Japanese characters, from root/KMNIST/raw."""

    mirrors = ["http://codh.rois.ac.jp/kmnist/dataset/kmnist/"]
    resources = _resources(
        "bdb82020997e1d708af4cf47b453dcf7",
        "e144d726b3acfaa3e44228e80efcd344",
        "5c965bf0a639b31b8f53240b1b52f4d7",
        "7320c461ea6c1c855c0b718fb2a4b134",
    )
    classes = ["o", "ki", "su", "tsu", "na", "ha", "ma", "ya", "re", "wo"]
