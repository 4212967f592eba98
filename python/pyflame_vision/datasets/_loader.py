"""The DataLoader."""

import multiprocessing
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, Literal

from .. import _torch
from .._devices import DeviceLike, checked_device, name_of
from .._errors import ValidationError
from .._limits import check_limit
from .._random import checked_source
from . import _datapipes
from ._collate import default_collate, default_convert
from ._dataset import T_co, is_stream
from ._epoch import Batches, Epoch
from ._generator_states import StandIn
from ._order import Samplers
from ._routing import sources_of
from ._run import Run, unfinished_from_version_1
from ._sample_errors import SkippedSample
from ._samplers import (
    BatchSampler,
    RandomSampler,
    SequentialSampler,
    batch_count,
    batches_of,
    check_positive,
)
from ._shards import TarShards
from ._staffing import WORKER_TYPES, Persistent, Staffing
from ._timings import Timings

_PICKLE_VERSION = 2
# The samplers are built from these, so a new value would go unnoticed. torch refuses them too.
_FIXED = ("dataset", "batch_size", "sampler", "batch_sampler", "drop_last")


class _Chosen(str):
    """A `worker_type` that nobody asked for. A loader that is built with it chooses for itself."""


class DataLoader(_torch.DataLoader, Generic[T_co]):
    """Batches of a dataset. It has the arguments of `torch.utils.data.DataLoader`, and is one.

    Workers are threads where the native job loads the images, and processes where your own code
    does. `worker_type`, or a dataset's attribute of that name, overrides the choice.

    Each sample draws from its own stream, keyed on the seed, the epoch and its position, so the
    number of workers changes nothing. Unless `seed` fixes it, the seed is drawn for each epoch from
    `generator` or the global one. An iterable dataset is read by each worker, as under torch.

    `on_error="skip"` leaves a failing sample out of its batch, warns, and lists it in `skipped`.
    `timings` says where the latest epoch's time went.

    `device="cuda"` gives every tensor of a batch on that GPU. Where the native job loads the
    images, only their 8-bit crops are uploaded, and the transform is finished there.
    """

    multiprocessing_context: Any = None
    # Frameworks use these of torch's loader.
    __initialized = False
    _iterator = _IterableDataset_len_called = None

    _persistent: Persistent | None = None

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[list[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: Any = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
        seed: int | None = None,
        worker_type: Literal["thread", "process"] | None = None,
        on_error: Literal["raise", "skip"] = "raise",
        device: DeviceLike = "cpu",
    ) -> None:
        self.worker_type = worker_type
        _check_choice("on_error", on_error, "raise", "skip")
        _check_workers(num_workers, prefetch_factor, timeout)
        checked_source(generator)
        if is_stream(dataset) and _datapipes.is_pipe(dataset):
            _datapipes.set_shuffling(dataset, shuffle)
            shuffle = None
        shuffle, drop_last = bool(shuffle), bool(drop_last)
        if is_stream(dataset):
            _refuse_with(
                "an iterable dataset", shuffle=shuffle, sampler=sampler, batch_sampler=batch_sampler
            )
            if on_error == "skip":
                raise ValidationError(
                    "[DataLoader] on_error='skip' needs a dataset with indices: an iterable one "
                    "cannot go on after it has raised"
                )
            if batch_size is not None:
                BatchSampler((), batch_size, drop_last)
        elif batch_sampler is not None:
            _refuse_with(
                "batch_sampler",
                batch_size=batch_size != 1,
                shuffle=shuffle,
                sampler=sampler,
                drop_last=drop_last,
            )
            batch_size, sampler = None, SequentialSampler(dataset)
        else:
            if sampler is not None:
                _refuse_with("sampler", shuffle=shuffle)
            elif shuffle:
                sampler = RandomSampler(dataset, generator=generator)
            else:
                sampler = SequentialSampler(dataset)
            if batch_size is not None:
                batch_sampler = batches_of(sampler, batch_size, drop_last)

        self.dataset = dataset
        self.batch_size = batch_size
        self.sampler: Any = sampler
        self.batch_sampler: Any = batch_sampler
        self.num_workers = num_workers
        self.collate_fn = collate_fn or (
            default_collate if self._auto_collation else default_convert
        )
        self.pin_memory = pin_memory
        self.drop_last = drop_last
        self.timeout = timeout
        self.worker_init_fn = worker_init_fn
        self.multiprocessing_context = multiprocessing_context
        self.generator = generator
        self.prefetch_factor = prefetch_factor or (2 if num_workers else None)
        self.persistent_workers = persistent_workers
        self.pin_memory_device = pin_memory_device
        self.in_order = in_order
        self.seed = None if seed is None else operator.index(seed)
        self.on_error = on_error
        self.device = name_of(checked_device("DataLoader", device))
        self.skipped: list[SkippedSample] = []
        self.timings = Timings()
        self._run = Run(0, None, StandIn(None))
        self.__initialized = True

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and self.__initialized:
            raise ValidationError(
                f"[DataLoader] {name} cannot be set once the loader is built; build another"
            )
        if name == "multiprocessing_context" and isinstance(value, str):
            value = multiprocessing.get_context(value)
        object.__setattr__(self, name, value)

    @property
    def worker_type(self) -> str | None:
        """The kind that was asked for, or else the one that the dataset needs."""
        asked: str | None = vars(self)["worker_type"]
        return asked or _Chosen(Staffing(self).worker_type)

    @worker_type.setter
    def worker_type(self, asked: str | None) -> None:
        if asked is not None:
            _check_choice("worker_type", asked, *WORKER_TYPES)
        vars(self)["worker_type"] = None if isinstance(asked, _Chosen) else asked

    @property
    def _auto_collation(self) -> bool:
        return self.batch_size is not None or self.batch_sampler is not None

    @property
    def _index_sampler(self) -> Any:
        return self.batch_sampler if self._auto_collation else self.sampler

    @property
    def _dataset_kind(self) -> int:
        return int(is_stream(self.dataset))

    @property
    def _device(self) -> int:
        return checked_device("DataLoader", self.device)

    def _samplers(self) -> Samplers:
        return Samplers(self._index_sampler, self.generator)

    def __len__(self) -> int:
        if not is_stream(self.dataset):
            return len(self._index_sampler)
        return batch_count(len(self.dataset), self.batch_size or 1, self.drop_last)

    def __iter__(self) -> Iterator[Any]:
        # A Trainer that resumes calls iter() before it has set the sampler's epoch.
        epoch = self._start_epoch if self._run.resuming_loop else self._start_epoch()
        return Batches(epoch, self.__len__, self._device)

    def _start_epoch(self) -> Epoch:
        staffing = Staffing(self)
        epoch = staffing.start(self._run.next_order(self, staffing), self._run.reading)
        self.skipped, self.timings = epoch.skipped, epoch.timings
        shards = [each for each in sources_of(self.dataset) if isinstance(each, TarShards)]
        self.skipped += dict.fromkeys(skipped for each in shards for skipped in each.skipped)
        return epoch

    def state_dict(self) -> dict[str, Any]:
        """Where the latest iterator stands, as plain data. Batches that were prefetched but not yet
        handed over do not count."""
        return self._run.state(self)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Make the next iterator go on from a `state_dict`, with any number of workers."""
        self._run.load(self, state)

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "_run": self._run.detached(), "_pickle_version": _PICKLE_VERSION}
        state.pop("_persistent", None)
        if self.batch_size and getattr(self.batch_sampler, "sampler", self) is self.sampler:
            del state["batch_sampler"]  # It may be torch's.
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_pickle_version", 1)
        if version == 1:
            _migrate_pickle(state)
        elif version != _PICKLE_VERSION:
            raise ValidationError(
                f"[DataLoader] the pickle has version {version!r}; "
                f"this release reads versions 1 to {_PICKLE_VERSION}"
            )
        if "batch_sampler" not in state:
            sampler, size = state["sampler"], state["batch_size"]
            state["batch_sampler"] = batches_of(sampler, size, state["drop_last"])
        vars(self).update(state)
        self.multiprocessing_context = state["multiprocessing_context"]
        self.__initialized = True


def _migrate_pickle(state: dict[str, Any]) -> None:
    to_resume = unfinished_from_version_1(state.pop("_to_resume"))
    state["_run"] = Run(state.pop("_epoch"), to_resume, state.pop("_stand_in"))
    state["device"] = name_of(state.pop("_device"))
    if state["worker_type"] == "thread":  # It was the default.
        state["worker_type"] = None
    del state["_order"], state["_persistent"]


def _check_choice(name: str, value: Any, *choices: str) -> None:
    if value not in choices:
        raise ValidationError(
            f"[DataLoader] {name} is {value!r}; it must be {' or '.join(map(repr, choices))}"
        )


def _check_workers(num_workers: int, prefetch_factor: int | None, timeout: float) -> None:
    if num_workers != 0:
        check_positive("DataLoader", "num_workers, if not 0,", num_workers)
        check_limit("max_num_workers", "DataLoader", "num_workers", int(num_workers))
    if prefetch_factor is not None:
        check_positive("DataLoader", "prefetch_factor", prefetch_factor)
        check_limit("max_prefetch_factor", "DataLoader", "prefetch_factor", int(prefetch_factor))
    if not timeout >= 0:
        raise ValidationError(f"[DataLoader] timeout cannot be negative, got {timeout}")


def _refuse_with(given: str, **others: Any) -> None:
    for name, value in others.items():
        if value is not None and value is not False:
            raise ValidationError(f"[DataLoader] {name} cannot be combined with {given}")
