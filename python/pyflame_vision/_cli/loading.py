"""Loading files as the loader does, with each one's failure kept apart."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import PIL.Image

from .. import _core
from .._arrays.plain import is_array
from .._loader.batches.draws import Draws, Place, Seeding
from .._loader.batches.fetch import Fetcher, NoBatch, Task
from .._loader.batches.keys import BatchKey
from .._support.errors import CudaError, ValidationError, printable
from .._support.exhaustion import is_out_of_resources
from ..datasets._file_dataset import ReadSettings
from ..datasets.folder import ImageFolder
from ..datasets.vision import Transform
from ..transforms._engine.base import fused_step
from .report import cause_of

_Result = TypeVar("_Result")


class Failure(NamedTuple):
    """Stands for a sample that gave no result."""

    cause: str
    fault: Exception | None = None
    """What was raised, if the file itself is sound."""

    def error(self, path: str) -> Exception:
        if self.fault is None:
            return ValidationError(f"{path}: {self.cause}")
        # A StopIteration cannot pass through the generators that the commands are made of.
        error = RuntimeError(self.cause) if isinstance(self.fault, StopIteration) else self.fault
        error.add_note(printable(f"while transforming {path}"))
        return error


@contextlib.contextmanager
def _kept_in(errors: list[Exception]) -> Iterator[None]:
    """What the machine lacks is no sample's fault, and is raised."""
    try:
        yield
    except SystemExit as ending:  # Or the command would end in silence, perhaps with code 0.
        errors.append(RuntimeError(f"the pipeline called sys.exit({ending.code!r})"))
    except Exception as error:
        if isinstance(error, CudaError) or is_out_of_resources(error):
            raise
        errors.append(error)


def attempt(step: Callable[[Any], _Result], sample: Any) -> _Result | Failure:
    """The step's result, or the sample's failure, there or earlier."""
    if isinstance(sample, Failure):
        return sample
    errors: list[Exception] = []
    with _kept_in(errors):
        return step(sample)
    return Failure(f"{type(errors[0]).__name__}: {errors[0]}".removesuffix(": "), errors[0])


class Files(ImageFolder):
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
    """Each file's image, or a `Failure`."""
    return load_from(Files(paths, transform, upright), range(len(paths)), key)


def load_from(dataset: Any, indices: Sequence[int], key: BatchKey) -> list[Any]:
    """The image of each sample of one of our datasets of files, or a `Failure`."""
    place = Place.AMONG_THREADS if fuses(dataset.transform) else Place.CONSUMER
    draws = Draws(place, Seeding.EACH_SAMPLE)
    results = {}
    with contextlib.suppress(SystemExit):  # Loading each alone tells which one it was.
        loaded = Fetcher(dataset, list, draws, skip_errors=True).fetch(Task(indices, key))
        if loaded.batch is not NoBatch.ALL_SKIPPED:
            skipped = {each.sample for each in loaded.skipped}
            kept = (index for index in indices if index not in skipped)
            results = {index: image for index, (image, _) in zip(kept, loaded.batch, strict=True)}

    def alone(offset: int) -> Any:
        with draws.batch(key):
            draws.start(key, offset)
            return dataset[indices[offset]][0]

    for offset, index in enumerate(indices):
        if index not in results:  # The loader keeps only an error's text.
            results[index] = _unreadable(dataset, index) or attempt(alone, offset)
    return [attempt(_one_image, results[index]) for index in indices]


def fuses(transform: Transform | None) -> bool:
    """If not, its code may draw from global generators, so it needs a thread to itself."""
    return transform is None or fused_step(transform) is not None


def open_picture(path: str, upright: bool) -> _core.Image:
    reader = ReadSettings(apply_exif_orientation=upright).reader()
    return reader.open_first(_core.file_inputs([path]))


def _unreadable(dataset: Any, index: int) -> Failure | None:
    errors: list[Exception] = []
    with _kept_in(errors):
        dataset._reader().open_first(dataset._inputs([index])).evaluate()
    return Failure(cause_of(str(errors[0]), dataset._file_of(index))) if errors else None


def _one_image(result: Any) -> Any:
    """Refuses what else a pipeline may give, such as FiveCrop's tuple."""
    if not (isinstance(result, PIL.Image.Image) or is_array(result)):
        raise TypeError(f"the pipeline must give one image, but gave {type(result).__name__}")
    return result
