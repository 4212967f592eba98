"""Neighbouring steps of a `Compose`, computed as one pass.

A run ends in a new tensor. One that ends in a picture needs no fusing, since pictures are deferred.
"""

import enum
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from .. import _core
from .._frameworks import torch as _torch
from . import strides
from .subjects import Form, Subject, typed
from .twins import FOR_PICTURES, MOVES, Role, Twin

_ON_BYTES = (Role.CROP, Role.RESIZE, Role.RESIZED_CROP, Role.FLIP)
_CONVERSIONS = {
    Role.TO_TENSOR: Form.FLOATS,
    Role.PIL_TO_TENSOR: Form.BYTES,
    Role.TO_IMAGE: Form.BYTES,
}


def fusible_length(twins: Sequence[Twin | None], form: Form, is_nested: bool) -> int:
    """How many of the first steps make a run."""
    length, is_sanitized = 0, False
    for count, twin in enumerate(twins, 1):
        if twin is None or (is_nested and twin.step.api is _core.Api.V1):
            break
        role = twin.role
        if role is Role.SANITIZE and is_nested and not is_sanitized:
            is_sanitized = True
            length += length == count - 1 and length > 0
        elif is_sanitized and role in FOR_PICTURES:
            break
        elif form is Form.PICTURE and role in _CONVERSIONS:
            if is_nested and role is not Role.TO_IMAGE:  # A bare tensor may be taken for a label.
                break
            form, length = _CONVERSIONS[role], count
        elif (form, role) in ((Form.BYTES, Role.TO_FLOAT), (Form.FLOATS, Role.NORMALIZE)):
            form, length = Form.FLOATS, count
        elif not (
            role in FOR_PICTURES
            if form is Form.PICTURE
            else form is Form.BYTES and role in _ON_BYTES and twin.takes_tensors
        ):
            break
    return length


class Layout(enum.Enum):
    """Of the tensor that torchvision would hold at a step. Its result's strides follow from it."""

    PLANAR = enum.auto()
    INTERLEAVED = enum.auto()
    INTERLEAVED_WITH_GAPS = enum.auto()


def _layout_of(tensor: Any) -> Layout:
    with _torch.module._C.DisableTorchFunctionSubclass():
        (channels, height, width), steps = tensor.shape, tensor.stride()
    if steps == (height * width, width, 1):
        return Layout.PLANAR
    if steps == (1, width * channels, channels):
        return Layout.INTERLEAVED
    raise ValueError("the tensor is not dense")


def _layout_after(twin: Twin, layout: Layout, before: tuple[int, ...], made: _core.Image) -> Layout:
    role, after = twin.role, made.size
    if role in _CONVERSIONS:
        return Layout.PLANAR if role is Role.TO_TENSOR else Layout.INTERLEAVED
    if role is Role.RESIZED_CROP and twin.draws:
        draws = twin.draws.read()
        cropped: tuple[int, ...] = (int(draws["height"][0]), int(draws["width"][0]))
    else:
        cropped = after if role is Role.CROP else before
    if min(*cropped, *after) < 2 or cropped[0] > before[0] or cropped[1] > before[1]:
        raise ValueError("a single row or column, or a crop that pads")
    if layout is Layout.PLANAR:
        return layout
    if cropped[1] < before[1]:
        layout = Layout.INTERLEAVED_WITH_GAPS
    if after != cropped:  # torch's resize keeps only a dense interleaving, and only for v2.
        keeps = layout is Layout.INTERLEAVED and twin.step.api is _core.Api.V2
        return layout if keeps else Layout.PLANAR
    return layout if role in (Role.CROP, Role.RESIZED_CROP, Role.RESIZE) else Layout.INTERLEAVED


class Drawn(NamedTuple):
    """A run's graph for one sample."""

    image: _core.Image
    moved: dict[int, _core.Boxes]
    case: Hashable
    """Samples of one case give results of one layout."""


class Run:
    def __init__(self, theirs: Sequence[Any], twins: Sequence[Twin]) -> None:
        self.theirs = theirs
        self.moves = any(twin.role in MOVES for twin in twins)
        self.is_random = any(type(s).__name__.startswith(("Random", "ColorJitter")) for s in theirs)
        torch = _torch.module
        self.generator = torch.default_generator if self.is_random else torch.Generator()
        """What may be wound back. Another thread may be drawing while a run without draws works."""
        self._sanitizers = [
            s for s, t in zip(theirs, twins, strict=True) if t.role is Role.SANITIZE
        ]
        self._twins = [twin for twin in twins if twin.role is not Role.SANITIZE]
        roles = [twin.role for twin in self._twins]
        # Layouts matter only from a picture's conversion to a tensor, up to its last move.
        first = next((i for i, role in enumerate(roles) if role in _CONVERSIONS), 0)
        last = max(i for i, role in enumerate(roles) if role in _ON_BYTES or i == first) + 1
        has_moves_on_bytes = any(role in _ON_BYTES for role in roles[first:])
        self._followed = self._twins[first:last] if has_moves_on_bytes else []
        steps = [twin.step for twin in self._twins]
        self._before, self._after = (steps[:first], steps[last:]) if self._followed else (steps, [])

    def draw(self, subject: Subject, generator: Any) -> Drawn:
        """Raises ValueError or TypeError for a sample that is to be left to torchvision."""
        is_picture = subject.form is Form.PICTURE
        layout = Layout.PLANAR if is_picture else _layout_of(subject.image)
        image, boxes = subject.native_image(), subject.native_boxes() if self.moves else []
        given = (image.kind, image.channels, layout, bool(boxes))
        moved: dict[int, _core.Boxes] = {}

        def apply(steps: list[_core.Transform]) -> _core.Image | None:
            if not boxes:
                return _core.apply_steps(steps, [image], generator)[0]
            (made,), changed, _, _ = _core.apply_steps_to_sample(
                steps, [image], boxes, [], generator
            )
            for index, new in enumerate(changed):
                if new is not None:
                    boxes[index] = moved[index] = new
            return made

        if self._before:
            image = apply(self._before) or image
        for twin in self._followed:
            if made := apply([twin.step]):
                layout, image = _layout_after(twin, layout, image.size, made), made
        if self._after:
            image = apply(self._after) or image
        if min(image.size) < 2 or (self._followed and image.channels != 3):
            raise ValueError("a single row, column or channel")
        return Drawn(image, moved, (given, image.channels, layout))

    def finish(self, subject: Subject, drawn: Drawn, order: strides.Order) -> Any:
        tensor = strides.computed(drawn.image, order)
        if drawn.image.kind is _core.Kind.IMAGE:
            tensor = tensor.as_subclass(typed().Image)
        has_one_set = len(drawn.moved) == len(subject.boxes) == 1
        for sanitize in self._sanitizers if has_one_set else ():
            if others := subject.sanitized(sanitize, drawn.moved[0]):
                return subject.replaced(tensor, others)
        others = {}
        for index, boxes in drawn.moved.items():
            others |= subject.moved_boxes(index, boxes)
        sample = subject.replaced(tensor, others)
        for sanitize in self._sanitizers:
            sample = sanitize(sample)
        return sample
