"""Turning one task of an epoch into one batch."""

import enum
import itertools
import operator
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .. import _core
from .._devices import CPU
from .._random import loading_sample
from ._collate import default_collate, pad_collate
from ._generator_states import seed_globals
from ._keys import BatchKey
from ._native_batch import NativeBatch, NativeRequest, batch_method_behind
from ._sample_errors import SkippedSample, name_sample, place_in_batch
from ._timings import Timings


class Task(NamedTuple):
    indices: Any
    """A list of indices, or one index where the loader does not batch. None for a stream."""
    key: BatchKey


class NoBatch(enum.Enum):
    ALL_SKIPPED = enum.auto()
    END_OF_STREAM = enum.auto()


@dataclass(slots=True)
class Loaded:
    batch: Any = NoBatch.ALL_SKIPPED
    skipped: list[SkippedSample] = field(default_factory=list)
    timings: Timings = field(default_factory=Timings)


@dataclass
class Fetcher:
    """What a worker needs. Threads share one, and each process gets a copy."""

    dataset: Any
    collate: Callable[[Any], Any]
    batched: bool
    skip_errors: bool
    among_threads: bool
    seeds_globals: bool
    stop: _core.StopFlag | None = None
    device: int = CPU
    """Where the native job finishes its images, if they then go straight into the batch."""

    def fetch(self, task: Task) -> Loaded:
        indices, key = task
        loaded = Loaded()
        samples: Any
        if not self.batched:
            samples = self._one_by_one([indices], key, loaded)
        elif (request := NativeRequest.of(self.dataset, indices)) is not None:
            return self._natively(request, indices, key)
        elif (samples := self._together(indices, key, loaded)) is None:
            samples = self._one_by_one(indices, key, loaded)
        if not loaded.skipped or samples:
            self._collate_naming(samples, indices if self.batched else [indices], key, loaded)
        return loaded

    def _natively(self, request: NativeRequest, indices: Sequence[Any], key: BatchKey) -> Loaded:
        loaded = Loaded()
        targets, failed = request.raw_targets, dict[int, SkippedSample]()
        for place in request.target_transforms:
            try:
                with self._drawing(key, place, key.target_stream(place)):
                    targets[place] = request.target(place)
            except Exception as error:
                failed[place] = self._skipped(error, indices[place])
        device = self.device if self.collate is default_collate and not failed else CPU
        try:
            images = _core.load_keyed_batch(request.parts, key, self.skip_errors, self.stop, device)
        except Exception as error:
            if (at := place_in_batch(error)) is not None:
                name_sample(error, self.dataset, indices[at])
            raise
        timings = loaded.timings
        timings.reading, timings.decoding, timings.transforming = images.time
        errors: list[Any] = images.errors()
        without_image = {place_in_batch(error) or 0: error for error in errors}
        if not (failed or without_image):
            self._collate_naming(NativeBatch(images, targets), indices, key, loaded)
            return loaded

        with_image = [place for place in range(len(indices)) if place not in without_image]
        samples: Any = NativeBatch(images, [targets[place] for place in with_image])
        if failed:
            pairs = zip(with_image, samples.samples(), strict=True)
            samples = [sample for place, sample in pairs if place not in failed]
        for place, cause in without_image.items():
            failed[place] = name_sample(cause, self.dataset, indices[place])
        loaded.skipped = [failed[place] for place in sorted(failed)]
        if len(failed) < len(indices):
            self._collate_naming(samples, indices, key, loaded)
        return loaded

    def _together(self, indices: Sequence[Any], key: BatchKey, loaded: Loaded) -> Any:
        """Through a user's `__getitems__`. None if there is none, or if it failed on some sample
        that should be skipped."""
        load = batch_method_behind(self.dataset, indices)
        if load is None:
            return None
        try:
            with _timed(loaded.timings), self._drawing(key, 0):
                return load()
        except Exception as error:
            if self.skip_errors:
                return None
            error.add_note(f"while loading the samples {list(indices)}")
            raise

    def _one_by_one(self, indices: Sequence[Any], key: BatchKey, loaded: Loaded) -> list[Any]:
        samples = []
        with _timed(loaded.timings):
            for offset, index in enumerate(indices):
                self._check_stop()
                try:
                    with self._drawing(key, offset):
                        samples.append(self.dataset[index])
                except Exception as error:
                    loaded.skipped.append(self._skipped(error, index))
        return samples

    def _skipped(self, error: Exception, index: Any) -> SkippedSample:
        """Raises, unless errors are to be skipped."""
        if isinstance(error, StopIteration):
            cause, error = error, RuntimeError("the dataset raised StopIteration")
            error.__cause__ = cause
        record = name_sample(error, self.dataset, index)
        if not self.skip_errors or isinstance(error, MemoryError):
            try:
                raise error
            finally:
                del error  # A cycle through the traceback would keep the user's frames alive.
        return record

    def _collate_naming(
        self, samples: Any, indices: Sequence[Any], key: BatchKey, loaded: Loaded
    ) -> None:
        try:
            self._collate(samples, key, loaded)
        except Exception as error:
            skipped = [each.sample for each in loaded.skipped]
            kept = [index for index in indices if index not in skipped]
            place = place_in_batch(error)
            # A user's collate_fn may have dropped or reordered samples.
            if (
                place is not None
                and place < len(kept)
                and self.collate in (default_collate, pad_collate)
            ):
                name_sample(error, self.dataset, kept[place])
            else:
                error.add_note(f"while collating the samples {kept}")
            raise

    def _collate(self, samples: Any, key: BatchKey, loaded: Loaded) -> None:
        start = time.perf_counter()
        with self._drawing(key.for_whole_batch(), 0):
            if isinstance(samples, NativeBatch):
                loaded.timings.samples = len(samples.targets)
                is_plain = self.collate is default_collate
                loaded.batch = samples.collated() if is_plain else self.collate(samples.samples())
            else:
                loaded.timings.samples = operator.length_hint(samples)
                loaded.batch = self.collate(samples if self.batched else samples[0])
        loaded.timings.collating = time.perf_counter() - start

    def _drawing(self, key: BatchKey, offset: int, stream: Any = None) -> Any:
        if self.seeds_globals:
            seed_globals(key.global_seed(offset))
        return loading_sample(stream or key.stream(offset), self.among_threads)

    def _check_stop(self) -> None:
        if self.stop is not None and self.stop.is_set():
            raise RuntimeError("[DataLoader] it was closed")


