"""Files and bytes to images."""

import operator
import os
from collections.abc import Iterable
from typing import Any, SupportsIndex

from .. import _core
from .._arrays.layouts import labelled
from .._arrays.results import new_tensor
from .._arrays.sharing import share
from .._samples.lazy import LazyImage
from .._samples.recipes import applied
from .._support.enums import MatchingEnum
from .._support.errors import ValidationError
from .._support.limits import limits
from .._support.typing import AnyTensor, PathLike
from ._formats import allowed_formats
from ._pillow_fallback import open_with_pillow

_UNNAMED = "the encoded data"
_PIECE_BYTES = 16 << 20


class ImageReadMode(MatchingEnum):
    """The channels to give. All but UNCHANGED give uint8; it keeps 16 bits and palette indices."""

    UNCHANGED = 0
    GRAY = 1
    GRAY_ALPHA = 2
    RGB = 3
    RGB_ALPHA = 4
    RGBA = RGB_ALPHA


# The usual spellings, so that a small file is not slowed by the enums' own look-ups.
_NATIVE_MODES: dict[object, _core.ReadMode] = {
    key: _core.ReadMode[mode.name] for mode in ImageReadMode for key in (mode, mode.name)
}


def _native_mode(mode: ImageReadMode | str) -> _core.ReadMode:
    if type(mode) in (str, ImageReadMode) and (known := _NATIVE_MODES.get(mode)) is not None:
        return known
    name = mode.upper() if isinstance(mode, str) else getattr(mode, "name", "")
    if name not in ImageReadMode.__members__:
        raise ValidationError(
            f"[decode_image] mode {mode!r} is not one of {', '.join(ImageReadMode.__members__)}"
        )
    return _core.ReadMode[ImageReadMode[name].name]


def _checked_side(side: object) -> int:
    if isinstance(side, bool) or not isinstance(side, SupportsIndex):
        raise TypeError(f"[open_image] reduce_to must be an integer or None, got {side!r}")
    if not 0 < side.__index__() < 2**31:
        raise ValidationError(f"[open_image] reduce_to is {side}; it must be from 1 to 2**31 - 1")
    return side.__index__()


def _checked_range(value_range: Any) -> tuple[float, float]:
    try:
        black, white = value_range
        return black.__float__(), white.__float__()
    except (TypeError, ValueError, AttributeError):
        raise TypeError(
            f"[decode_image] value_range must be two numbers or None, got {value_range!r}"
        ) from None


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def checked_background(op: str, colour: Any) -> tuple[int, int, int]:
    try:
        red, green, blue = levels = [operator.index(level) for level in colour]
        if min(levels) >= 0 and max(levels) <= 255:
            return red, green, blue
    except (TypeError, ValueError):
        pass
    raise ValidationError(f"[{op}] background is {colour!r}; it must be three levels, 0 to 255")


def background_step(colour: tuple[int, int, int]) -> _core.Transform:
    return _core.OnBackground(_core.Api.V2, colour)


def _contents_of(op: str, file: Any) -> bytes:
    """From its start, as Pillow reads it. A byte over the limit is enough to be refused."""
    if getattr(file, "seekable", bool)():
        file.seek(0)
    pieces, room = [], limits.max_file_size + 1
    while room and (piece := file.read(min(room, _PIECE_BYTES))):
        if not isinstance(piece, bytes | bytearray):
            raise TypeError(f"[{op}] read() gave a {type(piece).__name__}; it must give bytes")
        pieces.append(piece)
        room -= len(piece)
    return b"".join(pieces)


def encoded_bytes(op: str, source: Any) -> tuple[_core.Tensor, str]:
    """The contents of a file or a buffer, and what to call it in errors."""
    if _is_path(source):
        name = os.fsdecode(source)
        return _core.read_file(name), name
    if isinstance(source, bytes) or hasattr(source, "__dlpack__"):
        return share(source), _UNNAMED
    if hasattr(source, "read"):
        name = getattr(source, "name", _UNNAMED)
        return share(_contents_of(op, source)), name if isinstance(name, str) else _UNNAMED
    try:
        view = memoryview(source)
    except TypeError:
        raise TypeError(
            f"[{op}] it takes a path, bytes, an open file or a 1-D uint8 tensor, got "
            f"{type(source).__name__}"
        ) from None
    return share(view.cast("B") if view.format == "b" else view), _UNNAMED  # Arrow's are signed.


