"""Applies native steps to a user's value, or to a nested sample of them."""

import datetime
import enum
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ... import _core
from ..._arrays.layouts import MOST_CHANNELS, channels_come_first, is_guessed_channels_first, labels
from ..._core import Kind
from ..._frameworks import pyflame as _pyflame
from ..._frameworks import torch as _torch
from ..._random import current_source
from ..._samples import annotations as _annotations
from ..._samples import values as _values
from ..._samples.lazy import LazyImage
from ..._samples.leaves import bare_image_index, kind_of, may_be_image, native_image, sized_leaves
from ..._samples.values import ANNOTATION_KINDS
from ..._support.errors import GradientError
from ..._support.tree import leaves_of, with_leaves
from ...tv_tensors._base import untyped
from .by_type import ByType
from .conversion_layout import (
    first_conversion,
    holds_guesses,
    read_as_by_torchvision,
    refuse_guessed_conversion,
)
from .trails import TracingSource

_ARRAY, _TENSOR = Kind.ARRAY, Kind.TENSOR
_BYTES = np.dtype(np.uint8)
_CAPSULE = type(datetime.datetime_CAPI)  # It has no name before Python 3.13.


class Laziness(enum.Enum):
    """What becomes of the lazy images in a sample."""

    KEEP = enum.auto()
    EVALUATE_FILES = enum.auto()
    EVALUATE = enum.auto()
    EVALUATE_FOR_V1 = enum.auto()  # An opened file becomes the PIL image that v1 code expects.


_Steps: TypeAlias = list[_core.Transform]
_Runner: TypeAlias = Callable[[_Steps, Any, Laziness, object], Any]


def run(steps: _Steps, sample: Any, laziness: Laziness = Laziness.KEEP) -> Any:
    source = current_source()
    if type(source) is TracingSource:
        runner: _Runner = _run_nested
    else:
        runner = _RUNNERS[type(sample)] if steps else _run_nothing
    try:
        return runner(steps, sample, laziness, source)
    except GradientError as refusal:  # It comes before any draw.
        return _run_unless_gradient_is_cut(steps, sample, laziness, refusal)


def _runner_for(cls: type) -> _Runner:
    kind = _values.kind_of_type(cls)
    if kind is None:
        return _run_on_lazy if cls is LazyImage else _run_nested
    if kind in ANNOTATION_KINDS:
        return _run_on_coordinates
    if kind is _ARRAY:
        return _run_on_numpy if cls is np.ndarray else _run_on_array
    return _run_on_torch if cls is _torch.tensor_class else _run_on_image


_RUNNERS = ByType(_runner_for)
_KINDS: ByType[Any] = ByType(_values.kind_of_type)


def _run_nothing(steps: _Steps, sample: Any, laziness: Laziness, source: object) -> Any:
    """With no steps, only lazy images may change."""
    if isinstance(sample, LazyImage):
        return _settle(sample._extended(sample._image), laziness)
    return _run_nested(steps, sample, laziness, source) if kind_of(sample) is None else sample


# The usual inputs go straight in: finding out what they are costs more than a small image does.


def _run_on_torch(steps: _Steps, tensor: Any, laziness: Laziness, source: object) -> Any:
    native = _torch.module._C  # The public names of these three only wrap them.
    if (
        not tensor.is_cpu
        or tensor.requires_grad
        or tensor.is_neg()
        or native._is_tracing()
        or id(tensor) in labels
        or id(tensor._base) in labels
    ):
        return _run_on_image(steps, tensor, laziness, source)
    result = _core.run_steps_on_array(steps, native._to_dlpack(tensor), source, MOST_CHANNELS)
    return native._from_dlpack(result) if type(result) is _CAPSULE else _presented(result, tensor)


