"""Applies native steps to a user's value, or to a nested sample of them."""

import datetime
import enum
from typing import Any

import numpy as np
import PIL.Image

from .. import _annotations, _core, _pyflame, _torch, _values
from .._core import Kind
from .._errors import GradientError
from .._layouts import (
    MOST_CHANNELS,
    channels_come_first,
    is_guessed_channels_first,
    labels,
    layout_of,
)
from .._lazy import LazyImage
from .._random import current_source
from .._sharing import without_gradient
from .._tree import leaves_of, with_leaves
from .._values import ANNOTATION_KINDS
from ..tv_tensors._base import untyped
from ._conversion_layout import (
    first_conversion,
    holds_guesses,
    read_as_by_torchvision,
    refuse_guessed_conversion,
)
from ._kernels import KERNELS, kernel_of_caller
from ._trails import Sized, TracingSource

_ARRAY = Kind.ARRAY
_BYTES = np.dtype(np.uint8)
_CAPSULE = type(datetime.datetime_CAPI)  # It has no name before Python 3.13.


class Laziness(enum.Enum):
    """What becomes of the lazy images in a sample."""

    KEEP = enum.auto()
    EVALUATE_FILES = enum.auto()
    EVALUATE = enum.auto()
    EVALUATE_FOR_V1 = enum.auto()  # An opened file becomes the PIL image that v1 code expects.


def run(steps: list[_core.Transform], sample: Any, laziness: Laziness = Laziness.KEEP) -> Any:
    cls, source = type(sample), current_source()
    is_traced = type(source) is TracingSource
    # The usual inputs go straight in: finding out what they are costs more than a small image does.
    if steps and not is_traced and not (labels and layout_of(sample)):
        if cls is _torch.tensor_class:
            torch = _torch.module
            if sample.is_cpu and not (
                sample.requires_grad or sample.is_neg() or torch.jit.is_tracing()
            ):
                result = _core.run_steps_on_array(
                    steps, torch.to_dlpack(sample), source, MOST_CHANNELS
                )
                if type(result) is _CAPSULE:
                    return torch.from_dlpack(result)
                return _presented(result, sample)
        elif cls is np.ndarray and sample.dtype == _BYTES:
            result = _core.run_steps_on_array(steps, sample, source, MOST_CHANNELS)
            if type(result) is cls:
                return result
            if result is not NotImplemented:
                return _presented(result, sample)
    kind = _values.kind_of_type(cls)
    try:
        if is_traced or (kind is None and cls is not LazyImage):
            return _run_nested(steps, sample, laziness, source)
        if kind is None:
            if steps and is_guessed_channels_first(sample._like):
                return _run_nested(steps, sample, laziness, source)
            (image,) = _core.apply_steps(steps, [sample._image], source)
            return _settle(sample._extended(image or sample._image), laziness)
        if not steps:
            return sample
        if kind in ANNOTATION_KINDS:
            return _run_on_coordinates(steps, sample, kind, source)
        if kind is _ARRAY and channels_come_first(sample):
            return _run_on_planes(steps, sample, source)
        return _presented(_core.run_steps(steps, _values.to_native(sample, kind), source), sample)
    except GradientError as refusal:  # It comes before any draw.
        return _run_unless_gradient_is_cut(steps, sample, laziness, refusal)


