"""What torch's DataPipes expect of a loader: that it sets their shuffling and their shards."""

from collections.abc import Callable
from typing import Any

from ..._frameworks import torch as _torch
from ..._frameworks.distributed import rank_in_group
from ..._frameworks.worker_info import get_worker_info


def is_pipe(dataset: Any) -> bool:
    data = _torch.module and _torch.module.utils.data
    return bool(data) and isinstance(dataset, data.IterDataPipe | data.MapDataPipe)


def _settings() -> Any:
    return _torch.module.utils.data.graph_settings


def set_shuffling(pipe: Any, shuffle: bool | None) -> None:
    _settings().apply_shuffle_settings(pipe, shuffle)


def seed_of_first_rank(seed: int) -> int:
    if rank_in_group()[1] == 1:
        return seed
    distributed, shared = _torch.module.distributed, _torch.module.tensor(seed % 2**63)
    group = distributed.new_group(backend="gloo")
    distributed.broadcast(shared, src=0, group=group)
    distributed.destroy_process_group(group)
    return int(shared)


def seed(pipe: Any, shared_seed: int) -> None:
    _settings().apply_random_seed(pipe, _torch.module.Generator().manual_seed(shared_seed))


def shard(pipe: Any, rank: int, ranks: int) -> None:
    _settings().apply_sharding(pipe, ranks, rank)


def shard_then(
    initialise: Callable[[int], None] | None, rank: int, ranks: int, worker: int
) -> None:
    """A `worker_init_fn`, given its first three arguments."""
    info = get_worker_info()
    shard(info.dataset, worker * ranks + rank, info.num_workers * ranks)
    if initialise is not None:
        initialise(worker)
