"""Files and bytes to images."""

import os
from typing import Any, TypeAlias

from .. import _core
from .._enums import MatchingEnum
from .._errors import ValidationError
from .._lazy import LazyImage
from .._tensor import labelled, new_tensor, share
from ._pillow_fallback import open_with_pillow

PathLike: TypeAlias = str | os.PathLike[str]


class ImageReadMode(MatchingEnum):
    """The channels to give. All but UNCHANGED give uint8; it keeps 16 bits and palette indices."""

    UNCHANGED = 0
    GRAY = 1
    GRAY_ALPHA = 2
    RGB = 3
    RGB_ALPHA = 4
    RGBA = RGB_ALPHA


def _native_mode(mode: ImageReadMode | str) -> _core.ReadMode:
    name = mode.upper() if isinstance(mode, str) else getattr(mode, "name", "")
    if name not in ImageReadMode.__members__:
        raise ValidationError(
            f"[decode_image] mode {mode!r} is not one of {', '.join(ImageReadMode.__members__)}"
        )
    return _core.ReadMode[ImageReadMode[name].name]


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def open_native(
    source: Any, mode: ImageReadMode | str, apply_exif_orientation: bool
) -> _core.Image:
    native_mode = _native_mode(mode)
    if _is_path(source):
        name = os.fsdecode(source)
        data = _core.read_file(name)
    elif isinstance(source, bytes | bytearray | memoryview) or hasattr(source, "__dlpack__"):
        name, data = "the encoded data", share(source)
    else:
        raise TypeError(
            "[decode_image] it takes a path, bytes or a 1-D uint8 tensor, "
            f"got {type(source).__name__}"
        )
    return _core.open_image(data, name, native_mode, bool(apply_exif_orientation), open_with_pillow)


def open_image(
    source: Any,
    mode: ImageReadMode | str = ImageReadMode.RGB,
    apply_exif_orientation: bool = False,
) -> LazyImage:
    """Read the header of a file or of encoded bytes, and leave the pixels for later.

    Transforms extend the result, and then only the rows and columns that they need are decoded.
    A `Compose` evaluates it; otherwise call `.eval()`, which gives a [C, H, W] tensor.
    """
    if not _is_path(source) and not isinstance(source, bytes) and hasattr(source, "__len__"):
        source = share(source).clone().numpy()  # Later edits must not reach the decoder.
    return LazyImage(open_native(source, mode, apply_exif_orientation), None, stays_lazy=False)


def decode_image(
    input: Any,
    mode: ImageReadMode | str = ImageReadMode.UNCHANGED,
    apply_exif_orientation: bool = False,
) -> Any:
    """Decode a file, bytes or a 1-D uint8 tensor to a [C, H, W] tensor.

    The content decides the format. As in torchvision, the channels are interleaved in memory.
    """
    image = open_native(input, mode, apply_exif_orientation).as_kind(_core.Kind.ARRAY)
    return labelled(new_tensor(image.evaluate().move_axis(2, 0), like=input), "CHW")


def read_image(
    path: PathLike,
    mode: ImageReadMode | str = ImageReadMode.UNCHANGED,
    apply_exif_orientation: bool = False,
) -> Any:
    """Decode the file at `path` to a [C, H, W] tensor."""
    return decode_image(os.fsdecode(path), mode, apply_exif_orientation)


def read_file(path: PathLike) -> Any:
    """A file's bytes, as a 1-D uint8 tensor."""
    return new_tensor(_core.read_file(os.fsdecode(path)))
