"""Whatever a processor is given, as RGB tensors whose pixels may still be in their files."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import PIL.Image

from .. import _core
from .._arrays.sharing import share
from .._frameworks import torch as _torch
from .._samples.deferred import native_picture
from .._samples.lazy import LazyImage
from .._samples.pillow import evaluate_picture, has_pixels
from .._samples.recipes import applied
from .._support.errors import ValidationError
from .._tensor import Tensor
from ..io._decode import background_step, open_image

_API, _KIND = _core.Api.V2, _core.Kind
_TO_RGB = _core.ToRgb(_API)
_NATIVE_MODES = ("RGB", "L", "RGBA", "LA", "CMYK")
_CHANNELS = (1, 3, 4)


class Reading(NamedTuple):
    background: tuple[int, int, int] | None
    apply_exif_orientation: bool
    formats: tuple[str, ...] | None


class UnreadPicture(PIL.Image.Image):
    """An opened file in the form of a PIL image, which transformers' code lets pass."""

    def __init__(self, image: _core.Image) -> None:
        super().__init__()
        self.unread = image
        self._mode, self._size = "RGB", (image.size[1], image.size[0])

    def load(self) -> Any:
        if not has_pixels(self):
            self.im = evaluate_picture(self.unread.as_kind(_KIND.PICTURE), None).im
        return super().load()


def is_decoded(source: object) -> bool:
    is_array = isinstance(source, np.ndarray | Tensor) or _torch.is_tensor(source)
    return isinstance(source, PIL.Image.Image) or (is_array and source.ndim > 1)  # type: ignore[attr-defined]


def is_list(source: object) -> bool:
    """Ray and pandas hand over a column of bytes as an array of objects."""
    is_column = isinstance(source, np.ndarray) and source.dtype == object and source.ndim == 1
    return is_column or isinstance(source, list | tuple)


def each_image(images: Any) -> Iterator[Any]:
    """One image, a stack of them, or lists of those."""
    if is_list(images) or (is_decoded(images) and getattr(images, "ndim", 0) == 4):
        for image in images:
            yield from each_image(image)
    else:
        yield images


def _of_picture(picture: PIL.Image.Image, keeps_alpha: bool) -> _core.Image:
    if isinstance(picture, UnreadPicture) and not has_pixels(picture):
        return picture.unread
    if picture.mode not in _NATIVE_MODES or "transparency" in picture.info:
        picture = picture.convert(
            "RGBA" if keeps_alpha and picture.has_transparency_data else "RGB"
        )
    return native_picture(picture)


def _of_array(array: Any, layout: str | None) -> _core.Image:
    pixels = share(array)
    shape = pixels.shape
    if pixels.dtype is _core.DType.float64:
        pixels = share(np.asarray(array, np.float32))
    if pixels.dtype not in (_core.DType.uint8, _core.DType.float32):
        raise TypeError(f"its dtype is {pixels.dtype.name}; it must be uint8 or float32")
    if len(shape) == 2:
        pixels = pixels.unsqueeze(0)
    elif layout == "channels_last" or (layout is None and shape[0] not in _CHANNELS):
        pixels = pixels.move_axis(-1, 0)
    channels = pixels.shape[0]
    is_bytes = pixels.dtype is _core.DType.uint8
    if len(pixels.shape) != 3 or channels not in _CHANNELS or (channels == 4 and not is_bytes):
        raise ValidationError(f"its shape is {shape}, which is not gray, RGB, or RGBA of uint8")
    return (
        _core.Image(pixels, _KIND.FILE, "RGBA")
        if channels == 4
        else _core.Image(pixels, _KIND.TENSOR)
    )


def opened(source: Any, reading: Reading, layout: str | None = None) -> _core.Image:
    if isinstance(source, dict) and source.keys() == {"bytes", "path"}:  # As `datasets` holds one.
        source = source["path"] if source["bytes"] is None else source["bytes"]
    if isinstance(source, LazyImage):
        image = source._image
    elif isinstance(source, PIL.Image.Image):
        image = _of_picture(source, reading.background is not None)
    elif is_decoded(source):
        image = _of_array(source, layout)
    elif isinstance(source, str) and source.startswith(("http://", "https://", "data:")):
        raise ValidationError("a text is taken as a path; fetch a URL yourself, and pass its bytes")
    else:
        image = open_image(source, **reading._asdict())._image
    if image.channels != 3 or image.mode not in ("", "RGB"):
        step = _TO_RGB if reading.background is None else background_step(reading.background)
        image = applied(step, image)
    return image.as_kind(_KIND.TENSOR)
