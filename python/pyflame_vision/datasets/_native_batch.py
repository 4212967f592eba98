"""The native batch job: files in, one tensor out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from .. import _core, _torch, _values
from .._random import current_source
from .._tensor import new_tensor
from ..io._pillow_fallback import open_with_pillow
from ._collate import default_collate


class BatchKey(NamedTuple):
    """Where a batch stands in a run. Sample i draws from the stream of `position + i`."""

    seed: int
    epoch: int
    position: int

    def stream(self, offset: int = 0) -> _core.SampleStream:
        return _core.SampleStream(self.seed, self.epoch, self.position + offset)

    def batch_stream(self) -> _core.SampleStream:
        return _core.SampleStream(self.seed, self.epoch, 2**63 + self.position)

    def order_stream(self) -> _core.SampleStream:
        return _core.SampleStream(self.seed, self.epoch, _core.ORDER_POSITION)


class FileBatch(NamedTuple):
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
        if stacked is None or self.images.samples[0].kind is _core.Kind.PICTURE:
            return default_collate(self.samples())
        return [new_tensor(stacked), default_collate(self.targets)]


@contextmanager
def _serial_in_worker_process() -> Iterator[None]:
    """torch's worker processes already fill the cores."""
    was_serial = _core.set_thread_serial(True)
    _core.set_thread_serial(was_serial or _torch.in_worker_process())
    try:
        yield
    finally:
        _core.set_thread_serial(was_serial)


def load(
    paths: list[str], indices: Sequence[int], step: _core.Transform, key: BatchKey | None
) -> _core.Batch:
    """With no key, samples draw in turn from the current generator, as they would in a loop."""
    try:
        if key is not None:
            return _core.load_keyed_batch(paths, step, open_with_pillow, *key)
        with _serial_in_worker_process():
            return _core.load_batch(paths, step, open_with_pillow, current_source())
    except Exception as error:
        position = vars(error).pop("_position_in_batch", None)
        if position is not None:
            name_sample(error, indices[position])
        raise


def name_sample(error: Exception, index: object) -> None:
    """Add the sample's index to an error's text, or as a note where the text is structured."""
    where = f"sample {index}"
    if isinstance(error, OSError) and error.strerror:
        error.strerror = f"{where}: {error.strerror}"
    elif (
        len(error.args) == 1 and isinstance(error.args[0], str) and not isinstance(error, KeyError)
    ):
        error.args = (f"{where}: {error.args[0]}",)
    else:
        error.add_note(f"while loading {where}")
