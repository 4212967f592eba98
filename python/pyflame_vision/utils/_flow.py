"""Optical flow as colours."""

from typing import Any

from .. import _core
from .._arrays.plain import detached, in_framework_of, shared_array
from .._support.typing import AnyArray


def flow_to_image(flow: Any) -> AnyArray:
    """float32 flow, [2, H, W] or [N, 2, H, W], as uint8 RGB: [3, H, W] or [N, 3, H, W].

    The hue is a vector's direction, and the saturation its length against the longest of all.
    """
    return in_framework_of(flow, _core.flow_to_image(shared_array("flow_to_image", detached(flow))))
