"""Datasets of files, sorted into one folder per class."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import PIL.Image

from .. import _core
from .._support.errors import ValidationError, printable
from .._support.typing import PathLike
from ..io import decode_image, read_image
from ._cache import DecodedCache
from ._classes import class_folders
from ._file_dataset import FileDataset, ReadSettings, evaluated
from .vision import Transform

__all__ = [
    "IMG_EXTENSIONS",
    "DatasetFolder",
    "ImageFolder",
    "default_loader",
    "find_classes",
    "has_file_allowed_extension",
    "is_image_file",
    "make_dataset",
    "pil_loader",
]

IMG_EXTENSIONS = tuple(_core.image_extensions())

Extensions = str | Sequence[str]


def _as_list(extensions: Extensions) -> list[str]:
    return [extensions] if isinstance(extensions, str) else list(extensions)


def has_file_allowed_extension(filename: str, extensions: Extensions) -> bool:
    """Whether the name ends in one of the extensions, in any case."""
    return filename.lower().endswith(tuple(ending.lower() for ending in _as_list(extensions)))


def is_image_file(filename: str) -> bool:
    """Whether the name ends in one of IMG_EXTENSIONS."""
    return has_file_allowed_extension(filename, IMG_EXTENSIONS)


def find_classes(directory: PathLike) -> tuple[list[str], dict[str, int]]:
    """The sorted names of the folders in `directory`, and their indices.

    A dot-folder counts if it holds an image, unless it is a tool's, as `.ipynb_checkpoints` is.
    """
    return _find_classes(os.fsdecode(directory), IMG_EXTENSIONS, None, allow_empty=False)


def _find_classes(
    root: str,
    extensions: Extensions | None,
    is_valid_file: Callable[[str], bool] | None,
    allow_empty: bool,
) -> tuple[list[str], dict[str, int]]:
    def takes(path: str) -> bool:
        if is_valid_file is not None:
            return _may_be_sample(path) and is_valid_file(path)
        return has_file_allowed_extension(path, extensions or ())

    classes = class_folders(root, takes, allow_empty)
    if not classes:
        raise FileNotFoundError(printable(f"[ImageFolder] {root} holds no class folder"))
    return classes, {name: index for index, name in enumerate(classes)}


def _may_be_sample(path: str) -> bool:
    """`is_valid_file` is not asked about the likes of `.gitkeep`."""
    return not path.startswith(".", path.rfind("/") + 1) or is_image_file(path)


def make_dataset(
    directory: PathLike,
    class_to_idx: dict[str, int] | None = None,
    extensions: Extensions | None = None,
    is_valid_file: Callable[[str], bool] | None = None,
    allow_empty: bool = False,
) -> list[tuple[str, int]]:
    """(path, class index) for each file, chosen by `extensions` or by `is_valid_file`."""
    root = os.path.expanduser(os.fsdecode(directory))
    if class_to_idx is None:
        _, class_to_idx = _find_classes(root, extensions, is_valid_file, allow_empty)
    if not class_to_idx:
        raise ValidationError("[make_dataset] class_to_idx is empty")
    if (extensions is None) == (is_valid_file is None):
        raise ValidationError("[make_dataset] give exactly one of extensions and is_valid_file")

    endings = None if extensions is None else _as_list(extensions)
    samples: list[tuple[str, int]] = []
    empty = []
    for name, label in sorted(class_to_idx.items()):
        folder = os.path.join(root, name)
        if not os.path.isdir(folder):
            empty.append(name)
            continue
        paths = _core.list_files(folder, endings)
        if is_valid_file is not None:
            paths = [path for path in paths if _may_be_sample(path) and is_valid_file(path)]
        if not paths:
            empty.append(name)
        samples += [(path, label) for path in paths]
    if empty and not allow_empty:
        wanted = "" if endings is None else f" ending in {', '.join(endings)}"
        raise FileNotFoundError(
            printable(
                f"[ImageFolder] in {root}, the classes {', '.join(empty)} have no file{wanted}"
            )
            + "; allow_empty=True accepts that"
        )
    return samples


def pil_loader(path: PathLike) -> PIL.Image.Image:
    """The file as an RGB PIL image."""
    inputs = _core.file_inputs([os.fsdecode(path)])
    picture: PIL.Image.Image = evaluated(ReadSettings().reader().open_first(inputs))
    return picture


def default_loader(path: PathLike) -> Any:
    """The file as an RGB PIL image."""
    return pil_loader(path)


class DatasetFolder(FileDataset):
    """The files of root/class/..., each read by `loader`, with its class's index as the target.

    `classes` lists the folders' names, and `class_to_idx` gives their indices. `samples` lists each
    file as (path, index), and `targets` just the indices.
    """

    # extensions, is_valid_file and allow_empty, which decide whether a dot-folder is a class.
    _choice: tuple[Extensions | None, Callable[[str], bool] | None, bool] = (
        IMG_EXTENSIONS,
        None,
        False,
    )

    def __init__(
        self,
        root: PathLike,
        loader: Callable[[str], Any],
        extensions: Extensions | None = None,
        transform: Transform | None = None,
        target_transform: Transform | None = None,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self._choice = extensions, is_valid_file, allow_empty
        self.classes, self.class_to_idx = self.find_classes(self.root)
        del self._choice  # A lambda in it would keep the dataset from being pickled.
        self.samples = self.make_dataset(
            self.root,
            class_to_idx=self.class_to_idx,
            extensions=extensions,
            is_valid_file=is_valid_file,
            allow_empty=allow_empty,
        )
        self.loader = loader
        self.extensions = extensions
        self.targets = [sample[1] for sample in self.samples]

    make_dataset = staticmethod(make_dataset)

    def find_classes(self, directory: PathLike) -> tuple[list[str], dict[str, int]]:
        """Override this to choose or rename classes."""
        return _find_classes(os.fsdecode(directory), *self._choice)

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> Any:
        path, target = self.samples[index]
        reader = self._reader()
        if reader is None:
            return self._transformed(self.loader(path), target)
        return self._opened(reader, _core.file_inputs([os.fsdecode(path)]), target)

    _plain_getitem = __getitem__

    def _reader(self) -> _core.Reader | None:
        if self.loader is default_loader or self.loader is pil_loader:
            return self._settings.reader()
        if self.loader is decode_image or self.loader is read_image:
            return self._settings.reader(_core.ReadMode.UNCHANGED, _core.Kind.TENSOR)
        return None

    def _file_of(self, index: int) -> str:
        return os.fsdecode(self.samples[index][0])

    def _inputs(self, indices: Sequence[int]) -> _core.Inputs:
        return _core.file_inputs([self._file_of(index) for index in indices])

    def _targets(self, indices: Sequence[int]) -> list[Any]:
        return [self.samples[index][1] for index in indices]


class ImageFolder(DatasetFolder):
    """The images of root/class/..., as RGB, with each class's index as the target.

    With one of our transforms, a loader reads, decodes and transforms each batch in one native
    call, and writes each image straight into its place. With a `cache`, only the first epoch
    decodes. `allow_truncated` accepts files that end early.
    """

    def __init__(
        self,
        root: PathLike,
        transform: Transform | None = None,
        target_transform: Transform | None = None,
        loader: Callable[[str], Any] = default_loader,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
        *,
        cache: DecodedCache | None = None,
        apply_exif_orientation: bool = False,
        allow_truncated: bool = False,
    ) -> None:
        super().__init__(
            root,
            loader,
            IMG_EXTENSIONS if is_valid_file is None else None,
            transform=transform,
            target_transform=target_transform,
            is_valid_file=is_valid_file,
            allow_empty=allow_empty,
        )
        self.imgs = self.samples
        self._settings = ReadSettings(cache, apply_exif_orientation, allow_truncated)
        if self._reader() is None and self._settings != ReadSettings():
            raise ValidationError(
                "[ImageFolder] cache, apply_exif_orientation and allow_truncated need the default "
                f"loader or io.decode_image, got {loader!r}"
            )