def _run_on_numpy(steps: _Steps, array: Any, laziness: Laziness, source: object) -> Any:
    if array.dtype == _BYTES and id(array) not in labels and id(array.base) not in labels:
        result = _core.run_steps_on_array(steps, array, source, MOST_CHANNELS)
        if type(result) is type(array):
            return result
        if result is not NotImplemented:
            return _presented(result, array)
    return _run_on_array(steps, array, laziness, source)


def _run_on_image(steps: _Steps, image: Any, laziness: Laziness, source: object) -> Any:
    native = _values.to_native(image, _KINDS[type(image)])
    return _presented(_core.run_steps(steps, native, source), image)


def _run_on_array(steps: _Steps, array: Any, laziness: Laziness, source: object) -> Any:
    if not channels_come_first(array):
        return _run_on_image(steps, array, laziness, source)
    if first_conversion(steps) is not None:
        return _run_nested(steps, array, Laziness.KEEP, source)
    (made,) = _core.apply_steps(steps, [_values.to_native(array, _ARRAY)], source)
    refuse_guessed_conversion(array, made)
    return array if made is None else _values.from_native(made, array)


def _run_on_lazy(steps: _Steps, lazy: LazyImage, laziness: Laziness, source: object) -> Any:
    if is_guessed_channels_first(lazy._like):
        return _run_nested(steps, lazy, laziness, source)
    (image,) = _core.apply_steps(steps, [lazy._image], source)
    return _settle(lazy._extended(image or lazy._image), laziness)


def _run_unless_gradient_is_cut(
    steps: _Steps, sample: Any, laziness: Laziness, refusal: GradientError
) -> Any:
    """PIL images and integers have no gradient, and annotations that no step moved keep theirs."""
    with _torch.module.no_grad():
        result = run(steps, sample, laziness)
    for given, made in zip(leaves_of(sample), leaves_of(result), strict=True):
        if _torch.is_tensor(given) and given.requires_grad and _torch.is_tensor(made):
            is_kept = made is given and given is not sample
            if made.is_floating_point() and not is_kept:
                raise refusal
    return result


def _presented(result: Any, sample: Any) -> Any:
    if isinstance(result, tuple):
        return _values.present(result[0], result[1], "", sample)
    return sample if result is None else _values.from_native(result, sample)


def run_step(step: _core.Transform, sample: Any) -> Any:
    return run([step], sample)


def _refuse_v1(steps: _Steps, sample: Any) -> None:
    for step in steps:
        if step.api is _core.Api.V1:
            raise TypeError(
                f"[{step.name}] it takes a PIL image, a NumPy array or a tensor, got "
                f"{type(sample).__name__}; transforms.v2 takes nested samples"
            )


def _run_on_coordinates(steps: _Steps, value: Any, laziness: Laziness, source: object) -> Any:
    _refuse_v1(steps, value)
    boxes = [_annotations.native_boxes(value)] if kind_of(value) is Kind.BOXES else []
    points = [] if boxes else [_annotations.native_points(value)]
    _, new_boxes, new_points, drops_types = _core.apply_steps_to_sample(
        steps, [], boxes, points, source
    )
    moved = new_boxes[0] if boxes else new_points[0]
    result = value if moved is None else _annotations.present(moved, value)
    return untyped(result) if drops_types else result


def _run_nested(steps: _Steps, sample: Any, laziness: Laziness, source: object) -> Any:
    is_one_image = kind_of(sample) not in (None, *ANNOTATION_KINDS)
    if not is_one_image:
        _refuse_v1(steps, sample)
    leaves = leaves_of(sample)
    tracer = source if isinstance(source, TracingSource) else None
    trail = tracer.trail_of(sized_leaves(leaves)) if tracer else None
    cut = first_conversion(steps) if holds_guesses(leaves) else None
    if cut:  # The array is computed there, as it is when the steps run one by one.
        sample = _run_nested(steps[:cut], sample, Laziness.KEEP, source)
        return _run_nested(steps[cut:], sample, laziness, source)
    if cut == 0:
        leaves = list(map(read_as_by_torchvision, leaves))
    kinds = [kind_of(leaf) for leaf in leaves]
    if is_one_image:
        images = {0: native_image("transform", leaves[0])}
    else:
        images = _native_leaves(leaves, kinds) if steps or laziness is not Laziness.KEEP else {}
    _apply_to_leaves(steps, leaves, kinds if steps else [], images, laziness, source)
    if tracer and trail:
        tracer.follow(trail, sized_leaves(leaves))
    return with_leaves(sample, iter(leaves))


