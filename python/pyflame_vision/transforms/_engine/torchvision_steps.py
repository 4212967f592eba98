"""Calling one of torchvision's v2 transforms from a container of ours.

It takes our typed torch tensors as its own. It would pass over our `Tensor`s and NumPy images, and
miss our classes in a dict that is keyed by its own, so it gets those as what it knows.
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any

from ..._arrays.layouts import array_result, channels_come_first
from ..._arrays.plain import planes_of
from ..._arrays.sharing import share, to_torch
from ..._core import Kind
from ..._frameworks import torch as _torch
from ..._samples import values as _values
from ..._samples.leaves import bare_image_index, kind_of
from ..._support.tree import leaves_of, with_leaves
from ..._tensor import Tensor
from ...tv_tensors._twins import PACKAGE, TORCH_TWINS

_V2 = "torchvision.transforms.v2"
_MOVING = (f"{_V2}._geometry", f"{_V2}._auto_augment")


def call_step(step: Callable[..., Any], sample: Any, is_spread: bool) -> Any:
    """Any callable on a sample, which `is_spread` over several arguments or is one."""
    base = getattr(sys.modules.get(_V2), "Transform", None)
    if not (isinstance(base, type) and isinstance(step, base)):
        return step(*sample) if is_spread else step(sample)
    given = leaves_of(sample)
    lent = _lent(given, list(_parts_of(step)))
    if all(leaf is other for leaf, other in zip(given, lent, strict=True)):
        return step(*sample) if is_spread else step(sample)
    sample = with_leaves(sample, iter(lent))
    result = step(*sample) if is_spread else step(sample)
    made = leaves_of(result)
    if len(made) != len(given):  # As from FiveCrop: they stay torch's.
        return result
    return with_leaves(result, map(_returned, given, lent, made))


def _parts_of(step: Any) -> Iterator[Any]:
    yield step
    for inner in getattr(step, "transforms", ()):
        yield from _parts_of(inner)


def _lent(leaves: list[Any], parts: list[Any]) -> list[Any]:
    tables = (getattr(part, "__dict__", {}).get(n) for part in parts for n in ("_fill", "dtype"))
    keys = {
        key.__name__: key
        for table in tables
        if isinstance(table, dict)
        for key in table
        if isinstance(key, type) and key.__module__.startswith("torchvision.")
    }
    lent = [_as_torch(leaf, keys) for leaf in leaves]
    kinds = [kind_of(leaf) for leaf in leaves]
    index = bare_image_index(leaves, kinds) if Kind.ARRAY in kinds else None
    if index is not None and kinds[index] is Kind.ARRAY and _moves_before_converting(parts):
        lent[index] = to_torch(planes_of("Compose", leaves[index]))
    return lent


def _moves_before_converting(parts: list[Any]) -> bool:
    for part in parts:
        if type(part).__name__ in _values.CONVERSIONS:
            return False
        if any(base.__module__ in _MOVING for base in type(part).__mro__):
            return True
    return False


def _as_class(tensor: Any, cls: type, like: Any) -> Any:
    result = tensor.as_subclass(cls)
    vars(result).update(vars(like))
    return result


def _as_torch(leaf: Any, keys: dict[str, type]) -> Any:
    cls = type(leaf)
    if isinstance(leaf, Tensor):
        if cls not in TORCH_TWINS:
            return leaf.torch()
        leaf = _as_class(leaf.torch(), TORCH_TWINS[cls], leaf)
    if cls.__module__ == PACKAGE and cls.__name__ in keys:
        return _as_class(leaf, keys[cls.__name__], leaf)
    return leaf


def _returned(given: Any, lent: Any, made: Any) -> Any:
    """What the step made from a value that was lent to it, in the form that the value had."""
    if made is lent:
        return given
    if lent is given or not _torch.is_tensor(made):
        return made
    if kind_of(given) is Kind.ARRAY:
        planes = share(made)
        is_planar = len(planes.shape) < 3 or channels_come_first(given)
        return array_result((planes if is_planar else planes.move_axis(-3, -1)).clone(), given)
    is_typed = type(made) is type(lent) and type(lent) is not _torch.tensor_class
    if not isinstance(given, Tensor):
        return _as_class(made, type(given), made) if is_typed else made
    if is_typed:
        return type(given)._holding(Tensor(made), **vars(made))  # type: ignore[attr-defined]
    return Tensor(made) if type(made) is _torch.tensor_class else made
