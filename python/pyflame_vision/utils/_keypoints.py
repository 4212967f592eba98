"""Key points and the skeletons that join them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._support.errors import ValidationError
from .._support.typing import AnyArray
from ._canvas import Canvas, drawable
from ._inputs import Color, numbers_of, whole_pixels

_OP = "draw_keypoints"


def draw_keypoints(
    image: Any,
    keypoints: Any,
    connectivity: Sequence[tuple[int, int]] | None = None,
    colors: Color | None = None,
    radius: int = 2,
    width: int = 3,
    visibility: Any = None,
) -> AnyArray:
    """A copy of a uint8 or 0..1 float RGB image, with [instances, K, 2] points (x, y) on it.

    `connectivity` lists the pairs of points to join with white lines. A point that is false in
    `visibility`, [instances, K], is left out with its lines.
    """
    planes = drawable(_OP, image)
    points = numbers_of(_OP, "keypoints", keypoints)
    if points.ndim != 3 or points.shape[2] < 2:
        raise ValidationError(f"[{_OP}] keypoints must be [instances, K, 2], got {points.shape}")
    shown = _shown(visibility, points.shape[:2])
    places = whole_pixels(_OP, "keypoints", np.where(shown[..., None], points[..., :2], 0))
    bones = [list(pair) for pair in connectivity or ()]
    count = points.shape[1]
    for bone in bones:
        if len(bone) != 2 or not all(-count <= end < count for end in bone):
            raise ValidationError(f"[{_OP}] {bone} does not join two of the {count} points")

    canvas = Canvas(planes)
    for instance, visible in zip(places, shown, strict=True):
        for x, y in instance[visible].tolist():
            canvas.pen.ellipse((x - radius, y - radius, x + radius, y + radius), colors, width=0)
        for bone in bones:
            if visible[bone].all():
                canvas.pen.line(instance[bone].ravel().tolist(), width=width)
    return canvas.finished(image)


def _shown(visibility: Any, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    if visibility is None:
        return np.ones(shape, bool)
    flags = numbers_of(_OP, "visibility", visibility)
    if flags.shape not in (shape, (*shape, 1)):
        raise ValidationError(f"[{_OP}] visibility must have shape {shape}, got {flags.shape}")
    return flags.reshape(shape).astype(bool)
