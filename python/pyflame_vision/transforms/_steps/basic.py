"""Native steps from Python arguments. Classes and functions of both APIs build theirs here."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ... import _core
from ..._arrays.dtypes import DTypeLike, native_dtype
from ..._arrays.sharing import refuse_gradient, share_numpy
from ..._core import Api, Transform
from . import arguments as parse
from .arguments import FillByType, InterpolationLike, SizeLike
from .interpolation_kernel import InterpolationKernel


def resize(
    api: Api,
    size: SizeLike | None,
    interpolation: InterpolationLike,
    max_size: int | None,
    antialias: bool | None,
) -> Transform:
    if isinstance(interpolation, InterpolationKernel):
        return interpolation._around(resize(api, size, "bilinear", max_size, antialias))
    return _core.Resize(
        api,
        [] if size is None else parse.integers("Resize", "size", size),
        parse.interpolation("Resize", interpolation),
        None if max_size is None else parse.integer("Resize", "max_size", max_size),
        bool(antialias),
    )


def crop(api: Api, top: int, left: int, height: int, width: int) -> Transform:
    return _core.Crop(api, parse.rect("crop", top, left, height, width))


def center_crop(api: Api, size: SizeLike) -> Transform:
    return _core.CenterCrop(api, parse.size_pair("CenterCrop", size))


def resized_crop(
    api: Api,
    rect: tuple[int, int, int, int],
    size: SizeLike,
    interpolation: InterpolationLike,
    antialias: bool | None,
) -> Transform:
    if isinstance(interpolation, InterpolationKernel):
        return interpolation._around(resized_crop(api, rect, size, "bilinear", antialias))
    op = "resized_crop"
    return _core.ResizedCrop(
        api,
        parse.rect(op, *rect),
        parse.integers(op, "size", size),
        parse.interpolation(op, interpolation),
        bool(antialias),
    )


def random_resized_crop(api: Api, transform: Any) -> Transform:
    op, mode = "RandomResizedCrop", transform.interpolation
    step = _core.RandomResizedCrop(
        api,
        parse.size_pair(op, transform.size),
        parse.bounds(op, "scale", transform.scale),
        parse.bounds(op, "ratio", transform.ratio),
        parse.interpolation(op, "bilinear" if isinstance(mode, InterpolationKernel) else mode),
        bool(transform.antialias),
    )
    return mode._around(step) if isinstance(mode, InterpolationKernel) else step


def pad(api: Api, padding: SizeLike, fill: FillByType, mode: str) -> Transform:
    return _core.Pad(
        api, parse.padding("pad", padding), parse.fill("pad", fill), parse.padding_mode("pad", mode)
    )


def random_crop(api: Api, transform: Any, padding: SizeLike | None) -> Transform:
    op = "RandomCrop"
    return _core.RandomCrop(
        api,
        parse.size_pair(op, transform.size),
        parse.padding(op, padding),
        bool(transform.pad_if_needed),
        parse.fill(op, transform.fill),
        parse.padding_mode(op, transform.padding_mode),
    )


def _varies_by_pixel(values: Any) -> bool:
    is_nested = type(values) in (list, tuple) and len(values) > 0 and hasattr(values[0], "__iter__")
    shape = np.shape(values) if is_nested else getattr(values, "shape", ())
    return len(shape) > 1 and (is_nested or tuple(shape[-2:]) != (1, 1))


def _planes_of(values: Any) -> _core.Tensor:
    planes = np.array(values.tolist() if hasattr(values, "tolist") else values, np.float64)
    return share_numpy(planes.reshape(-1, 1, 1) if planes.ndim < 2 else planes)


def normalize(api: Api, mean: Any, std: Any) -> Transform:
    op = "Normalize"
    refuse_gradient(mean)
    refuse_gradient(std)
    if _varies_by_pixel(mean) or _varies_by_pixel(std):
        return _core.NormalizeByPixel(api, _planes_of(mean), _planes_of(std))
    return _core.Normalize(api, parse.floats(op, "mean", mean), parse.floats(op, "std", std))


def to_dtype(api: Api, dtype: DTypeLike, scale: bool) -> Transform:
    if not isinstance(dtype, Mapping):
        return _core.ToDtype(api, native_dtype(dtype), bool(scale), {})
    by_kind = {
        kind: None if one is None else native_dtype(one)
        for kind, one in parse.by_kind("ToDtype", dtype).items()
    }
    return _core.ToDtype(api, None, bool(scale), by_kind)
