"""The native batch job: files or pixels in, one tensor out.

A dataset offers it through `_plain_getitem`, `_reader`, `_inputs` and `_targets`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from ... import _core
from ..._arrays.devices import CPU
from ..._arrays.results import new_tensor
from ..._frameworks import worker_info as _worker_info
from ..._random import current_source
from ..._samples import values as _values
from ...transforms._engine.base import fused_step
from .collate import default_collate
from .routing import own_batch_method, shares_of
from .sample_errors import name_sample, place_in_batch


class NativeRequest(NamedTuple):
    parts: list[tuple[_core.Transform, _core.Reader, _core.Inputs, Sequence[int]]]
    raw_targets: list[Any]
    target_transforms: dict[int, Callable[[Any], Any]]

    @staticmethod
    def of(dataset: Any, indices: Sequence[Any]) -> "NativeRequest | None":
        """None if Python code must see each sample, or if an index or a target is bad: loading
        the samples one by one then finds which."""
        try:
            return _request(dataset, indices)
        except (LookupError, TypeError, ValueError, OSError):
            return None

    def target(self, place: int) -> Any:
        transform = self.target_transforms.get(place)
        return self.raw_targets[place] if transform is None else transform(self.raw_targets[place])


def native_job(dataset: Any) -> tuple[_core.Transform, _core.Reader] | None:
    """None if Python code must see each of this dataset's samples."""
    cls = type(dataset)
    if not hasattr(cls, "_plain_getitem") or cls.__getitem__ is not cls._plain_getitem:
        return None
    step, reader = fused_step(dataset.transform), dataset._reader()
    return None if step is None or reader is None or own_batch_method(dataset) else (step, reader)


def _request(whole: Any, all_indices: Sequence[Any]) -> NativeRequest | None:
    request = NativeRequest([], [None] * len(all_indices), {})
    for dataset, indices, places in shares_of(whole, all_indices):
        if (job := native_job(dataset)) is None:
            return None
        request.parts.append((*job, dataset._inputs(indices), places))
        for place, target in zip(places, dataset._targets(indices), strict=True):
            request.raw_targets[place] = target
        if dataset.target_transform is not None:
            request.target_transforms.update(dict.fromkeys(places, dataset.target_transform))
    return request if request.parts else None


def batch_method_behind(dataset: Any, indices: Sequence[Any]) -> Callable[[], Any] | None:
    """A call of a user's `__getitems__`, if all the samples come from one dataset that has it."""
    try:
        ((source, within, _),) = shares_of(dataset, indices)
    except (LookupError, TypeError, ValueError):
        return None
    method = own_batch_method(source)
    return None if method is None else lambda: method(source, within)


def load_samples(dataset: Any, indices: Sequence[int]) -> list[Any]:
    """For torch's loader: with its draws, and by the native job where that can be."""
    request = NativeRequest.of(dataset, indices)
    if request is None:
        # A subclass's own __getitems__ may be what called us.
        if not own_batch_method(dataset) and (
            load_together := batch_method_behind(dataset, indices)
        ):
            return list(load_together())
        return [dataset[index] for index in indices]
    try:
        # Worker processes already fill the cores.
        with serial_if(_worker_info.of_process() is not None):
            images = _core.load_batch(request.parts, current_source())
    except Exception as error:
        if (place := place_in_batch(error)) is not None:
            name_sample(error, dataset, indices[place])
        raise
    return NativeBatch(images, [request.target(i) for i in range(len(indices))]).samples()


class NativeBatch(NamedTuple):
    images: _core.Batch
    targets: list[Any]

    def samples(self) -> list[tuple[Any, Any]]:
        return [
            (_values.present(image.pixels, image.kind, image.mode), target)
            for image, target in zip(self.images.samples, self.targets, strict=True)
        ]

    def collated(self) -> Any:
        """What `default_collate(self.samples())` gives, without copying the images."""
        stacked = self.images.stacked
        if stacked is None or self.images.has_pictures():
            return default_collate(self.samples())
        # On a GPU it stays bare until `delivered` knows the consumer's stream.
        return [
            new_tensor(stacked) if stacked.device == CPU else stacked,
            default_collate(self.targets),
        ]


@contextmanager
def serial_if(wanted: bool) -> Iterator[None]:
    was_serial = _core.set_thread_serial(True)
    _core.set_thread_serial(was_serial or wanted)
    try:
        yield
    finally:
        _core.set_thread_serial(was_serial)
