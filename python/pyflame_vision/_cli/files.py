"""Finding the images that a command was pointed at, and loading them as the loader does."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import PIL.Image

from .. import _core
from .._arrays import is_array
from .._errors import ValidationError
from ..datasets._draws import Draws, Place, Seeding
from ..datasets._fetch import Fetcher, NoBatch, Task
from ..datasets._file_dataset import ReadSettings
from ..datasets._keys import BatchKey
from ..datasets._vision import Transform
from ..datasets.folder import IMG_EXTENSIONS, ImageFolder, is_image_file
from ..transforms._base import fused_step
from .report import cause_of


class Folder(NamedTuple):
    """The images in `ImageFolder`'s order. Without class folders, they are one nameless class."""

    root: str
    classes: list[str]
    names: list[str]
    """Paths from the root."""
    labels: list[int]
    ignored: dict[str, str]
    """The other files, each with the reason."""

    @staticmethod
    def scan(root: str) -> "Folder":
        prefix = os.path.join(root, "")
        classes = _core.list_classes(root)
        listed = [path.removeprefix(prefix) for path in _core.list_files(root, None)]
        ignored = dict.fromkeys(listed, "its ending is not an image's")
        images = list(filter(is_image_file, listed))
        if not any("/" in name for name in images):
            classes = []
        label_of = {name: label for label, name in enumerate(classes)}
        names = []
        for name in images:
            if classes and "/" not in name:
                ignored[name] = "it is in no class folder"
            else:
                names.append(name)
                del ignored[name]
        if not names:
            raise ValidationError(f"{root} holds no file ending in {', '.join(IMG_EXTENSIONS)}")
        names.sort(key=lambda name: label_of.get(name.partition("/")[0], 0))
        labels = [label_of.get(name.partition("/")[0], 0) for name in names]
        return Folder(root, classes, names, labels, ignored)


def images_named(sources: Sequence[str]) -> list[str]:
    """Each file that is named, and the images anywhere below each folder."""
    paths = []
    for source in sources:
        os.stat(source)
        found = _core.list_files(source, IMG_EXTENSIONS) if os.path.isdir(source) else [source]
        if not found:
            raise ValidationError(f"{source} holds no file ending in {', '.join(IMG_EXTENSIONS)}")
        paths += found
    return paths


class Unreadable(NamedTuple):
    cause: str


class _Files(ImageFolder):
    """Any list of files, as a dataset of (image, its index)."""

    def __init__(self, paths: Sequence[str], transform: Transform | None, upright: bool) -> None:
        self._paths = paths
        super().__init__("", transform, apply_exif_orientation=upright)

    def find_classes(self, directory: Any) -> tuple[list[str], dict[str, int]]:
        return [], {}

    def make_dataset(self, *args: Any, **options: Any) -> list[tuple[str, int]]:
        return [(path, index) for index, path in enumerate(self._paths)]


def load(
    paths: Sequence[str], transform: Transform | None, key: BatchKey, upright: bool
) -> list[Any]:
    """Each file's result, or `Unreadable`. A fault of the transform is raised."""
    dataset = _Files(paths, transform, upright)
    draws = Draws(Place.AMONG_THREADS if fuses(transform) else Place.CONSUMER, Seeding.EACH_SAMPLE)
    fetcher = Fetcher(dataset, list, draws, skip_errors=True)
    loaded = fetcher.fetch(Task(range(len(paths)), key))
    samples = [] if loaded.batch is NoBatch.ALL_SKIPPED else loaded.batch
    results = {index: image for image, index in samples}
    for index, _, error in loaded.skipped:
        cause = _why_unreadable(paths[index])
        if cause is None:  # So it is not the file. Fail again, with the error itself.
            try:
                with draws.batch(key):
                    draws.start(key, index)
                    dataset[index]
            except Exception as fault:
                fault.add_note(f"while transforming {paths[index]}")
                raise
        results[index] = Unreadable(cause or error)
    return [results[index] for index in range(len(paths))]


def fuses(transform: Transform | None) -> bool:
    """If not, its code may draw from global generators, so it needs a thread to itself."""
    return transform is None or fused_step(transform) is not None


def open_picture(path: str, upright: bool) -> _core.Image:
    reader = ReadSettings(apply_exif_orientation=upright).reader()
    return reader.open_first(_core.file_inputs([path]))


def _why_unreadable(path: str) -> str | None:
    try:
        open_picture(path, upright=False).evaluate()
    except (OSError, ValidationError) as error:
        return cause_of(str(error), path)
    return None


def one_image(result: Any, path: str) -> Any:
    """Refuses what else a pipeline may give, such as FiveCrop's tuple."""
    if isinstance(result, Unreadable):
        raise ValidationError(f"{path}: {result.cause}")
    if not (isinstance(result, PIL.Image.Image) or is_array(result)):
        raise TypeError(f"the pipeline must give one image, but gave {type(result).__name__}")
    return result
