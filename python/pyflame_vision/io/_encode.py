"""Images to bytes and files. A path gets the whole new file or keeps what it had."""

import io
import os
from typing import Any

import PIL.Image

from .. import _core
from .._arrays.plain import planes_of
from .._arrays.results import new_tensor
from .._arrays.sharing import share
from .._support import numbers as parse
from .._support.errors import ValidationError
from .._support.typing import AnyTensor, PathLike
from ._formats import format_of_path, named_format

_DEFAULT_QUALITY = 75
# Filters and models overshoot 0 to 1 a little. That is clipped.
_CLIPPED_MARGIN = 0.5


def _levels_of(op: str, image: Any) -> _core.Tensor:
    """[C, H, W] integers. Floats are read as 0 to 1."""
    planes = planes_of(op, image)
    if len(planes.shape) == 2:
        planes = planes.unsqueeze(0)
    if len(planes.shape) != 3 or not 1 <= planes.shape[0] <= 4:
        raise ValidationError(
            f"[{op}] it takes one [C, H, W] image with 1 to 4 channels, got shape {planes.shape}"
        )
    if planes.dtype in (_core.DType.uint8, _core.DType.uint16):
        return planes
    if planes.dtype.name.startswith("int"):
        raise TypeError(f"[{op}] it takes uint8, uint16, bool or floats, got {planes.dtype.name}")
    low, high = _core.finite_range(planes)
    if low < -_CLIPPED_MARGIN or high > 1 + _CLIPPED_MARGIN:
        raise ValidationError(
            f"[{op}] floats are read as 0 to 1, but these run from {low:g} to {high:g}. "
            "Scale or clamp them, or convert levels of 0 to 255 to uint8"
        )
    return _core.to_levels(planes).move_axis(2, 0)


def _encode_with_pillow(op: str, planes: _core.Tensor, format: str, quality: int) -> _core.Tensor:
    channels = planes.shape[0]
    refusal = f"[{op}] {format} cannot hold {planes.dtype.name} of shape {planes.shape}"
    # Some of Pillow's writers would clip 16 bits instead of refusing them.
    if planes.dtype is _core.DType.uint16 and (
        channels > 1 or format not in ("TIFF", "PPM", "JPEG2000")
    ):
        raise ValidationError(refusal)
    pixels = _core.Image(planes.move_axis(0, 2), _core.Kind.ARRAY).evaluate().numpy()
    picture = PIL.Image.fromarray(pixels[..., 0] if channels == 1 else pixels)
    stream = io.BytesIO()
    try:  # The TIFF writer refuses a quality that it has no use for.
        picture.save(stream, format, **({} if format == "TIFF" else {"quality": quality}))
    except (OSError, ValueError) as error:
        raise ValidationError(f"{refusal}: {error}") from error
    return share(stream.getbuffer())


def _encode(op: str, image: Any, format: str, quality: int) -> _core.Tensor:
    quality = parse.integer(op, "quality", quality)
    if not 1 <= quality <= 100:
        raise ValidationError(f"[{op}] quality must be between 1 and 100, got {quality}")
    planes = _levels_of(op, image)
    if format in _core.ImageFormat.__members__:
        return _core.encode_image(planes, _core.ImageFormat[format], quality)
    return _encode_with_pillow(op, planes, format, quality)


def encode_image(tensor: Any, format: str = "PNG", quality: int = _DEFAULT_QUALITY) -> AnyTensor:
    """Encode a [C, H, W] image as a 1-D uint8 tensor. Floats are read as 0 to 1.

    `format` is "JPEG", "PNG", "WEBP" or any that Pillow writes. `quality`, 1 to 100, is for lossy
    formats; a WebP of quality 100 is lossless.
    """
    op = "encode_image"
    return new_tensor(_encode(op, tensor, named_format(op, format), quality), like=tensor)


def write_image(
    tensor: Any, path: PathLike, format: str | None = None, quality: int = _DEFAULT_QUALITY
) -> None:
    """Write what `encode_image` gives. Without a `format`, the ending of `path` names it."""
    op, path = "write_image", os.fsdecode(path)
    if format is None:
        format = format_of_path(op, path)
    _core.write_file(path, _encode(op, tensor, named_format(op, format), quality))


def encode_jpeg(input: Any, quality: int = _DEFAULT_QUALITY) -> Any:
    """Encode a uint8 [1 or 3, H, W] image as a 1-D uint8 tensor, or a list of them as a list."""
    op = "encode_jpeg"
    quality = parse.integer(op, "quality", quality)

    def encode(image: Any) -> Any:
        return new_tensor(_core.encode_jpeg(planes_of(op, image), quality), like=image)

    if not isinstance(input, list):
        return encode(input)
    if not input:
        raise ValidationError(f"[{op}] the list is empty")
    return [encode(image) for image in input]


def encode_png(input: Any, compression_level: int = 6) -> AnyTensor:
    """Encode a uint8 or uint16 [1 to 4, H, W] image as a 1-D uint8 tensor. The level is 0 to 9."""
    level = parse.integer("encode_png", "compression_level", compression_level)
    return new_tensor(_core.encode_png(planes_of("encode_png", input), level), like=input)


def write_file(filename: PathLike, data: Any) -> None:
    """Write bytes or a 1-D uint8 tensor."""
    if not isinstance(data, bytes | bytearray | memoryview) and not hasattr(data, "__dlpack__"):
        raise TypeError(
            f"[write_file] it takes bytes or a 1-D uint8 tensor, got {type(data).__name__}"
        )
    _core.write_file(os.fsdecode(filename), share(data))


def write_jpeg(input: Any, filename: PathLike, quality: int = _DEFAULT_QUALITY) -> None:
    """Write what `encode_jpeg` gives."""
    write_file(filename, encode_jpeg(input, quality))


def write_png(input: Any, filename: PathLike, compression_level: int = 6) -> None:
    """Write what `encode_png` gives."""
    write_file(filename, encode_png(input, compression_level))
