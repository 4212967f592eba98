"""Masks as translucent colours."""

import warnings
from typing import Any

from .. import _core
from .._arrays.plain import detached, shared_array
from .._support.typing import AnyArray
from ._canvas import drawable
from ._inputs import Colors, colors_for, like_input

_OP = "draw_segmentation_masks"


def draw_segmentation_masks(
    image: Any, masks: Any, alpha: float = 0.8, colors: Colors | None = None
) -> AnyArray:
    """A copy of a uint8 or 0..1 float RGB image, tinted under [N, H, W] or [H, W] boolean masks.

    `alpha` is the tint's opacity. Where masks overlap, the tint is black.
    """
    planes = drawable(_OP, image)
    layers = shared_array(_OP, detached(masks))
    if len(layers.shape) < 3:
        layers = layers.unsqueeze(0)
    tints = [color[:3] for color in colors_for(_OP, colors, layers.shape[0])]
    result = _core.overlay_masks(planes, layers, tints, float(alpha))
    if not tints:
        warnings.warn(f"[{_OP}] there are no masks, so nothing is drawn", stacklevel=2)
        return image
    return like_input(image, result)
