"""Boxes and their labels."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

import PIL.ImageFont
from PIL.ImageDraw import ImageDraw

from .._support.errors import ValidationError
from .._support.typing import AnyArray
from ._canvas import Canvas, drawable
from ._inputs import Colors, colors_for, numbers_of, whole_pixels

_OP = "draw_bounding_boxes"
_FILL_OPACITY = 100
_DASH = 5

_Point: TypeAlias = tuple[float, float]
_Levels: TypeAlias = tuple[int, ...]
_Font: TypeAlias = PIL.ImageFont.ImageFont | PIL.ImageFont.FreeTypeFont


def draw_bounding_boxes(
    image: Any,
    boxes: Any,
    labels: Sequence[str | None] | None = None,
    colors: Colors | None = None,
    fill: bool | None = False,
    width: int = 1,
    font: str | None = None,
    font_size: int | None = None,
    label_colors: Colors | None = None,
    label_background_colors: Colors | None = None,
    fill_labels: bool = False,
) -> AnyArray:
    """An RGB copy of a uint8 or 0..1 float image, with boxes on it.

    `boxes` is [N, 4] as (left, top, right, bottom), or [N, 8] for the corners of rotated boxes,
    whose first side is dashed. `font` names a TrueType file, and `font_size` needs one.
    """
    planes = drawable(_OP, image, (1, 3))
    outlines = _checked_boxes(boxes)
    count = len(outlines)
    if not count:
        warnings.warn(f"[{_OP}] there are no boxes, so nothing is drawn", stacklevel=2)
        return image
    if labels is not None and len(labels) != count:
        raise ValidationError(f"[{_OP}] there are {count} boxes, but {len(labels)} labels")
    if font is None and font_size is not None:
        warnings.warn(f"[{_OP}] font_size has no effect without a font", stacklevel=2)
    face = PIL.ImageFont.truetype(font, font_size or 10) if font else PIL.ImageFont.load_default()

    lines = colors_for(_OP, colors, count)
    lettering = label_colors or ("black" if fill_labels else None)
    inks = colors_for(_OP, lettering, count) if lettering else lines
    plates = colors_for(_OP, label_background_colors, count) if label_background_colors else lines

    canvas = Canvas(planes, translucent=bool(fill))
    for index, box in enumerate(outlines):
        inside = (*lines[index][:3], _FILL_OPACITY) if fill else None
        if len(box) == 4:
            canvas.pen.rectangle(box, inside, lines[index], width)
        else:
            _draw_rotated(canvas.pen, box, inside, lines[index], width)
        if labels is not None and (text := labels[index]) is not None:
            corner = (box[0] + width + 1, box[1] + width + 1)
            plate = plates[index] if fill_labels else None
            _draw_label(canvas.pen, corner, text, face, inks[index], plate)
    return canvas.finished(image)


def _checked_boxes(boxes: Any) -> list[list[int]]:
    values = numbers_of(_OP, "boxes", boxes)
    if values.shape[:1] == (0,):
        return []
    if values.ndim != 2 or values.shape[1] not in (4, 8):
        raise ValidationError(f"[{_OP}] boxes must be [N, 4] or [N, 8], got shape {values.shape}")
    if values.shape[1] == 4 and (backwards := (values[:, 2:] < values[:, :2]).any(axis=1)).any():
        raise ValidationError(
            f"[{_OP}] the box {values[backwards][0].tolist()} ends before it starts; "
            "boxes are (left, top, right, bottom)"
        )
    outlines: list[list[int]] = whole_pixels(_OP, "boxes", values).tolist()
    return outlines


def _draw_rotated(
    pen: ImageDraw, box: list[int], inside: _Levels | None, line: _Levels, width: int
) -> None:
    first, second, third, fourth = zip(box[::2], box[1::2], strict=True)
    for side in (*_dashes(first, second), (second, third), (third, fourth), (fourth, first)):
        pen.line(side, line, width)
    pen.polygon(box, inside, width=0)


def _dashes(start: _Point, end: _Point) -> list[tuple[_Point, _Point]]:
    # Pillow truncates coordinates, so the marks are found by stepping, as torchvision finds its.
    length = math.dist(start, end)
    marks = [start]
    for covered in range(0, math.ceil(length), _DASH):
        x, y = marks[-1]
        heading, stride = math.atan2(end[1] - y, end[0] - x), min(length - covered, _DASH)
        marks.append((x + math.cos(heading) * stride, y + math.sin(heading) * stride))
    return list(zip(marks[::2], marks[1::2], strict=False))


def _draw_label(
    pen: ImageDraw, corner: _Point, text: str, face: _Font, ink: _Levels, plate: _Levels | None
) -> None:
    if plate is not None:
        left, top, right, bottom = pen.textbbox(corner, text, face)
        pen.rectangle((left - 1, top - 1, right + 1, bottom + 1), plate)
    pen.text(corner, text, ink, face)
