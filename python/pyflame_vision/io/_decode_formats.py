"""torchvision's decoders of one format each. They refuse any other."""

import re
from typing import Any

from .. import _core
from .._arrays.layouts import labelled
from .._arrays.results import new_tensor
from .._samples import pillow as _pillow
from .._support.errors import DecodeError, ValidationError
from .._support.exhaustion import is_out_of_resources
from .._support.limits import limits
from .._support.typing import AnyTensor
from . import _truncation
from ._decode import ImageReadMode, decoded, encoded_bytes, open_encoded
from ._pillow_fallback import opened

_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "GIF": rb"GIF8[79]a",
    "WebP": rb"(?s)RIFF....WEBP",
}


def _bytes_in(format: str, source: Any, name: str | None = None) -> tuple[_core.Tensor, str]:
    op = f"decode_{format.lower()}"
    data, own_name = encoded_bytes(op, source)
    name = name or own_name
    if data.dtype is not _core.DType.uint8 or len(data.shape) != 1:
        raise TypeError(
            f"[{op}] {name} must be a 1-D uint8 tensor, got {list(data.shape)} {data.dtype.name}"
        )
    start = data.numpy()[:12].tobytes()
    if not re.match(_SIGNATURES[format], start):
        raise DecodeError(f"[{op}] {name}: it is not a {format}; it starts with {start!r}")
    return data, name


def decode_jpeg(
    input: Any,
    mode: ImageReadMode | str = ImageReadMode.UNCHANGED,
    device: Any = "cpu",
    apply_exif_orientation: bool = False,
    *,
    allow_truncated: bool = False,
) -> Any:
    """Decode a JPEG to a [C, H, W] tensor, or a list of them to a list."""
    if str(device).partition(":")[0] != "cpu":
        raise ValidationError(f"[decode_jpeg] device must be 'cpu', got {str(device)!r}")

    def decode(source: Any, name: str | None = None) -> Any:
        data, name = _bytes_in("JPEG", source, name)
        image = open_encoded(data, name, mode, apply_exif_orientation, allow_truncated)
        return decoded(image, like=source)

    if not isinstance(input, list):
        return decode(input)
    if not input:
        raise ValidationError("[decode_jpeg] the list is empty")
    return [decode(source, f"entry {index} of the list") for index, source in enumerate(input)]


def decode_png(
    input: Any,
    mode: ImageReadMode | str = ImageReadMode.UNCHANGED,
    apply_exif_orientation: bool = False,
    *,
    allow_truncated: bool = False,
) -> AnyTensor:
    """Decode a PNG to a [C, H, W] tensor."""
    image = open_encoded(*_bytes_in("PNG", input), mode, apply_exif_orientation, allow_truncated)
    return decoded(image, like=input)


def decode_webp(
    input: Any,
    mode: ImageReadMode | str = ImageReadMode.UNCHANGED,
    *,
    allow_truncated: bool = False,
) -> AnyTensor:
    """Decode a WebP, or the first frame of an animated one, to a [C, H, W] tensor."""
    return decoded(
        open_encoded(*_bytes_in("WebP", input), mode, False, allow_truncated), like=input
    )


def _all_frames(file: bytes, allow_truncated: bool) -> _core.Tensor | None:
    """[N, H, W, 3], or None for a still image."""
    with opened(file, allow_truncated, known_format="GIF") as picture:
        count = getattr(picture, "n_frames", 1)
        if count == 1:
            return None
        width, height = picture.size
        if count * height * width > limits.max_image_pixels:
            raise ValueError(
                f"its {count} frames of {height}x{width} are over "
                f"limits.max_image_pixels = {limits.max_image_pixels}"
            )
        frames = _core.Tensor.empty((count, height, width, 3), _core.DType.uint8)
        for index in range(count):
            picture.seek(index)
            _truncation.load(picture, allow_truncated)
            frame = picture.crop((0, 0, width, height)).convert("RGB")
            _pillow.from_picture(frame).evaluate_into(frames.select(0, index))
        return frames


def decode_gif(input: Any, *, allow_truncated: bool = False) -> AnyTensor:
    """Decode a GIF to RGB: [3, H, W], or [N, 3, H, W] if it has several frames."""
    data, name = _bytes_in("GIF", input)
    try:
        frames = _all_frames(data.numpy().tobytes(), allow_truncated)
    except Exception as error:  # Pillow's parsers raise many kinds.
        if is_out_of_resources(error):
            raise
        raise DecodeError(f"[decode_gif] {name}: {error}") from error
    if frames is None:
        return decoded(open_encoded(data, name, "RGB", False, allow_truncated), like=input)
    return labelled(new_tensor(frames.move_axis(3, 1), like=input), "CHW")
