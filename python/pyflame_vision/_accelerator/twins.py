"""The native step that does what one of torchvision's transform objects does."""

import enum
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import _core
from .._frameworks import torch as _torch
from ..transforms._steps import arguments as parse
from ..transforms._steps import basic, color
from . import versions
from .torchvision_ops import normalize_step

_Api = _core.Api
_V1_HOME, _V2_HOME = "torchvision.transforms.transforms", "torchvision.transforms.v2._"
MOST_SLENDER = 32
"""Of an image's sides. With this, `max_size` always leaves a row, without which theirs fails."""


class Role(enum.Enum):
    """What a step needs of its input, and what it does to the layout of a tensor."""

    CROP = enum.auto()
    RESIZE = enum.auto()
    RESIZED_CROP = enum.auto()
    FLIP = enum.auto()
    PAD = enum.auto()
    CHOICE = enum.auto()
    COLOUR = enum.auto()
    TO_TENSOR = enum.auto()
    PIL_TO_TENSOR = enum.auto()
    TO_IMAGE = enum.auto()
    TO_FLOAT = enum.auto()
    NORMALIZE = enum.auto()
    SANITIZE = enum.auto()


MOVES = frozenset({Role.CROP, Role.RESIZE, Role.RESIZED_CROP, Role.FLIP, Role.PAD, Role.CHOICE})
FOR_PICTURES = MOVES | {Role.COLOUR}


class Twin(NamedTuple):
    step: _core.Transform
    role: Role
    takes_tensors: bool = True
    draws: _core.DrawLog | None = None


def _for_resizing(step: _core.Transform, role: Role, theirs: Any) -> Twin:
    if theirs.antialias is not True:
        raise ValueError("it warns for pictures, and rounds in another way for tensors")
    mode = getattr(theirs.interpolation, "value", theirs.interpolation)
    takes_tensors = (
        mode in ("bilinear", "bicubic")
        and versions.torch_rounds_as_we_do()
        and (step.api is _Api.V1 or versions.v2_resizes_bytes_as_we_do(mode))
    )
    return Twin(step, role, takes_tensors)


def _resize(api: _Api, theirs: Any) -> Twin:
    if theirs.max_size is not None and theirs.max_size < 2 * MOST_SLENDER:
        raise ValueError("it may leave no row")
    step = basic.resize(api, theirs.size, theirs.interpolation, theirs.max_size, True)
    return _for_resizing(step, Role.RESIZE, theirs)


def _resized_crop(api: _Api, theirs: Any) -> Twin:
    if not 1 / MOST_SLENDER < theirs.ratio[0] <= theirs.ratio[1] < MOST_SLENDER:
        raise ValueError("it may leave no row")
    step, draws = basic.random_resized_crop(api, theirs), _core.DrawLog()
    step.set_log(draws)
    return _for_resizing(step, Role.RESIZED_CROP, theirs)._replace(draws=draws)


def _fill(api: _Api, theirs: Any) -> Any:
    fill = theirs.fill
    if api is _Api.V2:
        (fill,) = theirs._fill.values()
    levels = fill if type(fill) in (tuple, list) else [fill]
    if isinstance(theirs.fill, dict) or not all(type(v) is int and 0 <= v < 256 for v in levels):
        raise ValueError("the fill depends on the type, or is not whole levels")
    return fill


def _sides(padding: Any) -> tuple[int, int, int, int]:
    sides = parse.padding("pad", padding)
    if min(sides) < 0:
        raise ValueError("each padding mode has its own rule for cutting")
    return sides


def _random_crop(api: _Api, theirs: Any) -> Twin:
    padding = theirs.padding
    if api is _Api.V2 and padding is not None:
        left, right, top, bottom = padding
        padding = [left, top, right, bottom]
    step = _core.RandomCrop(
        api,
        parse.size_pair("RandomCrop", theirs.size),
        _sides(padding),
        bool(theirs.pad_if_needed),
        parse.fill("RandomCrop", _fill(api, theirs)),
        parse.padding_mode("RandomCrop", theirs.padding_mode),
    )
    return Twin(step, Role.CROP if padding is None and not theirs.pad_if_needed else Role.PAD)


