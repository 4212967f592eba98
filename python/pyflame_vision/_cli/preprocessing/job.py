"""Computing and writing one part, in this process or on another machine."""

import contextlib
import os
from collections.abc import Callable, Generator, Iterable
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from ..._errors import ValidationError
from ...datasets._keys import BatchKey
from ...io import encode_image
from ..files import Unreadable, fuses, load, one_image
from ..report import shape_text
from ..threads import in_order
from .output import Output, Receipt
from .parts import Part

_FILES_PER_TASK = 16

_Rows = Iterable[tuple[int, NDArray[Any]]]
"""Each image's place in the part, and its values or its encoded bytes."""


class Job(NamedTuple):
    source: str
    output: Output
    transform: Any
    skip_bad: bool

    def write(self, part: Part, threads: int, advance: Callable[[int], object]) -> Receipt:
        skipped: dict[str, str] = {}
        store = _store_shard if self.output.settings.format == "npy" else _store_images
        try:
            with (
                self.output.draft() as draft,
                contextlib.closing(self._rows(part, threads, advance, skipped)) as rows,
            ):
                names = store(part, rows, draft)
                sizes = {name: os.path.getsize(f"{draft}/{i}") for i, name in enumerate(names)}
                count = len(part.names) - len(skipped)
                receipt = Receipt(part.number, part.fingerprint, count, sizes, skipped)
                self.output.commit(receipt, draft)
        except OSError as error:
            error.filename = error.filename or self.output.root  # A failed write names no file.
            raise
        return receipt

    def _rows(
        self, part: Part, threads: int, advance: Callable[[int], object], skipped: dict[str, str]
    ) -> Generator[tuple[int, NDArray[Any]], None, None]:
        starts = range(0, len(part.names), _FILES_PER_TASK)
        threads = threads if fuses(self.transform) else 1
        with contextlib.closing(
            in_order(lambda i: self._results(part, i), starts, threads)
        ) as tasks:
            for start, results in zip(starts, tasks, strict=True):
                for place, result in enumerate(results, start):
                    if not isinstance(result, Unreadable):
                        yield place, result
                    elif self.skip_bad:
                        skipped[part.names[place]] = result.cause
                    else:
                        raise ValidationError(
                            f"{os.path.join(self.source, part.names[place])}: {result.cause}\n"
                            "Mend or remove it, or pass --skip-bad; the next run goes on from here."
                        )
                advance(len(results))

    def _results(self, part: Part, start: int) -> list[NDArray[Any] | Unreadable]:
        settings = self.output.settings
        paths = [os.path.join(self.source, n) for n in part.names[start : start + _FILES_PER_TASK]]
        key = BatchKey(settings.seed, 0, part.start + start)
        images = load(paths, self.transform, key, settings.upright)
        return [
            image if isinstance(image, Unreadable) else self._as_stored(one_image(image, path))
            for path, image in zip(paths, images, strict=True)
        ]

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
            elif (image.shape, image.dtype) != (first.shape, first.dtype):
                raise ValidationError(
                    f"a shard holds images of one shape, but {part.names[places[0]]} gives "
                    f"{shape_text(first.shape)} {first.dtype} and {part.names[place]} gives "
                    f"{shape_text(image.shape)} {image.dtype}; add a crop to the pipeline"
                )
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
