"""Pipes of one step, run at once. Each takes what `pipe` takes, then the method's arguments."""

from typing import Any

from .._arrays.dtypes import DTypeLike
from .._support.enums import ColorSpace
from .._support.typing import AnyArray
from ..transforms._steps.arguments import FillLike, InterpolationLike, SizeLike
from .builder import Values, pipe


def crop(image: Any, *region: Any) -> AnyArray:
    """`pipe(image).crop(...)`, run at once."""
    return pipe(image).crop(*region).run()


def resize(
    image: Any,
    size: SizeLike,
    interpolation: InterpolationLike = "bilinear",
    antialias: bool = True,
) -> AnyArray:
    """`pipe(image).resize(...)`, run at once."""
    return pipe(image).resize(size, interpolation, antialias).run()


def border(image: Any, padding: SizeLike, mode: str = "constant", fill: FillLike = 0) -> AnyArray:
    """`pipe(image).border(...)`, run at once."""
    return pipe(image).border(padding, mode, fill).run()


def cvt_color(image: Any, code: str | ColorSpace, to: str | ColorSpace | None = None) -> AnyArray:
    """`pipe(image).cvt_color(...)`, run at once."""
    return pipe(image).cvt_color(code, to).run()


def normalize(image: Any, mean: Values, std: Values) -> AnyArray:
    """`pipe(image).normalize(...)`, run at once."""
    return pipe(image).normalize(mean, std).run()


def mul(image: Any, value: Values) -> AnyArray:
    """`pipe(image).mul(...)`, run at once."""
    return pipe(image).mul(value).run()


def add(image: Any, value: Values) -> AnyArray:
    """`pipe(image).add(...)`, run at once."""
    return pipe(image).add(value).run()


def sub(image: Any, value: Values) -> AnyArray:
    """`pipe(image).sub(...)`, run at once."""
    return pipe(image).sub(value).run()


def div(image: Any, value: Values) -> AnyArray:
    """`pipe(image).div(...)`, run at once."""
    return pipe(image).div(value).run()


def cast(image: Any, dtype: DTypeLike) -> AnyArray:
    """`pipe(image).cast(...)`, run at once."""
    return pipe(image).cast(dtype).run()


def saturate_cast(image: Any, dtype: DTypeLike) -> AnyArray:
    """`pipe(image).saturate_cast(...)`, run at once."""
    return pipe(image).saturate_cast(dtype).run()


def to_planar(image: Any, layout: str = "CHW") -> AnyArray:
    """`pipe(image).to_planar(...)`, run at once."""
    return pipe(image).to_planar(layout).run()
