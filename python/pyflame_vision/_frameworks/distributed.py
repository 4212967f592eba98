"""This process's place in torch.distributed."""

from . import torch as _torch


def has_process_group() -> bool:
    distributed = getattr(_torch.module, "distributed", None)
    return distributed is not None and distributed.is_available() and distributed.is_initialized()


def rank_in_group() -> tuple[int, int]:
    """This process's rank in torch.distributed, and the number of ranks."""
    if not has_process_group():
        return 0, 1
    return _torch.module.distributed.get_rank(), _torch.module.distributed.get_world_size()
