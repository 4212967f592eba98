"""An image lent to Pillow to draw on."""

from typing import Any

import PIL.ImageDraw

from .. import _core
from .._arrays.plain import planes_of
from .._core import Api, DType, Kind
from .._random import current_source
from .._samples import pillow as _pillow
from .._support.errors import ValidationError
from ._inputs import like_input

_DRAWABLE = (DType.uint8, DType.float16, DType.bfloat16, DType.float32, DType.float64)


def drawable(op: str, image: Any, channel_counts: tuple[int, ...] = (3,)) -> _core.Tensor:
    """The [3, H, W] pixels of one image."""
    planes = planes_of(op, image)
    if planes.dtype not in _DRAWABLE:
        raise ValidationError(f"[{op}] the image must be uint8 or float, got {planes.dtype.name}")
    if len(planes.shape) != 3 or planes.shape[0] not in channel_counts:
        counts = " or ".join(map(str, channel_counts))
        raise ValidationError(
            f"[{op}] it takes one image of {counts} channels, got shape {tuple(image.shape)}"
        )
    return _core.with_colour_channels(planes)


def _rescaled(image: _core.Image, dtype: DType, kind: Kind) -> _core.Tensor:
    step = _core.ToDtype(Api.V2, dtype, True, {})
    return _core.Pipe(image).apply(step, current_source()).first.as_kind(kind).evaluate()


class Canvas:
    def __init__(self, planes: _core.Tensor, *, translucent: bool = False) -> None:
        self._dtype = planes.dtype
        levels = _rescaled(_core.Image(planes, Kind.TENSOR), DType.uint8, Kind.ARRAY)
        self._picture = _pillow.to_picture(levels, "RGB")
        self.pen = PIL.ImageDraw.Draw(self._picture, "RGBA" if translucent else "RGB")

    def finished(self, like: Any) -> Any:
        """What has been drawn, with the dtype that came in."""
        drawn = _pillow.from_picture(self._picture)
        return like_input(like, _rescaled(drawn, self._dtype, Kind.TENSOR))
