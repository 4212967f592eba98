"""A random step's draws as torchvision's dict of params, and the step that such a dict gives."""

from collections.abc import Iterable, Mapping
from typing import Any

from ... import _core
from ..._arrays.results import new_tensor
from ..._arrays.sharing import share_on_cpu, without_gradient
from ..._core import Kind
from ..._random import current_source
from ..._samples import annotations as _annotations
from ..._samples.leaves import dimensions_of, kind_of, may_be_image, native_image

RECT_KEYS = ("top", "left", "height", "width")


def _blank(shape: tuple[int, ...]) -> _core.Image:
    return _core.placeholder(shape, _core.DType.uint8, Kind.IMAGE)


def _presented(value: Any, like: object = None) -> Any:
    return new_tensor(value, like) if type(value) is _core.Tensor else value


def draws_for_size(
    step: _core.Transform, size: tuple[int, int] = (1, 1), channels: int = 3, like: object = None
) -> dict[str, Any]:
    """For `get_params`: all the draws for an image of (height, width), in their order."""
    draws = _core.draw_params(step, [_blank((channels, *size))], [], [], current_source(), None)
    return {key: _presented(value, like) for key, value in draws.items()}


def params_for(
    step: _core.Transform, leaves: Iterable[Any], log: _core.DrawLog | None
) -> dict[str, Any]:
    """For `make_params`: what the step draws for a sample, once it is known to apply."""
    images, boxes, points = [], [], []
    for leaf in map(without_gradient, leaves):
        kind = kind_of(leaf)
        if kind is Kind.BOXES:
            boxes.append(_annotations.native_boxes(leaf))
        elif kind is Kind.POINTS:
            points.append(_annotations.native_points(leaf))
        elif kind is Kind.PICTURE:  # Its pixels may have to be copied, and no draw needs them.
            images.append(_blank(dimensions_of(step.name, leaf)))
        elif kind is not None and may_be_image(leaf, kind):
            images.append(native_image(step.name, leaf))
    draws = _core.draw_params(step, images, boxes, points, current_source(), log)
    return {key: _presented(value) for key, value in draws.items() if not key.startswith("_")}


def _plain(value: Any) -> Any:
    """Python's own numbers and lists, from those of any library."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _native(value: Any, as_tensor: bool) -> Any:
    # A copy, since a lazy result must not see later edits.
    return share_on_cpu(value).clone() if as_tensor and value is not None else _plain(value)


def with_params(step: _core.Transform, params: Mapping[str, Any]) -> _core.Transform:
    """The step that applies these draws. One that draws nothing stays as it is."""
    return _core.with_params(step, params, _native)
