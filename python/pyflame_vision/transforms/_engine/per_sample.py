"""Giving each image of a batch its own draws."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ... import _core, tv_tensors
from ..._arrays.layouts import labelled, layout_of
from ..._arrays.results import new_tensor
from ..._arrays.sharing import share
from ..._frameworks import pyflame as _pyflame
from ..._frameworks import torch as _torch
from ..._random import current_source
from ..._samples import values as _values
from ..._samples.leaves import kind_of, native_image, sized_leaves
from ..._support.errors import ValidationError
from ..._support.tree import leaves_of, with_leaves
from ..._tensor import Tensor


def apply_per_sample(
    transform: Callable[[Any], Any], step: _core.Transform | None, batch: Any
) -> Any:
    if step is None or kind_of(batch) is None or _values.is_planar_array(batch):
        return _in_a_loop(transform, batch)
    pixels, kind = _core.apply_per_sample(step, native_image("per_sample", batch), current_source())
    if kind is _core.Kind.PICTURE:
        raise TypeError("[per_sample] the results are PIL images, which do not stack")
    return _values.present(pixels, kind, "", batch)


def _in_a_loop(transform: Callable[[Any], Any], batch: Any) -> Any:
    """For nested samples and for Python steps. Images and masks are split; labels stay whole."""
    leaves = leaves_of(batch)
    sized = sized_leaves(leaves)
    unsplittable = (_core.Kind.PICTURE, *_values.ANNOTATION_KINDS)
    counts = {
        0
        if kind in unsplittable or leaf.ndim < (3 if kind is _core.Kind.MASK else 4)
        else leaf.shape[0]
        for leaf, kind in sized
    }
    if len(counts) != 1 or 0 in counts:
        raise ValidationError(
            "[per_sample] it takes batches of images and masks of one length, without boxes"
        )
    split = [any(leaf is other for other, _ in sized) for leaf in leaves]
    wholes = [
        Tensor(leaf) if is_split and _pyflame.is_tensor(leaf) else leaf  # PyFlame's cannot index.
        for leaf, is_split in zip(leaves, split, strict=True)
    ]
    results = []
    for index in range(counts.pop()):
        parts = (
            _typed(whole[index], leaf) if is_split else leaf
            for whole, leaf, is_split in zip(wholes, leaves, split, strict=True)
        )
        results.append(leaves_of(transform(with_leaves(batch, parts))))
    columns = zip(split, leaves, zip(*results, strict=True), strict=True)
    return with_leaves(
        batch, (_stacked(column) if is_split else leaf for is_split, leaf, column in columns)
    )


def _typed(tensor: Any, like: Any) -> Any:
    if _pyflame.is_tensor(like):
        return new_tensor(share(tensor), like)
    return tv_tensors.wrap(tensor, like=like) if isinstance(like, tv_tensors.TVTensor) else tensor


def _stacked(parts: tuple[Any, ...]) -> Any:
    shapes = {tuple(part.shape) if hasattr(part, "shape") else None for part in parts}
    if len(shapes) != 1 or None in shapes:
        raise ValidationError(f"[per_sample] results of shapes {shapes} do not stack")
    stack = _torch.module.stack if _torch.is_tensor(parts[0]) else np.stack
    arrays = [Tensor(part) if _pyflame.is_tensor(part) else part for part in parts]
    return labelled(_typed(stack(arrays), parts[0]), layout_of(parts[0]))
