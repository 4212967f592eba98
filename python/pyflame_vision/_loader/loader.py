"""The DataLoader."""

import functools
import multiprocessing
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, Literal

from .._arrays.devices import DeviceLike, checked_device, name_of
from .._frameworks import torch as _torch
from .._random import checked_source
from .._support.errors import ValidationError
from .._support.limits import check_limit
from .batches import datapipes as _datapipes
from .batches.collate import default_collate, default_convert
from .batches.sample_errors import SkippedSample
from .batches.timings import Timings
from .epoch import Batches
from .pickles import pickled, unpickled
from .protocol import T_co, is_stream, own_sampler
from .run import Run, has_run
from .samplers import (
    EndlessSampler,
    RandomSampler,
    SequentialSampler,
    batch_count,
    batches_of,
    check_positive,
)
from .staffing import WORKER_TYPES, Staffing

# The samplers are built from these, so a new value would go unnoticed. torch refuses them too.
_FIXED = ("dataset", "batch_size", "sampler", "batch_sampler", "drop_last")


class _Chosen(str):
    """A `worker_type` that nobody asked for. A loader that is built with it chooses for itself."""


class _OfLatestEpoch(Generic[T_co]):
    """Not in `vars(loader)`, which programs pass to the constructor. Unlike a property, it gives
    way to a subclass's attribute of the same name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, loader: Any, owner: type | None = None) -> T_co:
        value: T_co = self if loader is None else getattr(loader._run_of_epochs, self._name)  # type: ignore[assignment]
        return value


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
    _IterableDataset_len_called = None
    _iterator: Any = None
    """The persistent workers. Lightning, for one, sets it to None to get new ones."""

    seed: int | None
    device: str
    skipped = _OfLatestEpoch[list[SkippedSample]]()
    """The samples that `on_error="skip"` left out of the latest epoch."""
    timings = _OfLatestEpoch[Timings]()
    """Where the latest epoch's time went."""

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
            sampler = EndlessSampler()
            if batch_size is not None:
                batch_sampler = batches_of(sampler, batch_size, drop_last)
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
            elif (own := own_sampler(dataset, shuffle, generator)) is not None:
                sampler = own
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
        if collate_fn is None:
            collate_fn = default_collate if self._auto_collation else default_convert
        self.collate_fn = collate_fn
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
        self.on_error = on_error
        run = self._run_of_epochs = Run(
            None if seed is None else operator.index(seed),
            name_of(checked_device("DataLoader", device)),
        )
        # Frameworks rebuild a loader from these. A subclass may have its own of these names.
        for name in ("seed", "device"):
            if not hasattr(type(self), name):
                vars(self).setdefault(name, getattr(run, name))
        self.__initialized = True

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and self.__initialized:
            raise ValidationError(
                f"[DataLoader] {name} cannot be set once the loader is built; build another"
            )
        if name == "multiprocessing_context" and isinstance(value, str):
            value = multiprocessing.get_context(value)
        if name in ("seed", "skipped", "timings") and type(self) is DataLoader:
            setattr(self._run_of_epochs, name, value)
            if name != "seed":
                return
        object.__setattr__(self, name, value)

    @property
    def worker_type(self) -> str | None:
        """The kind that was asked for, or else the one that the dataset needs."""
        asked: str | None = vars(self).get("worker_type")
        return asked or (_Chosen(Staffing(self).worker_type) if has_run(self) else None)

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

    def __len__(self) -> int:
        if not is_stream(self.dataset):
            return len(self._index_sampler)
        return batch_count(len(self.dataset), self.batch_size or 1, self.drop_last)

    def __iter__(self) -> Iterator[Any]:
        return self._get_iterator()

    def _get_iterator(self) -> Iterator[Any]:
        run = self._run_of_epochs
        device = checked_device("DataLoader", run.device)
        start = functools.partial(run.start_epoch, self)
        # A Trainer that resumes calls iter() before it has set the sampler's epoch.
        return Batches(start if run.resuming_loop else start(), self.__len__, device)

    def state_dict(self) -> dict[str, Any]:
        """Where the latest iterator stands, as plain data. Batches that were prefetched but not yet
        handed over do not count."""
        return self._run_of_epochs.state(self) if has_run(self) else {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Make the next iterator go on from a `state_dict`, with any number of workers."""
        if has_run(self):
            self._run_of_epochs.load(self, state)

    def __getstate__(self) -> dict[str, Any]:
        return pickled(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(unpickled(state))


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
