"""What the parts of a loader know of a dataset, and of the loader that they serve."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from .._frameworks import torch as _torch

if TYPE_CHECKING:  # With a default, `DataLoader(dataset)` needs no annotation.
    import typing_extensions

    T_co = typing_extensions.TypeVar("T_co", covariant=True, default=Any)
else:
    T_co = TypeVar("T_co", covariant=True)


def is_stream(dataset: object) -> bool:
    base = (_torch.module.utils.data if _torch.module else _torch).IterableDataset
    return isinstance(dataset, base)


def has_length(dataset: Any) -> bool:
    """Some datasets say that they have none by a TypeError, as `len` itself does."""
    try:
        len(dataset)
    except TypeError:
        return False
    return True


def own_sampler(dataset: Any, shuffle: bool, generator: Any) -> Any:
    """The order of a dataset that reads many samples at once. None for any other."""
    method = getattr(type(dataset), "_own_sampler", None)
    return None if method is None else method(dataset, shuffle, generator)


class Loader(Protocol):
    dataset: Any
    batch_size: int | None
    drop_last: bool
    generator: Any
    collate_fn: Callable[[Any], Any]
    on_error: Any
    pin_memory: bool
    num_workers: int
    multiprocessing_context: Any
    persistent_workers: bool
    prefetch_factor: int | None
    timeout: float
    worker_init_fn: Callable[[int], None] | None
    _iterator: Any
    _run_of_epochs: Any

    @property
    def _auto_collation(self) -> bool: ...
    @property
    def _index_sampler(self) -> Any: ...
