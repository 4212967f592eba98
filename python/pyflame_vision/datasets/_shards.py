"""WebDataset's tar shards."""

import functools
import glob
import itertools
import json
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._frameworks.distributed import has_process_group
from .._loader.batches.routing import locate
from .._loader.batches.sample_errors import SkippedSample, SkippedSampleWarning
from .._loader.samplers import DistributedSampler, check_positive, permutation
from .._random import Generator
from .._support.errors import ValidationError, printable
from .._support.exhaustion import is_out_of_resources
from .._support.limits import check_limit
from .._support.typing import PathLike
from ..io._formats import decodable_extensions
from ._cache import DecodedCache
from ._file_dataset import FileDataset, ReadSettings
from .vision import Transform

_PARSERS: dict[str, Callable[[bytes], Any]] = {
    **dict.fromkeys(("cls", "cls2", "class", "index", "id"), int),
    **dict.fromkeys(("txt", "text"), bytes.decode),
    "json": json.loads,
}
_NO_IMAGE = re.compile(rf"\.[^.]*|README|LICEN[CS]E|.*\.(md|csv|{'|'.join(_PARSERS)})", re.I)
_MOST_NAMED = 5
_INDEXING_THREADS = 8  # They wait on the disk.


class TarShards(FileDataset):
    """(image, target) from uncompressed tar files, where `x.jpg` and `x.cls` are one sample.

    `shards` is a file, a folder of `.tar` files, a pattern such as "train-{000..127}.tar" or
    "train-*.tar", or a list of those. `target` is the target's extension: "cls" gives an int, "txt"
    a string, "json" what it holds, and any other its bytes. With None, the target is the sample's
    key. `image` is the image's extension, where a sample has several images.

    Only the headers are read at first. Samples then have indices, so any sampler works.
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
    ) -> None:
        if on_error not in ("raise", "skip"):
            raise ValidationError(
                f"[TarShards] on_error is {on_error!r}; it must be 'raise' or 'skip'"
            )
        super().__init__(None, transform=transform, target_transform=target_transform)
        self._settings = ReadSettings(cache, apply_exif_orientation, allow_truncated)
        self._reader()
        self._target = None if target is None else target.removeprefix(".")
        # Of a sample's several images, the first in this order is read.
        usual_first = dict.fromkeys([*_core.image_extensions(), *decodable_extensions()])
        endings = [ending.removeprefix(".") for ending in ([image] if image else usual_first)]
        patterns = [shards] if isinstance(shards, str | os.PathLike) else shards
        paths = [os.path.abspath(p) for pattern in patterns for p in _expand(os.fsdecode(pattern))]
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
            self._name_what_is_left_out()

    def _name_what_is_left_out(self) -> None:
        names = [
            f"{path}:{name}"
            for path, shard in zip(self.shards, self._indices, strict=True)
            for name in shard.left_out()
            if not _NO_IMAGE.fullmatch(name.rpartition("/")[2])
        ]
        if names:
            rest = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
            text = (
                f"[TarShards] left out {', '.join(names[:_MOST_NAMED])}{rest}: no image has such "
                "an ending (`image` can name another), or the folder is a tool's or holds metadata"
            )
            warnings.warn(printable(text), SkippedSampleWarning, stacklevel=3)

    @functools.cached_property
    def skipped(self) -> list[SkippedSample]:
        """The shards that `on_error="skip"` left out. They are not in `shards`."""
        return []  # For a pickle that is older than the option.

    def _left_out(self) -> list[SkippedSample]:
        return self.skipped

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]

    def __getitem__(self, index: int) -> Any:
        return self._opened(self._reader(), self._inputs([index]), *self._targets([index]))

    _plain_getitem = __getitem__

    def extra_repr(self) -> str:
        """The number of shards, for `repr`."""
        return f"Shards: {len(self.shards)}"

    def _places(self, indices: Sequence[int]) -> list[tuple[_core.Shard, int]]:
        located = (locate(self.cumulative_sizes, index) for index in indices)
        return [(self._indices[shard], within) for shard, within in located]

    def _file_of(self, index: int) -> str:
        shard, within = locate(self.cumulative_sizes, index)
        return f"{self.shards[shard]}:{self._indices[shard].name(within)}"

    def _reader(self) -> _core.Reader:
        return self._settings.reader()

    def _inputs(self, indices: Sequence[int]) -> _core.Inputs:
        return _core.shard_inputs(self._places(indices))

    def _targets(self, indices: Sequence[int]) -> list[Any]:
        places = self._places(indices)
        if self._target is None:
            return [
                re.sub(r"(?<=[^/.])\.[^/]*$", "", shard.name(within)) for shard, within in places
            ]
        parse = _PARSERS.get(self._target.rpartition(".")[2].lower(), bytes)
        targets = []
        for index, content in zip(indices, _core.read_shard_targets(places), strict=True):
            try:
                targets.append(parse(content))
            except (ValueError, RecursionError) as error:
                raise ValidationError(
                    f"[TarShards] {self._file_of(index)} has a bad .{self._target}: {error}"
                ) from error
        return targets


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


def _expand(pattern: str) -> Iterator[str]:
    pattern = os.path.expanduser(pattern)
    span = re.search(r"\{(\d+)\.\.(\d+)\}", pattern)
    if os.path.isdir(pattern):
        if not (names := sorted(glob.glob("*.tar", root_dir=pattern))):
            raise FileNotFoundError(printable(f"[TarShards] no local file matches {pattern}/*.tar"))
        yield from (os.path.join(pattern, name) for name in names)
    elif os.path.exists(pattern):
        yield pattern
    elif span is not None:
        for number in range(int(span[1]), int(span[2]) + 1):
            filled = str(number).zfill(len(span[1]))
            yield from _expand(pattern[: span.start()] + filled + pattern[span.end() :])
    elif matches := sorted(glob.glob(pattern)):
        yield from matches
    else:
        raise FileNotFoundError(printable(f"[TarShards] no local file matches {pattern}"))


class ShardSampler(DistributedSampler):
    """A shuffle that keeps each rank within a few shards at a time, for storage that seeks slowly.

    It shuffles the shards, and then the samples of each `shards_at_once` of them. It is otherwise
    a DistributedSampler, for a single rank where torch.distributed has not been started.
    """

    def __init__(
        self,
        dataset: TarShards,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
        *,
        shards_at_once: int = 8,
        pad: bool = True,
    ) -> None:
        check_positive("ShardSampler", "shards_at_once", shards_at_once)
        if not hasattr(dataset, "cumulative_sizes"):
            raise TypeError(
                f"[ShardSampler] it needs a TarShards, got a {type(dataset).__name__}; to hold "
                "samples out, give their shards to another TarShards"
            )
        if num_replicas is None and rank is None and not has_process_group():
            num_replicas, rank = 1, 0
        super().__init__(dataset, num_replicas, rank, shuffle, seed, drop_last, pad=pad)
        self.shards_at_once = shards_at_once
        self._bounds = [0, *dataset.cumulative_sizes]

    def _shuffled(self, source: Generator) -> NDArray[np.int64]:
        bounds, shards = self._bounds, permutation(source, len(self._bounds) - 1)
        groups = []
        for first in range(0, len(shards), self.shards_at_once):
            chosen = shards[first : first + self.shards_at_once]
            samples = np.concatenate([np.arange(bounds[i], bounds[i + 1]) for i in chosen])
            groups.append(samples[permutation(source, len(samples))])
        return np.concatenate(groups)

    def _share_of(self, order: NDArray[np.int64]) -> NDArray[np.int64]:
        each, extra = divmod(self.total_size, self.num_replicas)
        return order[self.rank * each + min(self.rank, extra) :][: self.num_samples]
