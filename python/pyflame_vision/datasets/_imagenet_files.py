"""ImageNet's archives, and the meta.bin in which torchvision keeps what it needs of the devkit."""

import io
import os
import pickle
import zipfile
from pathlib import Path

from .._files.paths import DatasetError, path_under, read_whole
from .._files.scratch import scratch_folder
from .._support.limits import check_limit
from ._plain_pickle import load_plain
from .utils import check_integrity, extract_archive

_OP = "ImageNet"
_Meta = tuple[dict[str, tuple[str, ...]], list[str]]
"""The names of each WordNet ID, and the ID of each validation image."""


def _read_meta(path: str) -> _Meta:
    stream = io.BytesIO(read_whole(_OP, path))
    try:
        if stream.getvalue().startswith(b"PK"):
            with zipfile.ZipFile(stream) as archive:
                (member,) = (m for m in archive.infolist() if m.filename.endswith("/data.pkl"))
                check_limit("max_file_size", _OP, "its unpacked size", member.file_size)
                stream = io.BytesIO(archive.read(member))
        else:  # Before torch 1.6, three pickles of header came first.
            for _ in range(3):
                load_plain(stream)
        names, answers = load_plain(stream)
        return {wnid: tuple(each) for wnid, each in names.items()}, list(answers)
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise DatasetError(f"[{_OP}] cannot read {path}: {error}") from error


def _write_meta(path: str, meta: _Meta) -> None:
    """As `torch.save` would, so that torchvision can share the folder."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("meta/data.pkl", pickle.dumps(meta, protocol=2))
        archive.writestr("meta/version", "3\n")


def _read_devkit(data: Path) -> _Meta:
    try:
        from scipy.io import loadmat
    except ImportError as error:
        raise ImportError(
            f"[{_OP}] reading the devkit needs SciPy: pip install 'pyflame-vision[imagenet]'"
        ) from error
    synsets = loadmat(data / "meta.mat", squeeze_me=True)["synsets"]
    leaves = synsets[synsets["num_children"] == 0]
    wnids = {int(leaf["ILSVRC2012_ID"]): str(leaf["WNID"]) for leaf in leaves}
    answers = (data / "ILSVRC2012_validation_ground_truth.txt").read_text().split()
    names = {str(leaf["WNID"]): tuple(str(leaf["words"]).split(", ")) for leaf in leaves}
    return names, [wnids[int(answer)] for answer in answers]


class ImageNetFiles:
    """Of several processes, one unpacks. Nothing appears in `root` until it is whole."""

    def __init__(self, root: str, archives: dict[str, tuple[str, str]]) -> None:
        self.root, self._archives = root, archives
        self._meta_path = os.path.join(root, "meta.bin")
        self._unpack("devkit", self._meta_path)
        self._names, self._answers = _read_meta(self._meta_path)

    def names_of(self, wnid: str) -> tuple[str, ...]:
        if wnid not in self._names:
            raise DatasetError(f"[{_OP}] the folder {wnid!r} is not a class in {self._meta_path}")
        return self._names[wnid]

    def unpacked(self, split: str) -> str:
        folder = os.path.join(self.root, split)
        self._unpack(split, folder)
        return folder

    def _unpack(self, part: str, target: str) -> None:
        if os.path.exists(target):
            return
        name, md5 = self._archives[part]
        archive = os.path.join(self.root, name)
        if not os.path.isfile(archive):
            raise DatasetError(
                f"[{_OP}] neither {target} nor {archive} exists; get the archive from image-net.org"
            )
        with scratch_folder(self.root, f"{_OP} {part}") as scratch:
            if os.path.exists(target):
                return
            if not check_integrity(archive, md5):
                raise DatasetError(f"[{_OP}] {archive} is damaged: its MD5 is not {md5}")
            folder = os.path.join(scratch, part)
            extract_archive(archive, folder)
            finished = self._arranged(part, folder)
            if not os.path.exists(target):  # Without locks, another may have finished first.
                os.rename(finished, target)

    def _arranged(self, part: str, folder: str) -> str:
        files = sorted(Path(folder).iterdir())
        if part == "devkit":
            meta = _read_devkit(Path(folder, "ILSVRC2012_devkit_t12", "data"))
            _write_meta(f"{folder}.bin", meta)
            return f"{folder}.bin"
        if part == "train":
            for archive in files:
                extract_archive(archive, archive.with_suffix(""), remove_finished=True)
            return folder
        if len(files) != len(self._answers):
            raise DatasetError(
                f"[{_OP}] there are {len(files)} validation images, but {self._meta_path} has "
                f"classes for {len(self._answers)}"
            )
        for image, wnid in zip(files, self._answers, strict=True):
            home = Path(path_under(_OP, folder, wnid, self._meta_path))
            home.mkdir(exist_ok=True)
            image.rename(home / image.name)
        return folder
