"""Which geometric moves led to each value of a recorded call."""

import zlib
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from ... import _core
from ..._arrays.plain import detached, planes_of
from ..._core import Kind
from ..._frameworks import torch as _torch
from ..._samples import pillow as _pillow
from ..._samples.lazy import LazyImage
from ..._samples.leaves import Sized
from ..._samples.values import ANNOTATION_KINDS
from ..._tensor import Tensor

_COMPANIONS = (Kind.MASK, Kind.BOXES, Kind.POINTS)


class Trail(NamedTuple):
    moves: list[_core.Move]
    is_whole: bool = True
    """False if code that is not ours made or changed the value on its way."""


def _role(kind: Kind) -> Kind:
    return kind if kind in _COMPANIONS else Kind.IMAGE


def leader_of(values: list[Sized]) -> Sized:
    """The value that stands for a sample: its first image, if it has one."""
    return min(values, key=lambda sized: sized[1] in _COMPANIONS)


def _place_of(value: Any) -> Hashable:
    """Equal for values that show the same memory in the same way, as a retyped tensor does."""
    if _torch.is_tensor(value):
        return value.data_ptr(), value.shape, value.stride()
    if isinstance(value, np.ndarray) or (isinstance(value, Tensor) and value.device == "cpu"):
        array = value._bits() if isinstance(value, Tensor) else value
        return array.__array_interface__["data"][0], array.shape, array.strides
    return id(value)


def _pixels_of(value: Any) -> NDArray[Any]:
    """[..., H, W]"""
    if isinstance(value, PIL.Image.Image):
        return Tensor(_pillow.pixels_of(value).move_axis(2, 0))._bits()
    return (
        Tensor(planes_of("record", value) if isinstance(value, np.ndarray) else detached(value))
        .cpu()
        ._bits()
    )


def _digest(value: Any) -> Hashable:
    if isinstance(value, LazyImage):
        return id(value)
    pixels = _pixels_of(value)
    return pixels.shape, zlib.crc32(np.ascontiguousarray(pixels).data)


def _shows_any_move(value: Any) -> bool:
    """False for an image that looks the same when it is mirrored or turned."""
    pixels = _pixels_of(value)
    if pixels.ndim < 2:
        return False
    mirrored = [np.flip(pixels, axes) for axes in (-1, -2, (-1, -2))]
    turned = [view.swapaxes(-1, -2) for view in (pixels, *mirrored)]
    return not any(np.array_equal(pixels, view) for view in mirrored + turned)


class _Known(NamedTuple):
    value: Any
    """Holding it keeps its place."""
    digest: Hashable
    trail: Trail


class TracingSource(_core.RecordingSource):
    """Tapes draws, and keeps a trail of moves for each value.

    One list of moves would not do, because a subclass moves the image and its mask in two calls.
    """

    def __init__(self, record: _core.Record, source: object, *, meets_foreign_code: bool) -> None:
        super().__init__(record, source)
        self._record = record
        self._meets_foreign_code = meets_foreign_code
        self._known: dict[Hashable, _Known] = {}
        self._by_digest: dict[Hashable, Trail] = {}
        self._latest: dict[Kind, Trail] = {}

    def trail_of(self, values: list[Sized]) -> Trail:
        """That of a sample's leader. Foreign code is followed if it passed it on, or copied it."""
        if not values:
            return Trail([])
        value, kind = leader_of(values)
        latest = self._latest.get(_role(kind), Trail([]))
        if not self._meets_foreign_code:  # Outside its steps, our code moves nothing.
            known = self._known.get(id(value))
            return latest if known is None else known.trail
        known, digest = self._known.get(_place_of(value)), _digest(value)
        if known is not None and known.digest == digest:
            return known.trail
        if digest in self._by_digest and (kind in ANNOTATION_KINDS or _shows_any_move(value)):
            return self._by_digest[digest]
        return latest._replace(is_whole=False)

    def assign(self, values: list[Sized], trail: Trail) -> None:
        for value, kind in values:
            self._latest[_role(kind)] = trail
            if self._meets_foreign_code:
                known = self._known[_place_of(value)] = _Known(value, _digest(value), trail)
                self._by_digest[known.digest] = trail
            else:
                self._known[id(value)] = _Known(value, None, trail)

    def follow(self, trail: Trail, made: list[Sized]) -> None:
        """Steps have just made these from a sample that had `trail`."""
        self.assign(made, trail._replace(moves=trail.moves + self._record.swap_moves([])))


@contextmanager
def relaying(relay: Any, generator: object) -> Iterator[None]:
    """While a transform has its own generator: a recording tapes it, and a replay spares it."""
    previous = relay.swap_source(generator if isinstance(relay, TracingSource) else None)
    try:
        yield
    finally:
        relay.swap_source(previous)
