"""The corners and the centre of an image."""

from typing import Any

from ... import _core
from ..._samples.leaves import dimensions_of
from ..._support.errors import ValidationError
from .._engine.run import apply_function
from . import arguments as parse
from . import basic as _steps
from .arguments import SizeLike


def five_crop(api: _core.Api, image: Any, size: SizeLike) -> tuple[Any, ...]:
    height, width = parse.size_pair("five_crop", size)
    _, full_height, full_width = dimensions_of("five_crop", image)
    if height > full_height or width > full_width:
        raise ValidationError(
            f"[five_crop] the crop {height}x{width} is larger than the image "
            f"{full_height}x{full_width}"
        )
    steps = [
        _core.Crop(api, (top, left, height, width))
        for top in (0, full_height - height)
        for left in (0, full_width - width)
    ]
    return tuple(apply_function(step, image) for step in (*steps, _steps.center_crop(api, size)))


def ten_crop(api: _core.Api, image: Any, size: SizeLike, vertical_flip: bool) -> tuple[Any, ...]:
    flip = _core.VerticalFlip(api) if vertical_flip else _core.HorizontalFlip(api)
    return five_crop(api, image, size) + five_crop(api, apply_function(flip, image), size)
