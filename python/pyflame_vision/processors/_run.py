"""Computing a batch, and going on without its bad images."""

import math
from typing import Any

from .. import _core
from .._samples.recipes import applied
from .._support.errors import DecodeError, ValidationError
from .._support.exhaustion import is_out_of_resources
from .._support.limits import check_limit
from ._batch import ProcessedBatch
from ._config import Description
from ._images import Reading, opened
from ._layouts import Pixels

_FROM_FLOAT_LEVELS = _core.Normalize(_core.Api.V2, [0.0], [255.0])


def processed(
    sources: list[Any],
    description: Description,
    reading: Reading,
    layout: str | None,
    dtype: _core.DType,
    on_error: str,
) -> ProcessedBatch:
    """The batch, as native tensors."""
    errors: dict[int, Exception] = {}

    def fail(index: int, error: Exception) -> None:
        if on_error == "raise":
            raise for_image(index, error) from error
        errors[index] = for_image(index, error)

    ready: dict[int, tuple[_core.Image, tuple[int, int]]] = {}
    for index, source in enumerate(sources):
        try:
            image = opened(source, reading, layout)
            ready[index] = (image, _within_limits(description.layout.target(image.size)))
        except Exception as error:
            fail(index, error)
    # A file may prove bad only as it is decoded. The batch is then laid out again without it.
    while True:
        kept = list(ready)
        arrays, failures = _computed(description, list(ready.values()), dtype)
        if not failures:
            return ProcessedBatch(arrays, kept, dict(sorted(errors.items())))
        for place, failure in failures.items():
            fail(kept[place], failure)
            del ready[kept[place]]


def for_image(index: int, error: Exception) -> Exception:
    """The same kind of error, which says which image it is about."""
    if is_out_of_resources(error):
        raise error
    text = f"[ImageProcessor] image {index} of the batch: {error}"
    if isinstance(error, OSError) and error.errno is not None:
        named: Exception = OSError(error.errno, f"image {index}: {error.strerror}", error.filename)
    elif isinstance(error, TypeError):
        named = TypeError(text)
    else:  # Pillow's errors for a bad file are of many types.
        is_value = isinstance(error, ValidationError) and not isinstance(error, DecodeError)
        named = ValidationError(text) if is_value else DecodeError(text)
    vars(named)["index"] = index
    return named


def _within_limits(size: tuple[int, int]) -> tuple[int, int]:
    """Checked for each image, before one of them can swell the whole batch."""
    for name, value in zip(("height", "width", "pixels"), (*size, math.prod(size)), strict=True):
        check_limit(f"max_image_{name}", "resize", f"the result's {name}", value)
    return size


def _computed(
    description: Description, ready: list[tuple[_core.Image, tuple[int, int]]], dtype: _core.DType
) -> tuple[dict[str, _core.Tensor], dict[int, Any]]:
    images = [image for image, _ in ready]
    pixels = Pixels(description.interpolation, description.to_values(dtype), dtype)
    sizes: list[Any] = [image.size for image in images]
    arrays, branches = description.layout.place(sizes, [target for _, target in ready], pixels)
    # The values expect floats of 0 to 1 where bytes would be 0 to 255. A resize is linear.
    images = [
        applied(_FROM_FLOAT_LEVELS, x) if x.dtype is _core.DType.float32 else x for x in images
    ]
    return arrays, _core.follow_branches(images, branches)
