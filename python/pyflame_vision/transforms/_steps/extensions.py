"""Transforms that torchvision lacks, and the ways to add one's own that still fuse."""

from collections.abc import Callable, Sequence
from typing import Any

from ... import _core
from ..._support.enums import ColorSpace
from ..._support.errors import ValidationError
from .._engine.base import TransformBase
from . import arguments as parse


def _space(value: ColorSpace | str) -> ColorSpace:
    name = value.upper() if isinstance(value, str) else getattr(value, "name", "")
    if name not in ColorSpace.__members__:
        raise ValidationError(
            f"[ConvertColor] {value!r} is not one of {', '.join(ColorSpace.__members__)}"
        )
    return ColorSpace[name]


class ConvertColor(TransformBase):
    """Convert between RGB, BGR, GRAY and HSV. H, S and V each span the dtype's range."""

    _api = _core.Api.V2

    def __init__(self, source: ColorSpace | str, target: ColorSpace | str) -> None:
        super().__init__()
        self.source = _space(source)
        self.target = _space(target)

    def _step(self) -> _core.Transform:
        source, target = (
            _core.ColorSpace[_space(space).name] for space in (self.source, self.target)
        )
        return _core.ConvertColor(self._api, source, target)

    def __repr__(self) -> str:
        return self._shown("source", "target")


class MixChannels(TransformBase):
    """A colour transform of your own: `matrix` has one row of weights per output channel.

    `offset` is a share of white. Integer results are rounded and clamped; floats are not.
    """

    _api = _core.Api.V2

    def __init__(self, matrix: Any, offset: float | Sequence[float] = 0.0) -> None:
        super().__init__()
        self.matrix = [parse.floats("MixChannels", "a row", row) for row in matrix]
        self.offset = parse.floats("MixChannels", "offset", offset)
        self._check()

    def _step(self) -> _core.Transform:
        return _core.MixChannels(self._api, self.matrix, self.offset)

    def __repr__(self) -> str:
        return self._shown("matrix", "offset")


class ToneCurve(TransformBase):
    """A curve of your own for uint8 images: one function of a level 0..255, or one per channel.

    The functions are tabulated here, once; their results are rounded and clamped.
    """

    _api = _core.Api.V2

    def __init__(self, *curves: Callable[[int], float]) -> None:
        super().__init__()
        self.levels = [
            round(min(max(curve(level), 0), 255)) for curve in curves for level in range(256)
        ]
        self._check()

    def _step(self) -> _core.Transform:
        return _core.ToneCurve(self._api, self.levels)
