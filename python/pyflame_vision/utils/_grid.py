"""Many images as one."""

import io
import os
from typing import IO, Any

import PIL.Image

from .. import _core
from .._arrays.plain import planes_of
from .._support.errors import ValidationError
from .._support.typing import AnyArray
from ..io._formats import format_of_path
from ..transforms._steps import arguments as parse
from ._inputs import like_input


def _images_of(tensor: Any) -> list[_core.Tensor]:
    if isinstance(tensor, list | tuple):
        return [_with_channel_axis(planes_of("make_grid", image)) for image in tensor]
    planes = planes_of("make_grid", tensor)
    if len(planes.shape) == 4:
        return [planes.select(0, index) for index in range(planes.shape[0])]
    return [_with_channel_axis(planes)]


def _with_channel_axis(planes: _core.Tensor) -> _core.Tensor:
    return planes.unsqueeze(0) if len(planes.shape) == 2 else planes


def make_grid(
    tensor: Any,
    nrow: int = 8,
    padding: int = 2,
    normalize: bool = False,
    value_range: tuple[float, float] | None = None,
    scale_each: bool = False,
    pad_value: float = 0.0,
) -> AnyArray:
    """Tile an [N, C, H, W] batch, or a list of images of one size, `nrow` to a row.

    `normalize` maps `value_range` to 0..1. Without a range it takes that of the whole batch or,
    with `scale_each`, of each image.
    """
    op = "make_grid"
    limits = parse.bounds(op, "value_range", value_range) if normalize and value_range else None
    grid = _core.make_grid(
        _images_of(tensor),
        parse.integer(op, "nrow", nrow),
        parse.integer(op, "padding", padding),
        bool(normalize),
        limits,
        bool(scale_each),
        float(pad_value),
    )
    return like_input(tensor[0] if isinstance(tensor, list | tuple) else tensor, grid)


def save_image(
    tensor: Any, fp: str | os.PathLike[str] | IO[bytes], format: str | None = None, **kwargs: Any
) -> None:
    """Write an image, or the `make_grid(tensor, **kwargs)` of a batch. Floats are read as 0..1.

    A path gets the whole new file or keeps what it had.
    """
    planes = planes_of("save_image", make_grid(tensor, **kwargs))
    if "float" in planes.dtype.name:
        # Normalised images are clipped, as in torchvision. Levels would all come out white.
        low, high = _core.finite_range(planes)
        if high >= 16 and low >= -high / 8:
            raise ValidationError(
                f"[save_image] floats are read as 0 to 1, but these run from {low:g} to {high:g}. "
                "Scale or clamp them, or pass normalize=True"
            )
    levels = _core.to_levels(planes)
    if levels.shape[-1] > 4:
        raise ValidationError(f"[save_image] no file format holds {levels.shape[-1]} channels")
    picture = PIL.Image.fromarray(levels.numpy())
    if not isinstance(fp, str | bytes | os.PathLike):
        picture.save(fp, format=format)
        return
    path = os.fsdecode(fp)
    encoded = io.BytesIO()
    picture.save(encoded, format=format or format_of_path("save_image", path))
    _core.write_file(path, _core.share_array(encoded.getvalue()))
