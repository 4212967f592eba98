"""Questions about the leaves of a sample: what each is, how large, and which is the image."""

from typing import Any

import PIL.Image

from .. import _core
from .._arrays.sharing import without_gradient
from .._core import Kind
from . import annotations as _annotations
from . import values as _values
from .lazy import LazyImage
from .values import ANNOTATION_KINDS

Sized = tuple[Any, Kind]

_TENSOR, _ARRAY = BARE_KINDS = (Kind.TENSOR, Kind.ARRAY)
IMAGE_KINDS = (Kind.PICTURE, Kind.FILE, Kind.IMAGE, Kind.VIDEO)


def kind_of(value: Any) -> Kind | None:
    return value._image.kind if isinstance(value, LazyImage) else _values.kind_of_type(type(value))


def may_be_image(value: Any, kind: Kind | None) -> bool:
    """False for coordinates, and for a bare tensor or array that can only be other data."""
    if kind is _TENSOR:
        return bool(value.ndim >= 2)
    if kind is _ARRAY and not isinstance(value, LazyImage):
        return bool(value.ndim >= 2 and value.size and value.dtype.kind in "buif")
    return kind not in ANNOTATION_KINDS


def bare_image_index(leaves: list[Any], kinds: list[Kind | None]) -> int | None:
    """Which bare tensor or array the native steps take for the image, if any."""
    places, candidates = [], []
    for place, kind in enumerate(kinds):
        is_bare = kind in BARE_KINDS
        if kind is not None and may_be_image(leaves[place], kind):
            places.append(place)
            candidates.append((kind, leaves[place].ndim if is_bare else 0))
    chosen = _core.bare_target(candidates)
    return None if chosen is None else places[chosen]


def sized_leaves(leaves: list[Any]) -> list[Sized]:
    """The images, masks, boxes and points among the leaves, each with its kind."""
    kinds = [kind_of(leaf) for leaf in leaves]
    chosen = bare_image_index(leaves, kinds)
    return [
        (leaves[i], kind)
        for i, kind in enumerate(kinds)
        if kind is not None and (kind not in BARE_KINDS or i == chosen)
    ]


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
