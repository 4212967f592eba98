"""Turning one task of an epoch into one batch."""

import enum
import operator
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ... import _core
from ..._arrays.devices import CPU
from ..._frameworks import torch as _torch
from ..._random import drawing_from
from ..._support.exhaustion import is_out_of_resources
from .collate import default_collate, pad_collate
from .draws import Draws
from .keys import BatchKey
from .native import NativeBatch, NativeRequest, batch_method_behind, serial_if
from .sample_errors import SkippedSample, name_sample, place_in_batch
from .timings import Timings


class Task(NamedTuple):
    indices: Any
    """A list of indices, or one index where the loader does not batch. For a stream, a Reading."""
    key: BatchKey
    number: int = 0
    """Its place in the epoch. Workers that take turns go by it."""


class NoBatch(enum.Enum):
    ALL_SKIPPED = enum.auto()
    END_OF_STREAM = enum.auto()


@dataclass(slots=True)
class Loaded:
    batch: Any = NoBatch.ALL_SKIPPED
    skipped: list[SkippedSample] = field(default_factory=list)
    timings: Timings = field(default_factory=Timings)


class Begun(NamedTuple):
    """A task, as far as the native job could take it."""

    task: Task
    native: tuple[NativeRequest, _core.Batch] | None = None


def collates_plainly(collate: Any) -> bool:
    theirs = _torch.module and _torch.module.utils.data.default_collate
    return collate is default_collate or collate is theirs


def is_our_collate(collate: Any) -> bool:
    return collates_plainly(collate) or collate is pad_collate


