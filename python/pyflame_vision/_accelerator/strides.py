"""torch tensors in and out, with the strides that torchvision's result would have."""

import itertools
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

from .. import _core
from .._frameworks import torch as _torch

Order: TypeAlias = tuple[int, ...]
"""The axes of a dense tensor, from the one that varies fastest."""


def _dense_strides(shape: Sequence[int], order: Order) -> tuple[int, ...]:
    strides, step = [0] * len(shape), 1
    for axis in order:
        strides[axis] = step
        step *= shape[axis]
    return tuple(strides)


def order_of(result: Any) -> Order | None:
    """None for a tensor with gaps or repeats. Axes of length 1 keep their odd strides too."""
    if not _torch.is_tensor(result):
        return ()
    orders = itertools.permutations(reversed(range(result.ndim)))
    return next((o for o in orders if _dense_strides(result.shape, o) == result.stride()), None)


def layout_of(tensor: Any) -> Hashable:
    """All about an input that torch's choice of the output's layout depends on."""
    shape, strides = tensor.shape, tensor.stride()
    ranks = sorted(zip(strides, range(len(shape)), strict=True))
    is_tight = [
        outer == inner * shape[axis] for (inner, axis), (outer, _) in itertools.pairwise(ranks)
    ]
    is_single = len(shape) == 4 and shape[0] == 1
    return (tensor.dtype, shape[-3], is_single, ranks[0][0], *is_tight, *[a for _, a in ranks])


def why_torch_must_run() -> str:
    """Empty unless something watches torch's operations, or changes what they compute."""
    torch = _torch.module
    native = torch._C
    if native._is_tracing() or native._len_torch_dispatch_stack():
        return "torch is tracing"
    if native._is_torch_function_mode_enabled():
        return "a default device or another torch function mode is set"
    if native._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0:
        return "a torch.func transform is active"
    if torch.get_default_dtype() is not torch.float32:  # The draws follow it too.
        return "the default dtype is not float32"
    if native._is_any_autocast_enabled() and torch.is_autocast_enabled("cpu"):
        return "autocast is on"
    return ""


def why_not_plain(tensor: Any) -> str:
    """Empty for a tensor whose memory we may read as it is."""
    if not tensor.is_cpu:
        return "a tensor on another device"
    if tensor.requires_grad:
        return "a tensor that requires a gradient"
    if tensor.layout is not _torch.module.strided or tensor.is_nested or tensor.is_neg():
        return "a tensor that is not dense"
    return why_torch_must_run()


def shared(tensor: Any) -> _core.Tensor:
    return _core.share_array(_torch.module._C._to_dlpack(tensor))


def computed(image: _core.Image, order: Order) -> Any:
    """In torch's own memory, since a tensor over ours could not be resized."""
    torch, shape = _torch.module, image.shape
    dtype = torch.uint8 if image.dtype is _core.DType.uint8 else torch.float32
    result = torch.empty_strided(shape, _dense_strides(shape, order), dtype=dtype)
    image.evaluate_into_new(shared(result))
    return result


def copy_of(tensor: Any) -> Any:
    """With the same strides, even where they leave gaps."""
    copy = _torch.module.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype)
    return copy.copy_(tensor)
