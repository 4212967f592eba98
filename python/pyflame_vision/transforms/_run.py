"""Applies native steps to a user's value, or to a nested sample of them."""

import enum
from typing import Any

import PIL.Image

from .. import _core, _values
from .._core import Kind
from .._lazy import LazyImage
from .._random import current_source
from .._tree import leaves_of, with_leaves


class Laziness(enum.Enum):
    """What becomes of the lazy images in a sample."""

    KEEP = enum.auto()
    EVALUATE_FILES = enum.auto()
    EVALUATE = enum.auto()
    EVALUATE_FOR_V1 = enum.auto()  # An opened file becomes the PIL image that v1 code expects.


def run(steps: list[_core.Transform], sample: Any, laziness: Laziness = Laziness.KEEP) -> Any:
    kind = _values.kind_of_type(type(sample))
    if kind is None:
        return _run_nested(steps, sample, laziness)
    if not steps:
        return sample
    (result,) = _core.apply_steps(steps, [_values.to_native(sample, kind)], current_source())
    return sample if result is None else _values.from_native(result, sample)


def run_step(step: _core.Transform, sample: Any) -> Any:
    return run([step], sample)


def _run_nested(steps: list[_core.Transform], sample: Any, laziness: Laziness) -> Any:
    if not isinstance(sample, LazyImage):
        for step in steps:
            if step.api is _core.Api.V1:
                raise TypeError(
                    f"[{step.name}] it takes a PIL image, a NumPy array or a tensor, got "
                    f"{type(sample).__name__}; transforms.v2 takes nested samples"
                )
    leaves = leaves_of(sample)
    images = _native_leaves(leaves) if steps or laziness is not Laziness.KEEP else {}
    results = _core.apply_steps(steps, list(images.values()), current_source())
    for (index, image), result in zip(images.items(), results, strict=True):
        leaf = leaves[index]
        if isinstance(leaf, LazyImage):
            leaves[index] = _settle(leaf._extended(image if result is None else result), laziness)
        elif result is not None:
            leaves[index] = _values.from_native(result, leaf)
    return with_leaves(sample, iter(leaves))


def _native_leaves(leaves: list[Any]) -> dict[int, _core.Image]:
    """The leaves that a step might change. Labels and the like stay on this side."""
    kinds = [kind_of(leaf) for leaf in leaves]
    image_found = any(kind in IMAGE_KINDS for kind in kinds)
    images = {}
    for index, (leaf, kind) in enumerate(zip(leaves, kinds, strict=True)):
        if isinstance(leaf, LazyImage):
            images[index] = leaf._image
        elif kind is None or (kind is Kind.TENSOR and image_found) or not may_be_image(leaf, kind):
            continue
        else:
            images[index] = _values.to_native(leaf, kind)
        image_found = image_found or kind in BARE_KINDS
    return images


BARE_KINDS = (Kind.TENSOR, Kind.ARRAY)
IMAGE_KINDS = (Kind.PICTURE, Kind.FILE, Kind.IMAGE, Kind.VIDEO)


def kind_of(value: Any) -> Kind | None:
    return value._image.kind if isinstance(value, LazyImage) else _values.kind_of_type(type(value))


def may_be_image(value: Any, kind: Kind | None) -> bool:
    """False for a bare tensor or array that can only be labels or other data."""
    if kind is Kind.ARRAY and not isinstance(value, LazyImage):
        return bool(value.ndim >= 2 and value.size and value.dtype.kind in "buif")
    return kind is not Kind.TENSOR or value.ndim >= 2


def _settle(value: LazyImage, laziness: Laziness) -> Any:
    if laziness is Laziness.KEEP or (laziness is Laziness.EVALUATE_FILES and value._stays_lazy):
        return value
    if laziness is Laziness.EVALUATE_FOR_V1 and value._image.kind is Kind.FILE:
        value = value._extended(value._image.as_kind(Kind.PICTURE))
    return value.eval()


def native_image(op: str, value: Any) -> _core.Image:
    """One image, whatever its type."""
    if isinstance(value, LazyImage):
        return value._image
    kind = kind_of(value)
    if kind is None:
        raise TypeError(
            f"[{op}] it takes a PIL image, a NumPy array or a tensor, got {type(value).__name__}"
        )
    return _values.to_native(value, kind)


def dimensions_of(op: str, value: Any) -> tuple[int, int, int]:
    """(channels, height, width), without touching the pixels."""
    if isinstance(value, PIL.Image.Image):
        return len(value.getbands()), value.height, value.width
    image = native_image(op, value)
    return image.channels, *image.size


def apply_function(step: _core.Transform, value: Any) -> Any:
    """A functional call: unlike a v2 class, it refuses what it cannot transform."""
    if kind_of(value) is None:
        native_image(step.name, value)
    return run([step], value)


def apply_in_place(step: _core.Transform, value: Any) -> Any:
    if kind_of(value) is Kind.PICTURE or isinstance(value, LazyImage):
        return apply_function(step, value)
    (result,) = _core.apply_steps([step], [native_image(step.name, value)], current_source())
    if result is not None:
        _values.write_into(value, result)
    return value