@dataclass
class Fetcher:
    """What one worker needs."""

    dataset: Any
    collate: Callable[[Any], Any]
    draws: Draws
    batched: bool = True
    skip_errors: bool = False
    stop: _core.StopFlag | None = None
    device: int = CPU
    """Where the native job finishes its images, if they then go straight into the batch."""
    in_order: bool = False
    """Whether the native job must take its samples one after another."""

    def fetch(self, task: Task) -> Loaded:
        return self.finish(self.begin(task))

    def begin(self, task: Task) -> Begun:
        """The part that runs none of the user's code."""
        with drawing_from(task.key.order_stream()):  # So that v1's containers are native steps.
            request = NativeRequest.of(self.dataset, task.indices) if self.batched else None
        if request is None:
            return Begun(task)
        may_lose_targets = self.skip_errors and request.target_transforms
        device = self.device if collates_plainly(self.collate) and not may_lose_targets else CPU
        try:
            with serial_if(self.in_order):
                images = _core.load_keyed_batch(
                    request.parts, task.key, self.skip_errors, self.stop, device
                )
        except Exception as error:
            if (at := place_in_batch(error)) is not None:
                name_sample(error, self.dataset, task.indices[at])
            raise
        return Begun(task, (request, images))

    def needs_users_code(self, begun: Begun) -> bool:
        return (
            begun.native is None
            or bool(begun.native[0].target_transforms)
            or not is_our_collate(self.collate)
        )

    def finish(self, begun: Begun) -> Loaded:
        key, loaded = begun.task.key, Loaded()
        indices = begun.task.indices if self.batched else [begun.task.indices]
        with self.draws.batch(key) if self.needs_users_code(begun) else nullcontext():
            if begun.native is not None:
                samples = self._with_targets(*begun.native, indices, key, loaded)
            elif not self.batched or (samples := self._together(indices, key, loaded)) is None:
                samples = self._one_by_one(indices, key, loaded)
            if not loaded.skipped or len(loaded.skipped) < len(indices):
                self._collate_naming(samples, indices, key, loaded)
        return loaded

    def _with_targets(
        self,
        request: NativeRequest,
        images: _core.Batch,
        indices: Sequence[Any],
        key: BatchKey,
        loaded: Loaded,
    ) -> Any:
        timings = loaded.timings
        timings.reading, timings.decoding, timings.transforming = images.time
        targets, failed = request.raw_targets, dict[int, SkippedSample]()
        for place in request.target_transforms:
            try:
                self.draws.start(key, place, key.target_stream(place))
                targets[place] = request.target(place)
            except Exception as error:
                failed[place] = self._skipped(error, indices[place])
        errors: list[Any] = images.errors()
        without_image = {place_in_batch(error) or 0: error for error in errors}
        if not (failed or without_image):
            return NativeBatch(images, targets)

        with_image = [place for place in range(len(indices)) if place not in without_image]
        samples: Any = NativeBatch(images, [targets[place] for place in with_image])
        if failed:
            pairs = zip(with_image, samples.samples(), strict=True)
            samples = [sample for place, sample in pairs if place not in failed]
        for place, cause in without_image.items():
            failed[place] = name_sample(cause, self.dataset, indices[place])
        loaded.skipped = [failed[place] for place in sorted(failed)]
        return samples

    def _together(self, indices: Sequence[Any], key: BatchKey, loaded: Loaded) -> Any:
        """Through a user's `__getitems__`. None if there is none, or if it failed on some sample
        that should be skipped."""
        load = batch_method_behind(self.dataset, indices)
        if load is None:
            return None
        try:
            with timed(loaded.timings):
                self.draws.start(key, 0)
                return load()
        except Exception as error:
            if self.skip_errors and not is_out_of_resources(error):
                return None
            error.add_note(f"while loading the samples {list(indices)}")
            raise

    def _one_by_one(self, indices: Sequence[Any], key: BatchKey, loaded: Loaded) -> list[Any]:
        samples = []
        with timed(loaded.timings):
            for offset, index in enumerate(indices):
                self._check_stop()
                self.draws.start(key, offset)
                try:
                    samples.append(self.dataset[index])
                except Exception as error:
                    loaded.skipped.append(self._skipped(error, index))
        return samples

    def _skipped(self, error: Exception, index: Any) -> SkippedSample:
        """Raises, unless errors are to be skipped."""
        if isinstance(error, StopIteration):
            cause, error = error, RuntimeError("the dataset raised StopIteration")
            error.__cause__ = cause
        raises = not self.skip_errors or is_out_of_resources(error)
        record = name_sample(error, self.dataset, index)
        if raises:
            try:
                raise error
            finally:
                del error  # A cycle through the traceback would keep the user's frames alive.
        return record

    def _collate_naming(
        self, samples: Any, indices: Sequence[Any], key: BatchKey, loaded: Loaded
    ) -> None:
        if not is_our_collate(self.collate):
            self.draws.start(key.for_whole_batch(), 0)
        try:
            self._collate(samples, loaded)
        except Exception as error:
            skipped = [each.sample for each in loaded.skipped]
            kept = [index for index in indices if index not in skipped]
            place = place_in_batch(error)
            # A user's collate_fn may have dropped or reordered samples.
            if place is not None and place < len(kept) and is_our_collate(self.collate):
                name_sample(error, self.dataset, kept[place])
            else:
                error.add_note(f"while collating the samples {kept}")
            raise

    def _collate(self, samples: Any, loaded: Loaded) -> None:
        start = time.perf_counter()
        if isinstance(samples, NativeBatch):
            loaded.timings.samples = len(samples.targets)
            is_plain = collates_plainly(self.collate)
            loaded.batch = samples.collated() if is_plain else self.collate(samples.samples())
        else:
            loaded.timings.samples = operator.length_hint(samples)
            loaded.batch = self.collate(samples if self.batched else samples[0])
        loaded.timings.collating = time.perf_counter() - start

    def _check_stop(self) -> None:
        if self.stop is not None and self.stop.is_set():
            raise RuntimeError("[DataLoader] it was closed")


@contextmanager
def timed(timings: Timings) -> Iterator[None]:
    start, (read, decoded, _) = time.perf_counter(), _core.time_spent()
    yield
    now = _core.time_spent()
    reading, decoding = now[0] - read, now[1] - decoded
    timings.reading += reading
    timings.decoding += decoding
    timings.transforming += max(time.perf_counter() - start - reading - decoding, 0)