def _open_with_format(
    data: _core.Tensor,
    name: str,
    mode: ImageReadMode | str,
    apply_exif_orientation: bool,
    allow_truncated: bool,
    reduce_to: int = 0,
    formats: Iterable[str] | None = None,
    value_range: tuple[float, float] | None = None,
) -> tuple[_core.Image, str]:
    return _core.open_image(
        data,
        name,
        _native_mode(mode),
        bool(apply_exif_orientation),
        bool(allow_truncated),
        reduce_to,
        None if formats is None else allowed_formats("decode_image", formats),
        None if value_range is None else _checked_range(value_range),
        open_with_pillow,
    )


def open_encoded(
    data: _core.Tensor,
    name: str,
    mode: ImageReadMode | str,
    apply_exif_orientation: bool,
    allow_truncated: bool,
    reduce_to: int = 0,
) -> _core.Image:
    image, _ = _open_with_format(
        data, name, mode, apply_exif_orientation, allow_truncated, reduce_to
    )
    return image


def decoded(image: _core.Image, like: object) -> Any:
    return labelled(new_tensor(_core.decode_opened(image), like), "CHW")


def open_image(
    source: Any,
    mode: ImageReadMode | str = ImageReadMode.RGB,
    apply_exif_orientation: bool = False,
    *,
    allow_truncated: bool = False,
    reduce_to: int | None = None,
    formats: Iterable[str] | None = None,
    value_range: tuple[float, float] | None = None,
    background: Iterable[int] | None = None,
) -> LazyImage:
    """Read the header of a file or of encoded bytes, and leave the pixels for later.

    Transforms extend the result, and then only the rows and columns that they need are decoded.
    A `Compose` evaluates it; otherwise call `.eval()`, which gives a [C, H, W] tensor.

    With `reduce_to`, a JPEG opens at 1/2, 1/4 or 1/8 of its size, as far as its shorter side stays
    at least that long. That is faster, but a later resize gives slightly different pixels.

    `background` is an RGB colour to lay transparent pixels on. Without it, alpha is dropped.

    The result's `format` names the file's. The other arguments are those of `decode_image`.
    """
    shortest = 0 if reduce_to is None else _checked_side(reduce_to)
    data, name = encoded_bytes("decode_image", source)
    if not (_is_path(source) or isinstance(source, bytes) or hasattr(source, "read")):
        data = data.clone()  # Later edits must not reach the decoder.
    if background is not None:
        step = background_step(checked_background("open_image", background))
        if _native_mode(mode) is not _core.ReadMode.RGB:
            raise ValidationError(f"[open_image] background needs the mode RGB, got {mode!r}")
        mode = ImageReadMode.RGB if _core.native_format(data) == "JPEG" else ImageReadMode.RGB_ALPHA
    image, format = _open_with_format(
        data, name, mode, apply_exif_orientation, allow_truncated, shortest, formats, value_range
    )
    if background is not None:
        image = applied(step, image)
    return LazyImage(image, None, stays_lazy=False, format=format)


def decode_image(
    input: Any,
    mode: ImageReadMode | str = ImageReadMode.UNCHANGED,
    apply_exif_orientation: bool = False,
    *,
    allow_truncated: bool = False,
    formats: Iterable[str] | None = None,
    value_range: tuple[float, float] | None = None,
) -> AnyTensor:
    """Decode a file, bytes or a 1-D uint8 tensor to a [C, H, W] tensor.

    The content decides the format. As in torchvision, the channels are interleaved in memory.
    A truncated file is an error; `allow_truncated` gives what it holds, with the rest filled in.

    `formats`, such as `["JPEG", "PNG"]`, refuses any other before a codec sees it. `value_range`
    states black and white for samples of more than 8 bits, where the mode reduces them to uint8.
    """
    data, name = encoded_bytes("decode_image", input)
    image, _ = _open_with_format(
        data, name, mode, apply_exif_orientation, allow_truncated, 0, formats, value_range
    )
    return decoded(image, like=input)


def read_image(
    path: PathLike,
    mode: ImageReadMode | str = ImageReadMode.UNCHANGED,
    apply_exif_orientation: bool = False,
    *,
    allow_truncated: bool = False,
    formats: Iterable[str] | None = None,
    value_range: tuple[float, float] | None = None,
) -> AnyTensor:
    """Decode the file at `path` to a [C, H, W] tensor."""
    return decode_image(
        os.fsdecode(path),
        mode,
        apply_exif_orientation,
        allow_truncated=allow_truncated,
        formats=formats,
        value_range=value_range,
    )


def read_file(path: PathLike) -> AnyTensor:
    """A file's bytes, as a 1-D uint8 tensor."""
    return new_tensor(_core.read_file(os.fsdecode(path)))
