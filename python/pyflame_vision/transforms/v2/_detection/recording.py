"""Recording a call, to replay its draws and to undo its geometry."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from .... import _core
from ...._core import Kind
from ...._frameworks import torch as _torch
from ...._random import current_source, drawing_from
from ...._samples import annotations as _annotations
from ...._samples.leaves import Sized, kind_of, size_of, sized_leaves
from ...._support.errors import ValidationError
from ...._support.tree import leaves_of
from ....tv_tensors._annotations import ClampingMode, FormatLike
from ..._engine.base import TransformBase, fused_step
from ..._engine.kept import rehearsal
from ..._engine.trails import TracingSource, Trail, leader_of

_States: TypeAlias = list[tuple[Callable[[Any], object], Any]]


def _global_states() -> _States:
    """The generators that foreign callables draw from: how to set each, and its state."""
    states: _States = [
        (random.setstate, random.getstate()),
        (np.random.set_state, np.random.get_state()),
    ]
    if _torch.module is not None:
        states.append((_torch.module.set_rng_state, _torch.module.get_rng_state()))
    return states


def _restore(states: _States) -> None:
    for set_state, state in states:
        set_state(state)


@contextmanager
def _rewound_to(states: _States) -> Iterator[None]:
    now = _global_states() if states else []
    _restore(states)
    try:
        yield
    finally:
        _restore(now)


def _is_native(transform: object) -> bool:
    with rehearsal():
        return fused_step(transform) is not None


def _is_all_ours(transform: Any) -> bool:
    """Whether it calls none of the user's code that could move an image."""
    return (
        isinstance(transform, TransformBase)
        and transform._is_unchanged()
        and not hasattr(transform, "lambd")
        and all(map(_is_all_ours, getattr(transform, "transforms", ())))
    )


def _refuse_hidden_generators(transform: Any, called_alone: bool) -> None:
    """A v1 transform that runs through `forward` draws from its own generator unseen."""
    if not isinstance(transform, TransformBase):
        return
    inner = getattr(transform, "transforms", ())
    if transform._api is _core.Api.V1 and transform._generator is not None:
        runs_forward = (called_alone and transform._new_call() is None) or not _is_native(transform)
        if runs_forward:
            raise ValidationError(
                f"[record] the draws of this v1 {type(transform).__name__}, which has its own "
                "generator, cannot be recorded; use the class from transforms.v2"
            )
    for one in inner:
        _refuse_hidden_generators(one, called_alone=False)


def _size_of_sample(values: list[Sized]) -> tuple[int, int] | None:
    return size_of("record", leader_of(values)[0]) if values else None


class Record:
    """What one call drew, and how it moved the image. `record` makes it."""

    def __init__(self, transform: Callable[..., Any]) -> None:
        self._transform = transform
        self._native = _core.Record()
        self._states: _States = []
        self._shared_source: object = None
        self._sizes: list[tuple[int, int] | None] = []
        self._is_followed = False

    def _take(self, inputs: tuple[Any, ...]) -> Any:
        source = current_source()
        is_native = _is_native(self._transform)
        if not is_native:
            self._states = _global_states()
            if _torch.module is not None and source is _torch.module.default_generator:
                self._shared_source = source
        tracer = TracingSource(
            self._native,
            source,
            meets_foreign_code=not (is_native or _is_all_ours(self._transform)),
        )
        before = sized_leaves(leaves_of(inputs))
        tracer.assign(before, Trail([]))
        with drawing_from(tracer):
            result = self._transform(*inputs)
        after = sized_leaves(leaves_of(result))
        moves, self._is_followed = tracer.trail_of(after)
        self._native.swap_moves(moves)
        sizes = (size for move in moves for size in (move.input, move.output))
        self._sizes = [_size_of_sample(before), *sizes, _size_of_sample(after)]
        return result

    def replay(self, *inputs: Any) -> Any:
        """Call the transform again with the same draws. No generator is advanced.

        Callables of your own get the global generators of torch, NumPy and `random` as they were,
        so no other thread may use those meanwhile.
        """
        size = _size_of_sample(sized_leaves(leaves_of(inputs)))
        if size != self._sizes[0]:
            raise ValidationError(
                f"[replay] the draws were made for {self._sizes[0]}, not for {size}"
            )
        source = _core.ReplayingSource(self._native, self._shared_source)
        with _rewound_to(self._states), drawing_from(source):
            result = self._transform(*inputs)
        source.finish()
        return result

    def _result_size(self, op: str, typed: Any = None) -> tuple[int, int]:
        # The sizes come in pairs: what one stage gave, and what the next one met.
        for gave, met in zip(self._sizes[::2], self._sizes[1::2], strict=True):
            if gave is None or met is None:
                raise ValidationError(f"[{op}] the recorded call took or gave no image")
            if gave != met:
                raise ValidationError(
                    f"[{op}] a callable that is not ours took the image from {gave} to {met}, "
                    "and its geometry is not known"
                )
            size = met
        if not self._is_followed:
            raise ValidationError(
                f"[{op}] a callable that is not ours made or changed the image, and its geometry "
                "is not known; move the image with our transforms and functions, and run other "
                "code outside the recorded call"
            )
        if typed is not None and size_of(op, typed) != size:
            raise ValidationError(
                f"[{op}] canvas_size is {typed.canvas_size}, but the recorded call gave {size}"
            )
        return size

    def boxes_to_source(
        self, boxes: Any, format: FormatLike = "XYXY", clamping_mode: ClampingMode = "soft"
    ) -> Any:
        """Boxes on the call's result, as boxes on its input.

        `format` and `clamping_mode` describe a plain array; `BoundingBoxes` carry their own.
        """
        op = "boxes_to_source"
        if kind_of(boxes) is Kind.BOXES:
            self._result_size(op, boxes)
            native = _annotations.native_boxes(boxes)
        else:
            native = _annotations.boxes_of(op, boxes, format, self._result_size(op), clamping_mode)
        return _annotations.present(self._native.boxes_to_source(native), boxes)

    def points_to_source(self, points: Any) -> Any:
        """Points (x, y) on the call's result, as points on its input."""
        op = "points_to_source"
        size = self._result_size(op, points if kind_of(points) is Kind.POINTS else None)
        native = _annotations.points_of(op, points, size)
        return _annotations.present(self._native.points_to_source(native), points)


def record(transform: Callable[..., Any], *inputs: Any) -> tuple[Any, Record]:
    """Call `transform(*inputs)`, and give its result with a `Record` of the call."""
    _refuse_hidden_generators(transform, called_alone=True)
    taken = Record(transform)
    return taken._take(inputs), taken