def _run_unless_gradient_is_cut(
    steps: list[_core.Transform], sample: Any, laziness: Laziness, refusal: GradientError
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


def _run_on_planes(steps: list[_core.Transform], array: Any, source: object) -> Any:
    if first_conversion(steps) is not None:
        return _run_nested(steps, array, Laziness.KEEP, source)
    (made,) = _core.apply_steps(steps, [_values.to_native(array, _ARRAY)], source)
    refuse_guessed_conversion(array, made)
    return array if made is None else _values.from_native(made, array)


def _presented(result: Any, sample: Any) -> Any:
    if isinstance(result, tuple):
        return _values.present(result[0], result[1], "", sample)
    return sample if result is None else _values.from_native(result, sample)


def run_step(step: _core.Transform, sample: Any) -> Any:
    return run([step], sample)


def _refuse_v1(steps: list[_core.Transform], sample: Any) -> None:
    for step in steps:
        if step.api is _core.Api.V1:
            raise TypeError(
                f"[{step.name}] it takes a PIL image, a NumPy array or a tensor, got "
                f"{type(sample).__name__}; transforms.v2 takes nested samples"
            )


def _run_on_coordinates(
    steps: list[_core.Transform], value: Any, kind: Kind, source: object
) -> Any:
    _refuse_v1(steps, value)
    boxes = [_annotations.native_boxes(value)] if kind is Kind.BOXES else []
    points = [] if boxes else [_annotations.native_points(value)]
    _, new_boxes, new_points, drops_types = _core.apply_steps_to_sample(
        steps, [], boxes, points, source
    )
    moved = new_boxes[0] if boxes else new_points[0]
    result = value if moved is None else _annotations.present(moved, value)
    return untyped(result) if drops_types else result


def _run_nested(
    steps: list[_core.Transform], sample: Any, laziness: Laziness, source: object
) -> Any:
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
    if is_one_image:
        images = {0: native_image("transform", leaves[0])}
    else:
        images = _native_leaves(leaves) if steps or laziness is not Laziness.KEEP else {}
    _apply_to_leaves(steps, leaves, images, laziness, source)
    if tracer and trail:
        tracer.follow(trail, sized_leaves(leaves))
    return with_leaves(sample, iter(leaves))


def _apply_to_leaves(
    steps: list[_core.Transform],
    leaves: list[Any],
    images: dict[int, _core.Image],
    laziness: Laziness,
    source: object,
) -> None:
    kinds = [kind_of(leaf) for leaf in leaves] if steps else []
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


def _native_leaves(leaves: list[Any]) -> dict[int, _core.Image]:
    """The images and masks that a step might change. Labels and the like stay on this side."""
    kinds = [kind_of(leaf) for leaf in leaves]
    chosen = bare_image_index(leaves, kinds)
    images = {}
    for index, (leaf, kind) in enumerate(zip(leaves, kinds, strict=True)):
        if isinstance(leaf, LazyImage):
            images[index] = leaf._image
        elif (
            kind is not None
            and (kind is not Kind.TENSOR or index == chosen)
            and may_be_image(leaf, kind)
        ):
            images[index] = _values.to_native(leaf, kind)
    return images


def bare_image_index(leaves: list[Any], kinds: list[Kind | None]) -> int | None:
    """Which bare tensor or array is the image, if any is; `Sample::bare_target` agrees."""
    if any(kind in IMAGE_KINDS for kind in kinds):
        return None
    bare = [
        i for i, kind in enumerate(kinds) if kind in BARE_KINDS and may_be_image(leaves[i], kind)
    ]
    preferred = [i for i in bare if kinds[i] is Kind.TENSOR and leaves[i].ndim >= 3]
    return next(iter(preferred or bare), None)


BARE_KINDS = (Kind.TENSOR, Kind.ARRAY)
IMAGE_KINDS = (Kind.PICTURE, Kind.FILE, Kind.IMAGE, Kind.VIDEO)


def kind_of(value: Any) -> Kind | None:
    return value._image.kind if isinstance(value, LazyImage) else _values.kind_of_type(type(value))


def may_be_image(value: Any, kind: Kind | None) -> bool:
    """False for coordinates, and for a bare tensor or array that can only be other data."""
    if kind in ANNOTATION_KINDS:
        return False
    if kind is Kind.ARRAY and not isinstance(value, LazyImage):
        return bool(value.ndim >= 2 and value.size and value.dtype.kind in "buif")
    return kind is not Kind.TENSOR or value.ndim >= 2


def sized_leaves(leaves: list[Any]) -> list[Sized]:
    """The images, masks, boxes and points among the leaves, each with its kind."""
    kinds = [kind_of(leaf) for leaf in leaves]
    chosen = bare_image_index(leaves, kinds)
    return [
        (leaves[i], kind)
        for i, kind in enumerate(kinds)
        if kind is not None and (kind not in BARE_KINDS or i == chosen)
    ]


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
    if kind is None or kind in ANNOTATION_KINDS:
        raise TypeError(
            f"[{op}] it takes a PIL image, a NumPy array or a tensor, got {type(value).__name__}"
        )
    return _values.to_native(value, kind)


def dimensions_of(op: str, value: Any) -> tuple[int, int, int]:
    """(channels, height, width), without touching the pixels."""
    if isinstance(value, PIL.Image.Image):
        return len(value.getbands()), value.height, value.width
    image = native_image(op, without_gradient(value))
    return image.channels, *image.size


def size_of(op: str, value: Any) -> tuple[int, int]:
    """(height, width) of an image, or of the canvas of boxes or points."""
    if kind_of(value) in ANNOTATION_KINDS:
        return _annotations.native_canvas(op, value.canvas_size)
    return dimensions_of(op, value)[1:]


def apply_function(step: _core.Transform, value: Any) -> Any:
    """A functional call: unlike a v2 class, it refuses what it cannot transform."""
    if KERNELS and (kernel := kernel_of_caller(value)):
        return kernel(value)
    if kind_of(value) is None:
        native_image(step.name, value)
    return run([step], value)


def apply_in_place(step: _core.Transform, value: Any) -> Any:
    if KERNELS and (kernel := kernel_of_caller(value)):
        return kernel(value)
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