@dataclass
class StreamFetcher(Fetcher):
    """For an iterable dataset, and for one worker. A task that does not follow the last one reads
    the stream again from its start."""

    batch_size: int = 1
    drop_last: bool = False
    _samples: Iterator[Any] | None = None
    _next_key: BatchKey | None = None

    def fetch(self, task: Task) -> Loaded:
        key, loaded = task.key, Loaded(NoBatch.END_OF_STREAM)
        with _timed(loaded.timings):
            if self._samples is None or key != self._next_key:
                from_start = self._keyed_samples(key._replace(position=0))
                self._samples = itertools.islice(from_start, key.position, None)
            self._next_key = key.advanced(self.batch_size)
            samples = list(itertools.islice(self._samples, self.batch_size))
        if len(samples) == self.batch_size or (samples and not self.drop_last):
            self._collate(samples, key, loaded)
        return loaded

    def _keyed_samples(self, key: BatchKey) -> Iterator[Any]:
        with self._drawing(key, 0, key.order_stream()):
            samples = iter(self.dataset)
        for position in itertools.count():
            self._check_stop()
            try:
                with self._drawing(key, position):
                    sample = next(samples, NoBatch.END_OF_STREAM)
            except Exception as error:
                name_sample(error, None, position)
                raise
            if sample is NoBatch.END_OF_STREAM:
                return
            yield sample


@contextmanager
def _timed(timings: Timings) -> Iterator[None]:
    start, (read, decoded, _) = time.perf_counter(), _core.time_spent()
    yield
    now = _core.time_spent()
    reading, decoding = now[0] - read, now[1] - decoded
    timings.reading += reading
    timings.decoding += decoding
    timings.transforming += max(time.perf_counter() - start - reading - decoding, 0)
