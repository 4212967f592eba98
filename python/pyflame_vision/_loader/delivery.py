"""Handing a batch over on a GPU. It runs on the consumer's thread, whose stream then waits."""

from typing import Any

from .. import _core
from .._arrays.devices import CPU, name_of
from .._arrays.results import new_tensor
from .._frameworks import torch as _torch
from .._support.tree import leaves_of, with_leaves
from .._tensor import Tensor


def delivered(batch: Any, device: int) -> Any:
    if device == CPU:
        return batch
    return with_leaves(batch, (_moved(leaf, name_of(device)) for leaf in leaves_of(batch)))


def _moved(leaf: Any, device: str) -> Any:
    if isinstance(leaf, _core.Tensor):
        return new_tensor(leaf)
    if _torch.is_tensor(leaf):
        return leaf.to(device, non_blocking=True)
    return leaf.to(device) if isinstance(leaf, Tensor) else leaf
