"""The native batch job: files or pixels in, one tensor out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

from .. import _core, _values, _worker_info
from .._devices import CPU
from .._random import current_source
from .._results import new_tensor
from ..transforms._base import fused_step
from ._collate import default_collate
from ._dataset import Dataset, T_co
from ._routing import own_batch_method, shares_of
from ._sample_errors import name_sample, place_in_batch
from ._vision import StandardTransform, VisionDataset


class _ForSubclasses:
    """A `__getitems__` that only `super()` finds.

    torch takes whatever an object offers under that name. A wrapper that forwards unknown
    attributes would offer ours, and so have its own `__getitem__` bypassed.
    """

    def __get__(self, dataset: Any, cls: type) -> Any:
        if dataset is None:
            return self
        if getattr(type(dataset), "__getitems__", None) is self:
            raise AttributeError("__getitems__")
        return dataset._load_many


class LoadsBatches(Dataset[T_co]):
    """A dataset that offers torch's DataLoader the native batch job."""

    __getitems__ = _ForSubclasses()

    def _load_many(self, indices: Sequence[int]) -> list[Any]:
        request = NativeRequest.of(self, indices)
        if request is None:
            # A subclass's own __getitems__ may be what called us.
            if not own_batch_method(self) and (load_together := batch_method_behind(self, indices)):
                return list(load_together())
            return [self[index] for index in indices]
        try:
            # Worker processes already fill the cores.
            with serial_if(_worker_info.of_process() is not None):
                images = _core.load_batch(request.parts, current_source())
        except Exception as error:
            if (place := place_in_batch(error)) is not None:
                name_sample(error, self, indices[place])
            raise
        return NativeBatch(images, [request.target(i) for i in range(len(indices))]).samples()


class NativeDataset(VisionDataset, LoadsBatches[Any]):
    """A dataset of (image, target) whose images the native job can open."""

    _plain_getitem: ClassVar[Any]
    """The `__getitem__` that the job stands in for. A subclass with another is called itself."""

    def _transformed(self, image: Any, target: Any) -> tuple[Any, Any]:
        return StandardTransform(self.transform, self.target_transform)(image, target)

    def _reader(self) -> _core.Reader | None:
        """None if some Python code must open the images."""
        raise NotImplementedError

    def _inputs(self, indices: Sequence[int]) -> _core.Inputs:
        raise NotImplementedError

    def _targets(self, indices: Sequence[int]) -> list[Any]:
        """Before `target_transform`."""
        raise NotImplementedError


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
    if not issubclass(cls, NativeDataset) or cls.__getitem__ is not cls._plain_getitem:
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
