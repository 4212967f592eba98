"""Following indices through Subsets and ConcatDatasets, ours or torch's, to their samples."""

import bisect
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from ..._frameworks import torch as _torch


class Share(NamedTuple):
    """Some samples of one dataset, and their places in a batch."""

    dataset: Any
    indices: Sequence[Any]
    places: Sequence[int]


Splitter: TypeAlias = Callable[[Share], list[Share]]

SPLITTERS: dict[Any, Splitter] = {}
"""By `__getitem__`, so that a subclass with its own is not looked into."""


def split_subset(share: Share) -> list[Share]:
    subset, indices, places = share
    return [Share(subset.dataset, [subset.indices[index] for index in indices], places)]


def locate(ends: Sequence[int], index: Any) -> tuple[int, int]:
    """Which of the parts that end at `ends` holds a sample, and where in that part it is."""
    index, total = operator.index(index), ends[-1]
    if not -total <= index < total:
        raise IndexError(f"index {index} is outside the {total} samples")
    index %= total
    part = bisect.bisect_right(ends, index)
    return part, index - (ends[part - 1] if part else 0)


def split_concatenation(share: Share) -> list[Share]:
    whole = share.dataset
    parts: dict[int, tuple[list[int], list[int]]] = {}
    for index, place in zip(share.indices, share.places, strict=True):
        part, within = locate(whole.cumulative_sizes, index)
        indices, places = parts.setdefault(part, ([], []))
        indices.append(within)
        places.append(place)
    return [Share(whole.datasets[part], *chosen) for part, chosen in parts.items()]


_TORCHS_SPLITTERS: dict[str | None, Splitter] = {
    "Subset.__getitem__": split_subset,
    "ConcatDataset.__getitem__": split_concatenation,
}


def own_batch_method(dataset: Any) -> Callable[[Any, Any], Any] | None:
    """A user's `__getitems__`. Ours cannot be called, and torch's Subset's only forwards."""
    # Looked up on the class: a wrapper's __getattr__ must not lead past its __getitem__.
    method = getattr(type(dataset), "__getitems__", None)
    return (
        method if callable(method) and _torchs_name_for(method) != "Subset.__getitems__" else None
    )


def _torchs_name_for(method: Any) -> str | None:
    """None for a function that a program has put on torch's class."""
    if _torch.module is None:
        return None
    is_torchs = getattr(method, "__globals__", None) is vars(_torch.module.utils.data.dataset)
    return method.__qualname__ if is_torchs else None


def _splitter_of(dataset: Any) -> Splitter | None:
    if own_batch_method(dataset):
        return None
    method = getattr(type(dataset), "__getitem__", None)
    return SPLITTERS.get(method) or _TORCHS_SPLITTERS.get(_torchs_name_for(method))


def datasets_within(dataset: Any) -> list[Any]:
    """A dataset, and then those behind it if it is a Subset or a ConcatDataset."""
    split = _splitter_of(dataset)
    if split is None:
        return [dataset]
    parts = [dataset.dataset] if split is split_subset else dataset.datasets
    return [dataset, *(each for part in parts for each in datasets_within(part))]


def sources_of(dataset: Any) -> list[Any]:
    """Those of `datasets_within` that hold the samples."""
    return [each for each in datasets_within(dataset) if _splitter_of(each) is None]


def shares_of(dataset: Any, indices: Sequence[Any]) -> list[Share]:
    found, waiting = [], [Share(dataset, indices, range(len(indices)))]
    while waiting:
        share = waiting.pop()
        if split := _splitter_of(share.dataset):
            waiting += split(share)
        else:
            found.append(share)
    return found