def _apply_to_leaves(
    steps: _Steps,
    leaves: list[Any],
    kinds: list[Kind | None],
    images: dict[int, _core.Image],
    laziness: Laziness,
    source: object,
) -> None:
    boxes = [index for index, kind in enumerate(kinds) if kind is Kind.BOXES]
    points = [index for index, kind in enumerate(kinds) if kind is Kind.POINTS]
    new_images, new_boxes, new_points, drops_types = _core.apply_steps_to_sample(
        steps,
        list(images.values()),
        [_annotations.native_boxes(leaves[index]) for index in boxes],
        [_annotations.native_points(leaves[index]) for index in points],
        source,
    )
    moved: list[_core.Boxes | _core.KeyPoints | None] = [*new_boxes, *new_points]
    for index, marks in zip(boxes + points, moved, strict=True):
        if marks is not None:
            leaves[index] = _annotations.present(marks, leaves[index])
    if drops_types:
        leaves[:] = [leaf if i in images else untyped(leaf) for i, leaf in enumerate(leaves)]
    for (index, image), result in zip(images.items(), new_images, strict=True):
        leaf = leaves[index]
        if image.kind is _ARRAY:
            refuse_guessed_conversion(leaf, result)
        if isinstance(leaf, LazyImage):
            leaves[index] = _settle(leaf._extended(image if result is None else result), laziness)
        elif result is not None:
            leaves[index] = _values.from_native(result, leaf)


def _native_leaves(leaves: list[Any], kinds: list[Kind | None]) -> dict[int, _core.Image]:
    """The images and masks that a step might change. Labels and the like stay on this side."""
    chosen = bare_image_index(leaves, kinds) if _TENSOR in kinds else None
    images = {}
    for index, (leaf, kind) in enumerate(zip(leaves, kinds, strict=True)):
        if isinstance(leaf, LazyImage):
            images[index] = leaf._image
        elif (
            kind is not None
            and (kind is not _TENSOR or index == chosen)
            and may_be_image(leaf, kind)
        ):
            images[index] = _values.to_native(leaf, kind)
    return images


def _settle(value: LazyImage, laziness: Laziness) -> Any:
    if laziness is Laziness.KEEP or (laziness is Laziness.EVALUATE_FILES and value._stays_lazy):
        return value
    if laziness is Laziness.EVALUATE_FOR_V1 and value._image.kind is Kind.FILE:
        value = value._extended(value._image.as_kind(Kind.PICTURE))
    return value.eval()


def apply_function(step: _core.Transform, value: Any) -> Any:
    """A functional call: unlike a v2 class, it refuses what it cannot transform."""
    if _KINDS[type(value)] is None:
        native_image(step.name, value)
    return run([step], value)


def apply_in_place(step: _core.Transform, value: Any) -> Any:
    is_unwritable = isinstance(value, LazyImage) or _pyflame.is_tensor(value)
    if is_unwritable or kind_of(value) in (Kind.PICTURE, *ANNOTATION_KINDS):
        return apply_function(step, value)
    source = current_source()
    tracer = source if type(source) is TracingSource else None
    trail = tracer.trail_of(sized_leaves([value])) if tracer else None
    (result,) = _core.apply_steps([step], [native_image(step.name, value)], source)
    if result is not None:
        _values.write_into(value, result)
    if tracer and trail:
        tracer.follow(trail, sized_leaves([value]))
    return value
