"""Questions about the flat list of a sample's leaves, for writing transforms."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

from ..._core import Kind
from ..._samples.leaves import (
    BARE_KINDS,
    IMAGE_KINDS,
    dimensions_of,
    kind_of,
    may_be_image,
    size_of,
)
from ..._support.errors import ValidationError

TypeOrCheck: TypeAlias = type | Callable[[Any], bool]
_T = TypeVar("_T")


def check_type(obj: Any, types_or_checks: Sequence[TypeOrCheck]) -> bool:
    """Whether `obj` is of one of the types, or passes one of the checks."""
    return any(
        isinstance(obj, test) if isinstance(test, type) else test(obj) for test in types_or_checks
    )


def has_any(flat_inputs: list[Any], *types_or_checks: TypeOrCheck) -> bool:
    """Whether any leaf matches any of the types or checks."""
    return any(check_type(leaf, types_or_checks) for leaf in flat_inputs)


def has_all(flat_inputs: list[Any], *types_or_checks: TypeOrCheck) -> bool:
    """Whether each of the types or checks is matched by some leaf."""
    return all(has_any(flat_inputs, test) for test in types_or_checks)


def _only(op: str, what: str, found: set[_T]) -> _T:
    if not found:
        raise TypeError(f"[{op}] the sample holds no image")
    if len(found) > 1:
        raise ValidationError(f"[{op}] the sample holds several {what}: {sorted(map(str, found))}")
    return found.pop()


def _leaves_of_kinds(flat_inputs: list[Any], kinds: Sequence[Kind]) -> list[Any]:
    return [
        leaf
        for leaf in flat_inputs
        if (kind := kind_of(leaf)) in kinds and (kind not in BARE_KINDS or may_be_image(leaf, kind))
    ]


def query_chw(flat_inputs: list[Any]) -> tuple[int, int, int]:
    """The (channels, height, width) that the images share."""
    images = _leaves_of_kinds(flat_inputs, BARE_KINDS + IMAGE_KINDS)
    return _only("query_chw", "shapes", {dimensions_of("query_chw", leaf) for leaf in images})


def query_size(flat_inputs: list[Any]) -> tuple[int, int]:
    """The (height, width) that the images, masks, boxes and points share."""
    sized = _leaves_of_kinds(flat_inputs, list(Kind))
    return _only("query_size", "sizes", {size_of("query_size", leaf) for leaf in sized})


def _first_of_kind(op: str, flat_inputs: list[Any], kind: Kind, name: str) -> Any:
    for leaf in flat_inputs:
        if kind_of(leaf) is kind:
            return leaf
    raise ValidationError(f"[{op}] the sample holds no {name}")


def get_bounding_boxes(flat_inputs: list[Any]) -> Any:
    """The first `BoundingBoxes` among the leaves."""
    return _first_of_kind("get_bounding_boxes", flat_inputs, Kind.BOXES, "BoundingBoxes")


def get_keypoints(flat_inputs: list[Any]) -> Any:
    """The first `KeyPoints` among the leaves."""
    return _first_of_kind("get_keypoints", flat_inputs, Kind.POINTS, "KeyPoints")
