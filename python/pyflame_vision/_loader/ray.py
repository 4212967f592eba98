"""An epoch as a Ray dataset."""

import itertools
import operator
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._random import Generator, drawing_from
from .._support.errors import ValidationError
from .._support.limits import check_limit
from .batches.collate import default_collate
from .batches.draws import Draws, Place, Seeding
from .batches.fetch import Fetcher, NoBatch, Task
from .batches.keys import BatchKey
from .batches.sample_errors import SkippedSampleWarning
from .protocol import is_stream, own_sampler
from .samplers import batch_count, check_positive, in_batches, permutation
from .workers.process_settings import ProcessSettings


def to_ray(
    dataset: Any,
    *,
    seed: int,
    epoch: int = 0,
    shuffle: bool = False,
    batch_size: int = 64,
    on_error: Literal["raise", "skip"] = "raise",
    **map_options: Any,
) -> Any:
    """One epoch of a dataset of (image, label) or of dicts, as a `ray.data.Dataset`.

    Its rows have "image" and "label", or the dicts' keys, and "index" and "position": the sample's
    places in the dataset and in the epoch. They hold what `DataLoader(dataset, shuffle=shuffle,
    seed=seed)` gives in that epoch, whichever node computes them, and however often. Every node
    must see the files under the same paths. `map_options` go to `map_batches`.

    Tar shards behind URLs are not counted beforehand. Their rows come in the loader's order, but
    their positions have gaps, and so their draws are not the loader's.
    """
    try:
        import ray
        import ray.data
    except ImportError as error:
        raise ImportError("to_ray needs Ray: pip install 'pyflame-vision[ray]'") from error
    if is_stream(dataset):
        raise ValidationError("[to_ray] it needs a dataset with indices, not an iterable one")
    if on_error not in ("raise", "skip"):
        raise ValidationError(f"[to_ray] on_error is {on_error!r}; it must be 'raise' or 'skip'")
    check_positive("to_ray", "batch_size", batch_size)
    check_limit("max_batch_size", "to_ray", "batch_size", int(batch_size))
    key = BatchKey(operator.index(seed) % 2**64, epoch)
    order: Any
    if (sampler := own_sampler(dataset, shuffle, None)) is not None:
        with drawing_from(key.order_stream()):
            pieces = sampler.order()
        order = pieces, pieces.parts()
        count = tasks = len(order[1])
    else:
        order = np.arange(len(dataset))
        if shuffle:
            order = permutation(Generator(_core.draw_seed(key.order_stream())), len(dataset))
        count = batch_count(len(dataset), batch_size, drop_last=False)
        tasks = batch_count(count, _BATCHES_PER_TASK, drop_last=False)
    # Rows leave as NumPy arrays, so the nodes need torch only if the dataset's own code does.
    settings = ProcessSettings.current()._replace(has_torch=False, tensor_type="auto")
    load = _LoadBatches(ray.put((dataset, order, settings)), key, batch_size, on_error)
    # Ray sizes tasks by their input, which here is only a number for each batch or part.
    numbers = ray.data.range(count, override_num_blocks=max(tasks, 1))
    return numbers.map_batches(load.rows, **{"batch_size": None, **map_options})


_BATCHES_PER_TASK = 8
_fetched: dict[Any, Any] = {}


@dataclass
class _LoadBatches:
    job: Any
    key: BatchKey
    batch_size: int
    on_error: str

    def rows(self, numbers: Mapping[str, NDArray[Any]]) -> Iterator[dict[str, NDArray[Any]]]:
        import ray

        if self.job.hex() not in _fetched:  # A million paths take too long to unpickle per task.
            _fetched.clear()
            _fetched[self.job.hex()] = ray.get(self.job)
        dataset, order, settings = _fetched[self.job.hex()]
        settings.apply()
        draws = Draws(Place.CONSUMER, Seeding.EACH_SAMPLE)
        fetcher = Fetcher(dataset, default_collate, draws, skip_errors=self.on_error == "skip")
        was_serial = _core.set_thread_serial(True)
        try:
            for number in numbers["id"].tolist():
                for start, indices in self._batches(order, number):
                    yield from _rows_of(fetcher, indices, self.key.advanced(start))
        finally:
            _core.set_thread_serial(was_serial)

    def _batches(self, order: Any, number: int) -> Iterable[tuple[int, list[int]]]:
        """Their positions and their indices."""
        size = self.batch_size
        if isinstance(order, np.ndarray):
            return [(number * size, order[number * size :][:size].tolist())]
        pieces, parts = order  # One task takes all that the same shards give, to read them once.
        batches = in_batches(pieces.tickets_of(parts[number]), size, drop_last=False)
        return zip(itertools.count(parts[number].position, size), batches)


def _rows_of(
    fetcher: Fetcher, batch: list[int], key: BatchKey
) -> Iterator[dict[str, NDArray[Any]]]:
    loaded, indices = fetcher.fetch(Task(batch, key)), np.array(batch, np.int64)
    for skipped in loaded.skipped:
        warnings.warn(str(skipped), SkippedSampleWarning, stacklevel=1)
    if loaded.batch is NoBatch.ALL_SKIPPED:
        return
    columns = loaded.batch
    if not isinstance(columns, Mapping):
        if not (isinstance(columns, list | tuple) and len(columns) == 2):
            raise ValidationError("[to_ray] a sample must be (image, label) or a dict of columns")
        columns = {"image": columns[0], "label": columns[1]}
    if clash := {"index", "position"} & set(columns):
        raise ValidationError(f"[to_ray] it adds the column {clash.pop()!r}; rename the dataset's")
    (kept,) = np.nonzero(~np.isin(indices, [skipped.sample for skipped in loaded.skipped]))
    places = {"index": indices[kept], "position": key.position + kept}
    yield {**places, **{name: np.asarray(column) for name, column in columns.items()}}