def _pad(api: _Api, theirs: Any) -> Twin:
    step = basic.pad(api, _sides(theirs.padding), _fill(api, theirs), theirs.padding_mode)
    return Twin(step, Role.PAD)


def _jitter(api: _Api, theirs: Any) -> Twin:
    if not versions.pillow_rounds_as_we_do():
        raise ValueError(versions.ROUNDS_OTHERWISE)
    bounds = (getattr(theirs, quality) for quality in color.QUALITIES)
    return Twin(_core.ColorJitter(api, *bounds), Role.COLOUR)


def _sometimes_gray(api: _Api, theirs: Any) -> Twin:
    return Twin(_core.RandomApply(api, [_core.Grayscale(api, 0)], theirs.p), Role.COLOUR)


def _random_apply(api: _Api, theirs: Any) -> Twin:
    inner = [twin_of(step) for step in theirs.transforms]
    steps = [twin.step for twin in inner if twin and twin.role in FOR_PICTURES]
    if len(steps) != len(inner) or any(step.api is not api for step in steps):
        raise ValueError("it holds a step that is not known")
    return Twin(_core.RandomApply(api, steps, theirs.p), Role.CHOICE)


def _to_float(api: _Api, theirs: Any) -> Twin:
    if theirs.dtype is not _torch.module.float32:
        raise ValueError("not to float32")
    return Twin(basic.to_dtype(api, theirs.dtype, getattr(theirs, "scale", True)), Role.TO_FLOAT)


def _sanitize(api: _Api, theirs: Any) -> Twin:
    """It does not touch the image, so the run applies it at its end."""
    if theirs.labels_getter not in ("default", None):
        raise ValueError("a program's own function would see the image")
    return Twin(_core.Compose(api, []), Role.SANITIZE)


_BUILDERS: dict[str, Callable[[_Api, Any], Twin]] = {
    "Resize": _resize,
    "CenterCrop": lambda api, t: Twin(basic.center_crop(api, t.size), Role.CROP),
    "RandomCrop": _random_crop,
    "RandomResizedCrop": _resized_crop,
    "Pad": _pad,
    "RandomHorizontalFlip": lambda api, t: Twin(_core.RandomHorizontalFlip(api, t.p), Role.FLIP),
    "RandomVerticalFlip": lambda api, t: Twin(_core.RandomVerticalFlip(api, t.p), Role.FLIP),
    "ColorJitter": _jitter,
    "Grayscale": lambda api, t: Twin(color.grayscale(api, t.num_output_channels), Role.COLOUR),
    "RandomGrayscale": _sometimes_gray,
    "RGB": lambda api, _: Twin(_core.ToRgb(api), Role.COLOUR),
    "RandomApply": _random_apply,
    "ToTensor": lambda api, _: Twin(_core.ToTensor(api), Role.TO_TENSOR),
    "PILToTensor": lambda api, _: Twin(_core.PILToTensor(api), Role.PIL_TO_TENSOR),
    "ToImage": lambda api, _: Twin(_core.ToImage(api), Role.TO_IMAGE),
    "ToDtype": _to_float,
    "ConvertImageDtype": _to_float,
    "Normalize": lambda api, t: Twin(normalize_step(api, t.mean, t.std), Role.NORMALIZE),
    "SanitizeBoundingBoxes": _sanitize,
}


def is_known(cls: type) -> bool:
    """Exactly one of torchvision's classes that we have a step for."""
    home = cls.__module__
    return (
        cls.__name__ in _BUILDERS
        and (home == _V1_HOME or home.startswith(_V2_HOME))
        and getattr(sys.modules[home], cls.__name__, None) is cls
    )


def makes_a_tensor(cls: type) -> bool:
    """Every run has such a step."""
    names = ("ToTensor", "PILToTensor", "ToImage", "ToDtype", "ConvertImageDtype")
    return cls.__name__ in names and is_known(cls)


def twin_of(theirs: Any) -> Twin | None:
    cls = type(theirs)
    if not is_known(cls):
        return None
    try:
        return _BUILDERS[cls.__name__](_Api.V1 if cls.__module__ == _V1_HOME else _Api.V2, theirs)
    except (TypeError, ValueError, LookupError, AttributeError):
        return None
