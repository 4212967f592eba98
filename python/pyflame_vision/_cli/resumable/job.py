"""Writing one part, in this process or on another machine."""

import abc
import dataclasses
import os
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from ..loading import Failure
from .output import Output
from .receipt import AnyPart, Receipt, digest_of

Advance: TypeAlias = Callable[[int], object]
"""Is told how many more images have been handled."""


class Drafted(NamedTuple):
    names: list[str]
    """In the output folder. In the draft folder, each file is named by its place in this list."""
    images: int
    skipped: dict[str, str]


@dataclasses.dataclass(frozen=True)
class PartJob(abc.ABC):
    output: Output
    skip_bad: bool

    def write(self, part: AnyPart, threads: int, advance: Advance) -> Receipt:
        try:
            with self.output.draft() as draft:
                names, images, skipped = self._draft(part, draft, threads, advance)
                paths = [f"{draft}/{place}" for place in range(len(names))]
                sizes = dict(zip(names, map(os.path.getsize, paths), strict=True))
                receipt = Receipt(
                    part.number, part.fingerprint, images, sizes, skipped, digest_of(paths)
                )
                self.output.commit(receipt, paths)
        except OSError as error:
            if error.errno is not None:  # A failed write names no file.
                error.filename = error.filename or self.output.root
            raise
        return receipt

    @abc.abstractmethod
    def _draft(self, part: Any, draft: str, threads: int, advance: Advance) -> Drafted:
        """Computes the part, and writes its files into the folder `draft`."""

    def _cause_of_skipping(self, failure: Failure, path: str) -> str:
        """Raises, unless bad files are skipped."""
        if self.skip_bad:
            return failure.cause
        error = failure.error(path)
        error.add_note("Mend or remove it, or pass --skip-bad; the next run goes on from here.")
        raise error
