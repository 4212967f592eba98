"""Letting torch's DataLoader use the native batch job. It is found by type, so a wrapper that
forwards attributes is never taken for the dataset within it."""

import functools
from collections.abc import Sequence
from typing import Any

from ..._frameworks import torch as _torch
from .routing import own_batch_method
from .shared_blocks import stacked_for_sending


def _ours_behind(dataset: Any, indices: Any) -> tuple[Any, Any] | None:
    """One of our datasets, alone or within torch's Subsets, and the indices into it."""
    subsets = []
    while _torch.module is not None and type(dataset) is _torch.module.utils.data.Subset:
        subsets.append(dataset)
        dataset = dataset.dataset
    if not hasattr(type(dataset), "_load_many") or own_batch_method(dataset):
        return None
    for subset in subsets:
        indices = [subset.indices[index] for index in indices]
    return dataset, indices


def load_many(dataset: Any, indices: Sequence[int]) -> Any:
    if ours := _ours_behind(dataset, indices):
        return ours[0]._load_many(ours[1])
    method = own_batch_method(dataset)
    return method(dataset, indices) if method else [dataset[index] for index in indices]


def _collated(collate: Any, samples: list[Any]) -> Any:
    data = _torch.module.utils.data
    in_worker = data.get_worker_info() is not None
    are_pairs = all(type(sample) is tuple and len(sample) == 2 for sample in samples)
    by_type = data._utils.collate.default_collate_fn_map
    stacks = collate is data.default_collate and tuple not in by_type
    stacks &= by_type.get(_torch.module.Tensor) is data._utils.collate.collate_tensor_fn
    if stacks and in_worker and samples and are_pairs:
        images = stacked_for_sending([image for image, _ in samples])
        if images is not None:
            return [images, collate([target for _, target in samples])]
    return collate(samples)


def _route_batches(torch: Any) -> None:
    fetcher = torch.utils.data._utils.fetch._MapDatasetFetcher
    theirs = fetcher.fetch

    @functools.wraps(theirs)
    def fetch(self: Any, possibly_batched_index: Any) -> Any:
        if self.auto_collation and (ours := _ours_behind(self.dataset, possibly_batched_index)):
            return _collated(self.collate_fn, ours[0]._load_many(ours[1]))
        return theirs(self, possibly_batched_index)

    fetcher.fetch = fetch


_torch.when_imported(_route_batches)
