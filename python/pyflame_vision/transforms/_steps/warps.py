"""Native warps and policies from Python arguments."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from ... import _core
from ..._arrays.sharing import share_on_cpu
from ..._core import Api, Transform
from ..._support.enums import AutoAugmentPolicy
from ..._support.errors import ValidationError
from . import arguments as parse
from .arguments import FillByType, InterpolationLike, NativeFill

Point: TypeAlias = Sequence[float] | None
Points: TypeAlias = Sequence[Sequence[float]]
Range: TypeAlias = float | Sequence[float]


def _fill(op: str, fill: FillByType) -> NativeFill | None:
    return None if fill is None else parse.fill(op, fill)


def _point(op: str, name: str, value: Point) -> list[float] | None:
    return None if value is None else parse.two(op, name, value)


def symmetric(op: str, name: str, value: Range, lengths: tuple[int, ...] = (2,)) -> list[float]:
    """A number stands for (-number, number)."""
    values = parse.floats(op, name, value)
    if not parse.has_length(value):
        if values[0] < 0:
            raise ValidationError(f"[{op}] {name} is {value!r}; a single number cannot be negative")
        return [0 - values[0], values[0]]
    if len(values) not in lengths:
        raise ValidationError(
            f"[{op}] {name} has {len(values)} values; it takes {' or '.join(map(str, lengths))}"
        )
    return values


def rotate(
    api: Api,
    angle: float,
    interpolation: InterpolationLike,
    expand: bool,
    center: Point,
    fill: FillByType,
) -> Transform:
    op = "rotate"
    mode = parse.interpolation(op, interpolation)
    return _core.Rotate(
        api,
        parse.number(op, "angle", angle),
        mode,
        bool(expand),
        _point(op, "center", center),
        _fill(op, fill),
    )


def random_rotation(api: Api, t: Any) -> Transform:
    op = "RandomRotation"
    return _core.RandomRotation(
        api,
        parse.bounds(op, "degrees", t.degrees),
        parse.interpolation(op, t.interpolation),
        bool(t.expand),
        _point(op, "center", t.center),
        _fill(op, t.fill),
    )


def affine(
    api: Api,
    angle: float,
    translate: Sequence[float],
    scale: float,
    shear: Range,
    interpolation: InterpolationLike,
    fill: FillByType,
    center: Point,
) -> Transform:
    op = "affine"
    return _core.Affine(
        api,
        parse.number(op, "angle", angle),
        parse.two(op, "translate", translate),
        parse.number(op, "scale", scale),
        parse.pair(op, "shear", shear)
        if parse.has_length(shear)
        else (parse.number(op, "shear", shear), 0),
        parse.interpolation(op, interpolation),
        _fill(op, fill),
        _point(op, "center", center),
    )


def random_affine(
    api: Api,
    degrees: Range,
    translate: Point,
    scale: Point,
    shear: Point,
    interpolation: InterpolationLike = "nearest",
    fill: FillByType = None,
    center: Point = None,
) -> Transform:
    op = "RandomAffine"
    return _core.RandomAffine(
        api,
        parse.bounds(op, "degrees", degrees),
        _point(op, "translate", translate),
        _point(op, "scale", scale),
        [] if shear is None else parse.floats(op, "shear", shear),
        parse.interpolation(op, interpolation),
        _fill(op, fill),
        _point(op, "center", center),
    )


def coefficients(startpoints: Points | None, endpoints: Points | None) -> list[float]:
    def corners(name: str, points: Points | None) -> list[list[float]]:
        if points is None or len(points) != 4:
            raise ValidationError(
                f"[perspective] {name} must be four (x, y) corners, got {points!r}"
            )
        return [parse.two("perspective", name, point) for point in points]

    return _core.solve_perspective(
        corners("startpoints", startpoints), corners("endpoints", endpoints)
    )


def perspective(
    api: Api, values: Sequence[float], interpolation: InterpolationLike, fill: FillByType
) -> Transform:
    op = "perspective"
    numbers = parse.floats(op, "coefficients", values)
    if len(numbers) != 8:
        raise ValidationError(f"[{op}] it takes 8 coefficients, got {len(numbers)}")
    return _core.Perspective(api, numbers, parse.interpolation(op, interpolation), _fill(op, fill))


def random_perspective(api: Api, t: Any) -> Transform:
    op = "RandomPerspective"
    scale = parse.number(op, "distortion_scale", t.distortion_scale)
    return _core.RandomPerspective(
        api,
        scale,
        parse.probability(op, t.p),
        parse.interpolation(op, t.interpolation),
        _fill(op, t.fill),
    )


def elastic(
    api: Api, displacement: Any, interpolation: InterpolationLike, fill: FillByType
) -> Transform:
    return _core.Elastic(
        api,
        share_on_cpu(displacement),
        parse.interpolation("elastic", interpolation),
        _fill("elastic", fill),
    )


def random_elastic(
    api: Api,
    alpha: Range,
    sigma: Range,
    interpolation: InterpolationLike = "bilinear",
    fill: FillByType = None,
) -> Transform:
    op = "ElasticTransform"
    return _core.ElasticTransform(
        api,
        parse.pair(op, "alpha", alpha),
        parse.pair(op, "sigma", sigma),
        parse.interpolation(op, interpolation),
        _fill(op, fill),
    )


def policy(t: Any, step: Any, *arguments: Any) -> Transform:
    """`step` with its own arguments, then the transform's interpolation and fill."""
    op = type(t).__name__
    built: Transform = step(
        t._api, *arguments, parse.interpolation(op, t.interpolation), _fill(op, t.fill)
    )
    return built


def native_policy(value: Any) -> _core.Policy:
    if value not in list(AutoAugmentPolicy):
        raise ValidationError(f"[AutoAugment] policy {value!r} is not an AutoAugmentPolicy")
    return _core.Policy[value.name]
