"""Saying which sample an error belongs to."""

from enum import Enum
from typing import Any, NamedTuple

from ..._support.errors import printable
from .routing import shares_of


class SkippedSample(NamedTuple):
    """A sample, or a whole shard, that `on_error="skip"` left out."""

    sample: Any
    """Its index in the loader's dataset, or None for a shard."""
    file: str | None
    error: str

    def __str__(self) -> str:
        what = "a shard" if self.sample is None else f"sample {self.sample}"
        return f"skipped {what}{_unless_in(self.error, self.file)}: {printable(self.error)}"


class SkippedSampleWarning(UserWarning):
    """`on_error="skip"` left a sample or a shard out."""

    __module__ = "pyflame_vision.datasets"


def _unless_in(text: str, file: str | None) -> str:
    return "" if file is None or printable(file) in printable(text) else f" ({printable(file)})"


def _is_just_text(error: Exception) -> bool:
    match error.args:
        case [str(text)]:
            return str(error) in (text, printable(text))
    return False


def place_in_batch(error: Exception) -> int | None:
    """For an error of the native job or of collating, which of the batch's samples raised it."""
    place: int | None = vars(error).pop("_position_in_batch", None)
    return place


def _file_of(dataset: Any, index: Any) -> str | None:
    try:
        ((source, (within,), _),) = shares_of(dataset, [index])
        name: str = type(source)._file_of(source, within)
    except (AttributeError, LookupError, TypeError, ValueError):
        return None
    return name


def name_sample(error: Exception, dataset: Any, index: Any) -> SkippedSample:
    """Add the sample and its file to an error's text, or as a note where the text is structured."""
    file, text = _file_of(dataset, index), str(error)
    if isinstance(index, int) and not isinstance(index, bool | Enum):
        index = int(index)  # It may be one that keeps a shard in memory.
    record = SkippedSample(index, file, f"{type(error).__name__}: {text}")
    where = f"sample {index}{_unless_in(text, file)}"
    if isinstance(error, OSError) and error.strerror:
        error.strerror = f"{where}: {error.strerror}"
        error.args = (error.errno, error.strerror)
    elif _is_just_text(error):
        error.args = (f"{where}: {text}",)
    else:
        error.add_note(f"while loading {where}")
    return record
