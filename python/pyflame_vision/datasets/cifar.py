"""CIFAR-10 and CIFAR-100, from their Python archives."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._files.paths import DatasetError, not_found
from .._support.limits import check_limit
from .._support.typing import PathLike
from ._native import PictureArrayDataset
from .utils import _fetch_unless, check_integrity
from .vision import Transform

__all__ = ["CIFAR10", "CIFAR100"]

_PLANES = (3, 32, 32)


def _read_batch(op: str, path: str) -> tuple[NDArray[np.uint8], list[int]]:
    from ._plain_pickle import read_dict

    batch = read_dict(op, path)
    rows, labels = batch.get("data"), batch.get("labels", batch.get("fine_labels"))
    if not isinstance(rows, np.ndarray) or (rows.dtype, rows.shape[1:]) != (np.uint8, (3072,)):
        raise DatasetError(f"[{op}] {path} holds no 'data' of uint8 rows of 3072 values")
    if isinstance(labels, np.ndarray):
        labels = labels.tolist()
    if not isinstance(labels, list) or any(type(label) is not int for label in labels):
        raise DatasetError(f"[{op}] {path} holds no list of integer 'labels' or 'fine_labels'")
    if len(labels) != len(rows):
        raise DatasetError(f"[{op}] {path} holds {len(rows)} pictures but {len(labels)} labels")
    return rows.reshape(-1, *_PLANES), labels


class CIFAR10(PictureArrayDataset):
    """Small photos in 10 classes, as RGB PIL images, from root/cifar-10-batches-py.

    `data` is a uint8 [N, 32, 32, 3] NumPy array and `targets` a list.
    """

    base_folder = "cifar-10-batches-py"
    url = "https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz"
    filename = "cifar-10-python.tar.gz"
    tgz_md5 = "c58f30108f718f92721af3b95e74349a"
    train_list = [
        ["data_batch_1", "c99cafc152244af753f735de768cd75f"],
        ["data_batch_2", "d4bba439e000b95fd0a9bffe97cbabec"],
        ["data_batch_3", "54ebc095f3ab1f0389bbae665268c751"],
        ["data_batch_4", "634d18415352ddfa80567beed471001a"],
        ["data_batch_5", "482c414d41f54cd18b22e5b47cb7c3cb"],
    ]
    test_list = [["test_batch", "40351d587109b95175f43aff81a1287e"]]
    meta = {
        "filename": "batches.meta",
        "key": "label_names",
        "md5": "5ff9c542aee3614f3951f8cda6e48888",
    }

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
        op = type(self).__name__
        if not self._check_integrity():
            if download:
                self.download()
            if (path := self._bad_file()) is not None:
                cause = "is corrupted: its MD5 differs" if os.path.isfile(path) else "is missing"
                raise not_found(op, path, cause)

        batches = [_read_batch(op, self._path(name)) for name, _ in self._batch_list()]
        self.targets = [label for _, labels in batches for label in labels]
        check_limit("max_dataset_size", op, "the sample count", len(self.targets))
        # Interleaved in memory, so that no sample has to be rearranged when it is loaded.
        self.data = np.empty((len(self.targets), 32, 32, 3), np.uint8)
        for channel in range(3):
            np.concatenate([rows[:, channel] for rows, _ in batches], out=self.data[..., channel])
        self._load_meta()

    def _batch_list(self) -> list[list[str]]:
        return self.train_list if self.train else self.test_list

    def _path(self, name: str) -> str:
        return os.path.join(self.root, self.base_folder, name)

    def _load_meta(self) -> None:
        from ._plain_pickle import read_dict

        op, path, key = type(self).__name__, self._path(self.meta["filename"]), self.meta["key"]
        names: Any = read_dict(op, path).get(key)
        if not isinstance(names, list) or not all(isinstance(name, str | bytes) for name in names):
            raise DatasetError(f"[{op}] {path} holds no list of names under {key!r}")
        self.classes = names
        self.class_to_idx = {name: index for index, name in enumerate(names)}

    def _bad_file(self) -> str | None:
        """The first file of this split that is missing or differs from its checksum."""
        for name, md5 in [*self._batch_list(), [self.meta["filename"], self.meta["md5"]]]:
            if not check_integrity(self._path(name), md5):
                return self._path(name)
        return None

    def _check_integrity(self) -> bool:
        return self._bad_file() is None

    def download(self) -> None:
        """Fetch and unpack the archive, unless the files are there and sound."""
        _fetch_unless(self._check_integrity, [self.url], self.root, self.filename, self.tgz_md5)

    def extra_repr(self) -> str:
        """The split, for `repr`."""
        return f"Split: {'Train' if self.train else 'Test'}"


class CIFAR100(CIFAR10):
    """The same in 100 classes, from root/cifar-100-python."""

    base_folder = "cifar-100-python"
    url = "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz"
    filename = "cifar-100-python.tar.gz"
    tgz_md5 = "eb9058c3a382ffc7106e4002c42a8d85"
    train_list = [["train", "16019d7e3df5f24257cddd939b257f8d"]]
    test_list = [["test", "f0ef6b0ae62326f3e7ffdfab6717acfc"]]
    meta = {
        "filename": "meta",
        "key": "fine_label_names",
        "md5": "7973b15100ade9c7d40fb424638fde48",
    }
