"""Whether two results are the same in all that a program can see, and inputs to find out with."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import PIL.Image

from .._frameworks import torch as _torch
from .._samples.deferred import settle

Facts = list[tuple[str, object]]
_BATCH_TRIED = 2


def _facts(value: Any, place: str) -> Iterator[tuple[str, object]]:
    yield f"the type of {place}", type(value)
    if isinstance(value, PIL.Image.Image):
        settle(value)
        yield f"the mode and size of {place}", (value.mode, value.size)
        yield f"the info of {place}", dict(value.info)
        yield f"the pixels of {place}", value.tobytes()
    elif _torch.is_tensor(value):
        plain = value.as_subclass(_torch.tensor_class).detach()
        yield f"the dtype and shape of {place}", (plain.dtype, tuple(plain.shape))
        yield f"the strides of {place}", plain.stride() if plain.numel() else ()
        yield f"the attributes of {place}", dict(vars(value))
        yield (
            f"the values of {place}",
            plain.contiguous().flatten().view(_torch.module.uint8).numpy().tobytes(),
        )
    elif isinstance(value, list | tuple | dict):
        items = list(value.items() if isinstance(value, dict) else enumerate(value))
        yield f"the keys of {place}", [key for key, _ in items]
        for key, item in items:
            yield from _facts(item, f"{place}[{key!r}]")
    else:
        yield place, value if isinstance(value, bytes) else id(value)


def facts_of(result: object) -> Facts:
    return list(_facts(result, "the result"))


def first_difference(ours: Facts, theirs: Facts) -> str:
    """Empty if there is none."""
    for (what, our), (_, their) in zip(ours, theirs, strict=False):
        if our == their:
            continue
        if isinstance(our, bytes) and isinstance(their, bytes) and len(our) == len(their):
            unequal = np.flatnonzero(np.frombuffer(our, np.uint8) != np.frombuffer(their, np.uint8))
            return f"{what} differ in {len(unequal)} of {len(our)} bytes, first at {unequal[0]}"
        return f"{what}: {our!r:.100} instead of {their!r:.100}"
    return ""


def noise_like(image: Any) -> Any:
    """An image of the same form. A flat or dark one would hide most differences."""
    random = np.random.default_rng(0)
    if isinstance(image, PIL.Image.Image):
        count = image.width * image.height * len(image.getbands())
        noise = PIL.Image.frombytes(image.mode, image.size, random.bytes(count))
        noise.info = {"comment": b"noise"}
        return noise
    if isinstance(image, np.ndarray):
        return random.integers(0, 256, image.shape, np.uint8)
    torch = _torch.module
    plain = image.as_subclass(torch.Tensor)
    plain = plain[:_BATCH_TRIED] if plain.ndim == 4 else plain
    levels = torch.from_numpy(random.integers(0, 256, plain.shape, np.uint8))
    is_expanded = 0 in plain.stride()  # Such a tensor cannot be written.
    steps = (levels if is_expanded else plain).stride()
    noise = torch.empty_strided(plain.shape, steps, dtype=plain.dtype)
    return noise.copy_(levels / 255 if plain.is_floating_point() else levels).as_subclass(
        type(image)
    )
