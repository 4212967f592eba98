"""Computing the files of one part."""

import collections
import contextlib
import dataclasses
import os
from collections.abc import Generator, Iterable
from typing import Any, BinaryIO

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from ..._loader.batches.keys import BatchKey
from ..._support.errors import ValidationError
from ...io import encode_image
from ..loading import Failure, attempt, fuses, load
from ..report import shape_text
from ..resumable.job import Advance, Drafted, PartJob
from ..threads import in_order
from .parts import Part

_FILES_PER_TASK = 16

_Rows = Iterable[tuple[int, NDArray[Any]]]
"""Each image's place in the part, and its values or its encoded bytes."""


@dataclasses.dataclass(frozen=True)
class Job(PartJob):
    source: str
    transform: Any

    def _draft(self, part: Part, draft: str, threads: int, advance: Advance) -> Drafted:
        skipped: dict[str, str] = {}
        names = self._store(part, draft, threads, advance, skipped)
        return Drafted(names, part.size - len(skipped), skipped)

    def _store(
        self, part: Part, draft: str, threads: int, advance: Advance, skipped: dict[str, str]
    ) -> list[str]:
        with contextlib.closing(self._rows(part, threads, advance, skipped)) as rows:
            if self.output.settings.format != "npy":
                return _store_images(part, rows, draft)
            shapes = _Shapes(part, self.skip_bad, skipped)
            names = _store_shard(part, shapes.alike(rows), draft)
        if shapes.chose_the_usual():
            return names
        skipped.clear()
        with contextlib.closing(self._rows(part, threads, lambda _: None, skipped)) as rows:
            return _store_shard(part, shapes.alike(rows), draft)

    def _rows(
        self, part: Part, threads: int, advance: Advance, skipped: dict[str, str]
    ) -> Generator[tuple[int, NDArray[Any]], None, None]:
        starts = range(0, len(part.names), _FILES_PER_TASK)
        threads = threads if fuses(self.transform) else 1
        with contextlib.closing(
            in_order(lambda i: self._results(part, i), starts, threads)
        ) as tasks:
            for start, results in zip(starts, tasks, strict=True):
                for place, result in enumerate(results, start):
                    if isinstance(result, Failure):
                        path = os.path.join(self.source, name := part.names[place])
                        skipped[name] = self._cause_of_skipping(result, path)
                    else:
                        yield place, result
                advance(len(results))

    def _results(self, part: Part, start: int) -> list[NDArray[Any] | Failure]:
        settings = self.output.settings
        paths = [os.path.join(self.source, n) for n in part.names[start : start + _FILES_PER_TASK]]
        key = BatchKey(settings.seed, 0, part.start + start)
        images = load(paths, self.transform, key, settings.upright)
        return [attempt(self._as_stored, image) for image in images]

    def _as_stored(self, image: Any) -> NDArray[Any]:
        settings = self.output.settings
        if settings.format == "npy":
            return np.ascontiguousarray(image)
        pixels = np.asarray(image)
        if pixels.dtype != np.uint8:
            raise TypeError(
                f"an image file holds uint8, but the pipeline gives {pixels.dtype}; leave out "
                "ToTensor and Normalize, or use --format npy"
            )
        source = pixels if isinstance(image, PIL.Image.Image) else image
        return np.asarray(encode_image(source, settings.format, settings.quality or 100))


class _Shapes:
    """A shard holds images of one shape and dtype. Those that differ from most can be skipped."""

    def __init__(self, part: Part, skip_bad: bool, skipped: dict[str, str]) -> None:
        self._names, self._skip_bad, self._skipped = part.names, skip_bad, skipped
        self._counts = collections.Counter[str]()
        self._first_with: dict[str, str] = {}
        self._chosen: str | None = None

    def alike(self, rows: _Rows) -> _Rows:
        for place, image in rows:
            shape = f"{shape_text(image.shape)} {image.dtype}"
            self._chosen = self._chosen or shape
            self._counts[shape] += 1
            self._first_with.setdefault(shape, self._names[place])
            if shape == self._chosen:
                yield place, image
            elif self._skip_bad:
                self._skipped[self._names[place]] = f"it gives {shape}, and most {self._chosen}"
            else:
                raise self._mixed()

    def chose_the_usual(self) -> bool:
        """If the first image was the odd one, the usual shape is chosen for another pass."""
        if not self._counts:
            return True
        ((usual, count),) = self._counts.most_common(1)
        if 2 * count <= self._counts.total():
            raise self._mixed()
        first, self._chosen = self._chosen, usual
        return first == usual

    def _mixed(self) -> ValidationError:
        one, other, *_ = (f"{name} gives {shape}" for shape, name in self._first_with.items())
        return ValidationError(
            f"a shard holds images of one shape, but {one} and {other}; add a crop to the pipeline"
        )


def _store_images(part: Part, rows: _Rows, draft: str) -> list[str]:
    names: list[str] = []
    for place, encoded in rows:
        with open(f"{draft}/{len(names)}", "wb") as file:
            file.write(encoded.data)
        names.append(part.image_names[place])
    return names


def _store_shard(part: Part, rows: _Rows, draft: str) -> list[str]:
    """Row by row, since a shard of large images may not fit in memory."""
    places: list[int] = []
    with open(f"{draft}/0", "wb") as file:
        for place, image in rows:
            if not places:
                first = image
                _write_header(file, first, 0)
            file.write(image.data)
            places.append(place)
        if not places:
            return []
        _write_header(file, first, len(places))
    for number, column in enumerate((np.array(part.labels), np.array(part.names)), 1):
        with open(f"{draft}/{number}", "wb") as file:
            np.save(file, column[places])
    return [f"{kind}-{part.number:05}.npy" for kind in ("images", "labels", "paths")]


def _write_header(file: BinaryIO, row: NDArray[Any], count: int) -> None:
    """NumPy pads it, so that its length does not depend on the count."""
    file.seek(0)
    header = {"descr": row.dtype.str, "fortran_order": False, "shape": (count, *row.shape)}
    np.lib.format.write_array_header_1_0(file, header)
