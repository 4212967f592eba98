"""Between images and the sequences of patches that a vision transformer reads."""

from collections.abc import Sequence
from typing import Any

from .. import _core
from .._arrays.layouts import labelled
from .._arrays.plain import in_framework_of, shared_array, shared_planes
from .._support.errors import ValidationError
from .._support.typing import AnyArray
from ..transforms._steps import arguments as parse


def im2patch(image: Any, patch_size: int) -> AnyArray:
    """[..., C, H, W] as [..., (H // P) * (W // P), C * P * P], patches in reading order.

    NumPy arrays too are read with their channels first. The last rows and columns are dropped where
    they do not fill a patch.
    """
    side = parse.integer("im2patch", "patch_size", patch_size)
    return in_framework_of(image, _core.im2patch(shared_planes("im2patch", image), side))


def patch2im(patches: Any, size: int | Sequence[int], patch_size: int) -> AnyArray:
    """The way back, to [..., C, H, W] images of `size`: (H, W) or (C, H, W).

    Pixels that no patch covers are zero, so this is also the gradient of `im2patch`.
    """
    op = "patch2im"
    side = parse.integer(op, "patch_size", patch_size)
    sides = parse.integers(op, "size", size)
    native = shared_array(op, patches)
    if len(sides) == 3 and native.shape[-1:] != (sides.pop(0) * side * side,):
        raise ValidationError(
            f"[{op}] patches of shape {native.shape} and side {side} do not make images of {size}"
        )
    images = _core.patch2im(native, parse.size_pair(op, sides), side)
    return labelled(in_framework_of(patches, images), "CHW")
