"""WebDataset's tar shards."""

import contextlib
import functools
import itertools
import warnings
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

from ... import _core
from ..._files.storage import Access, find_files
from ..._loader.batches.routing import locate
from ..._loader.batches.sample_errors import SkippedSample, SkippedSampleWarning
from ..._support.errors import ValidationError
from ..._support.exhaustion import is_out_of_resources
from ..._support.limits import check_limit
from ..._support.typing import PathLike
from .._cache import DecodedCache
from .._file_dataset import ReadSettings
from ..vision import Transform
from .base import PieceDataset
from .disk_cache import ShardCache, checked_cache
from .shelf import Shelf
from .tar_members import WholeShards, image_endings, name_what_is_left_out, targets_of

_INDEXING_THREADS = 8  # They wait on the disk.


class TarShards(PieceDataset):
    """(image, target) from uncompressed tar files, where `x.jpg` and `x.cls` are one sample.

    `shards` is a file, a folder of `.tar` files, a URL, a pattern such as "train-{000..127}.tar" or
    "train-*.tar", or a list of those. `target` is the target's extension: "cls" gives an int, "txt"
    a string, "json" what it holds, and any other its bytes. With None, the target is the sample's
    key. `image` is the image's extension, where a sample has several images.

    Of local files, only the headers are read at first. Samples then have indices, so any sampler
    works. Shards behind URLs are read whole as an epoch comes to them, so they have no length: use
    our loader's own order, or a `ShardSampler`. `storage_options` go to fsspec.

    `on_error="skip"` leaves out a shard that is cut short, damaged or unreadable, warns, and lists
    it in `skipped`.
    """

    def __init__(
        self,
        shards: PathLike | Iterable[PathLike],
        transform: Transform | None = None,
        target_transform: Transform | None = None,
        *,
        target: str | None = "cls",
        image: str | None = None,
        cache: DecodedCache | None = None,
        apply_exif_orientation: bool = False,
        allow_truncated: bool = False,
        on_error: Literal["raise", "skip"] = "raise",
        storage_options: Mapping[str, Any] | None = None,
        retries: int = 8,
        disk_cache: ShardCache | None = None,
    ) -> None:
        if on_error not in ("raise", "skip"):
            raise ValidationError(
                f"[TarShards] on_error is {on_error!r}; it must be 'raise' or 'skip'"
            )
        super().__init__(None, transform=transform, target_transform=target_transform)
        self._settings = ReadSettings(cache, apply_exif_orientation, allow_truncated)
        self._reader()
        self._target = None if target is None else target.removeprefix(".")
        endings = image_endings(image)
        files = find_files(
            shards, ".tar", Access("TarShards", dict(storage_options or {}), retries)
        )
        paths, disk_cache = [file.name for file in files], checked_cache("TarShards", disk_cache)
        if any(file.url for file in files):
            self.shards = paths
            self._stream(WholeShards(files, endings, self._target, disk_cache, not image), on_error)
            return
        with ThreadPoolExecutor(_INDEXING_THREADS) as pool:
            found = list(pool.map(lambda p: _indexed(p, endings, self._target, on_error), paths))
        self.skipped = [each for each in found if isinstance(each, SkippedSample)]
        self._indices = [each for each in found if isinstance(each, _core.Shard)]
        self.shards = [p for p, i in zip(paths, found, strict=True) if isinstance(i, _core.Shard)]
        self.cumulative_sizes = list(itertools.accumulate(map(len, self._indices)))
        if not any(self.cumulative_sizes):
            cause = f"; the first bad shard gave {self.skipped[0].error}" if self.skipped else ""
            raise ValidationError(f"[TarShards] there is no sample in {shards!r}{cause}")
        check_limit("max_dataset_size", "TarShards", "the number of samples", len(self))
        for each in self.skipped:
            warnings.warn(str(each), SkippedSampleWarning, stacklevel=2)
        if not image:
            name_what_is_left_out(zip(self.shards, self._indices, strict=True))

    def _stream(self, source: WholeShards, on_error: str) -> None:
        if self._settings.cache is not None:
            raise ValidationError(
                "[TarShards] a DecodedCache needs local files; disk_cache keeps shards from URLs"
            )
        size = None
        with contextlib.suppress(*[FileNotFoundError] * (on_error == "skip")):
            size = source.files[0].stamp().size
        self._shelf = Shelf(source, [None] * len(source.files), size, on_error == "skip")
        self.skipped = self._shelf.skipped

    @functools.cached_property
    def skipped(self) -> list[SkippedSample]:
        """The shards that `on_error="skip"` left out. Local ones are not in `shards`."""
        return []  # For a pickle that is older than the option.

    def _left_out(self) -> list[SkippedSample]:
        return self.skipped

    def __len__(self) -> int:
        return super().__len__() if self._shelf else self.cumulative_sizes[-1]

    def extra_repr(self) -> str:
        """The number of shards, for `repr`."""
        return f"Shards: {len(self.shards)}"

    def _places(self, indices: Sequence[int]) -> list[tuple[_core.Shard, int]]:
        located = (locate(self.cumulative_sizes, index) for index in indices)
        return [(self._indices[shard], within) for shard, within in located]

    def _file_of(self, index: int) -> str:
        if self._shelf:
            return super()._file_of(index)
        shard, within = locate(self.cumulative_sizes, index)
        return f"{self.shards[shard]}:{self._indices[shard].name(within)}"

    def _inputs(self, indices: Sequence[int]) -> _core.Inputs:
        if self._shelf:
            return super()._inputs(indices)
        return _core.shard_inputs(self._places(indices))

    def _targets(self, indices: Sequence[int]) -> list[Any]:
        if self._shelf:
            return super()._targets(indices)
        places = self._places(indices)
        return targets_of(places, self._target, lambda place: self._file_of(indices[place]))


def _indexed(
    path: str, endings: list[str], target: str | None, on_error: str
) -> _core.Shard | SkippedSample:
    try:
        return _core.index_shard(path, endings, target)
    except (ValidationError, OSError) as error:
        # A shard with more samples than the limit allows is sound.
        if is_out_of_resources(error) or "limits.max_dataset_size" in str(error):
            raise
        if on_error == "skip":
            return SkippedSample(None, path, f"{type(error).__name__}: {error}")
        advice = "on_error='skip' leaves such shards out"
        if isinstance(error, OSError):
            raise OSError(error.errno, f"{error.strerror} ({advice})", error.filename) from None
        raise ValidationError(f"{error} ({advice})") from None
