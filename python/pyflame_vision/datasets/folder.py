"""Datasets of files, sorted into one folder per class."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import PIL.Image

from .. import _core
from .._errors import ValidationError
from .._lazy import LazyImage
from ..io._decode import PathLike, open_native
from ..transforms._base import fused_step
from ..transforms._compose import ComposeBase
from . import _native_batch
from ._native_batch import BatchKey, FileBatch
from ._vision import Transform, VisionDataset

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
    """The sorted names of the folders in `directory`, and their indices. Dot-names are skipped."""
    classes = _core.list_classes(os.fsdecode(directory))
    if not classes:
        raise FileNotFoundError(f"[ImageFolder] {os.fsdecode(directory)} holds no class folder")
    return classes, {name: index for index, name in enumerate(classes)}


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
        _, class_to_idx = find_classes(root)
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
            paths = [path for path in paths if is_valid_file(path)]
        if not paths:
            empty.append(name)
        samples += [(path, label) for path in paths]
    if empty and not allow_empty:
        wanted = "" if endings is None else f" ending in {', '.join(endings)}"
        raise FileNotFoundError(
            f"[ImageFolder] in {root}, the classes {', '.join(empty)} have no file{wanted}; "
            "allow_empty=True accepts that"
        )
    return samples


def _open_picture(path: PathLike) -> LazyImage:
    picture = open_native(os.fsdecode(path), "RGB", False).as_kind(_core.Kind.PICTURE)
    return LazyImage(picture, None, stays_lazy=False)


def pil_loader(path: PathLike) -> PIL.Image.Image:
    """The file as an RGB PIL image."""
    picture: PIL.Image.Image = _open_picture(path).eval()
    return picture


def default_loader(path: PathLike) -> Any:
    """The file as an RGB PIL image."""
    return pil_loader(path)


class DatasetFolder(VisionDataset):
    """The files of root/class/..., each read by `loader`, with its class's index as the target."""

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
        self.classes, self.class_to_idx = self.find_classes(self.root)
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
        return find_classes(directory)

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> Any:
        path, target = self.samples[index]
        transform = self.transform
        if (
            self._reads_pictures()
            and isinstance(transform, ComposeBase)
            and transform._is_unchanged()
        ):
            sample = transform(_open_picture(path))  # Its first steps decode only what they need.
        else:
            sample = self.loader(path)
            if transform is not None:
                sample = transform(sample)
        return sample, self._target(target)

    def _reads_pictures(self) -> bool:
        return self.loader is default_loader or self.loader is pil_loader

    def _target(self, target: Any) -> Any:
        return target if self.target_transform is None else self.target_transform(target)

    def _load_natively(self, indices: Sequence[int], key: BatchKey | None) -> FileBatch | None:
        """The samples in one native call, unless some Python code must see each of them."""
        if type(self).__getitem__ is not DatasetFolder.__getitem__ or not self._reads_pictures():
            return None
        step = fused_step(self.transform)
        if step is None:
            return None
        chosen = [self.samples[index] for index in indices]
        images = _native_batch.load([os.fsdecode(path) for path, _ in chosen], indices, step, key)
        return FileBatch(images, [self._target(target) for _, target in chosen])

    @property
    def __getitems__(self) -> Callable[[Sequence[int]], list[Any]]:
        """Loads a list of indices at once. torch's DataLoader looks for this."""
        # A wrapper that forwards unknown attributes would have its own __getitem__ bypassed.
        if sys._getframe(1).f_code.co_name == "__getattr__":
            raise AttributeError("__getitems__")
        return self._load_many

    def _load_many(self, indices: Sequence[int]) -> list[Any]:
        batch = self._load_natively(indices, None)
        return [self[index] for index in indices] if batch is None else batch.samples()


class ImageFolder(DatasetFolder):
    """The images of root/class/..., as RGB, with each class's index as the target.

    With one of our transforms, a loader reads, decodes and transforms each batch in one native
    call, and writes each image straight into its place.
    """

    def __init__(
        self,
        root: PathLike,
        transform: Transform | None = None,
        target_transform: Transform | None = None,
        loader: Callable[[str], Any] = default_loader,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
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
