"""COCO's segmentations as masks. pycocotools draws them, once they are known to be sound."""

import importlib
from typing import Any

import numpy as np

from .. import _core
from .._files.paths import DatasetError


def pycocotools(name: str, purpose: str) -> Any:
    try:
        return importlib.import_module(f"pycocotools.{name}")
    except ImportError as error:
        raise ImportError(
            f"[CocoDetection] {purpose} needs pycocotools: pip install 'pyflame-vision[coco]'"
        ) from error


def _unpacked_runs(text: str | bytes) -> list[int]:
    """Each run is a signed number in 5-bit groups; from the fourth on, a difference."""
    runs: list[int] = []
    value = shift = 0
    for character in text.encode() if isinstance(text, str) else text:
        group = character - ord("0")
        if not 0 <= group < 64 or shift > 30:
            raise ValueError("its counts are not a packed run-length code")
        value |= (group & 0x1F) << shift
        shift += 5
        if not group & 0x20:
            value -= (group & 0x10) << (shift - 4)
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


def _checked_runs(code: dict[str, Any], height: int, width: int) -> dict[str, Any]:
    if list(code["size"]) != [height, width]:
        raise ValueError(f"its size is {code['size']}, but the image's is {[height, width]}")
    counts = code["counts"]
    runs = _unpacked_runs(counts) if isinstance(counts, str | bytes) else list(map(int, counts))
    if sum(runs) != height * width or min(runs) < 0:
        raise ValueError(f"its runs do not cover the {height * width} pixels exactly")
    return {"size": [height, width], "counts": runs}


def _checked_polygons(polygons: list[Any], height: int, width: int) -> list[Any]:
    # pycocotools takes memory for every step along an outline, even far outside the image.
    reach = 16 * max(height, width)
    for polygon in polygons:
        points = np.asarray(polygon, dtype=np.float64)
        if points.ndim != 1 or not (np.abs(points) <= reach).all():
            raise ValueError(f"a polygon must be a flat list of coordinates within ±{reach}")
    # Fewer than three points enclose nothing, and pycocotools would take two for a box.
    return [polygon for polygon in polygons if len(polygon) >= 6]


def run_lengths(annotation: dict[str, Any], height: int, width: int, source: object) -> Any:
    """The annotation's polygons or runs, in the packed form that pycocotools works on."""
    masks = pycocotools("mask", "making masks")
    try:
        _core.validate_image_shape((height, width))
        shape = annotation["segmentation"]
        if isinstance(shape, dict):
            return masks.frPyObjects(_checked_runs(shape, height, width), height, width)
        if polygons := _checked_polygons(shape, height, width):
            return masks.merge(masks.frPyObjects(polygons, height, width))
        empty = {"size": [height, width], "counts": [height * width]}
        return masks.frPyObjects(empty, height, width)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise DatasetError(
            f"[CocoDetection] in {source}, annotation {annotation.get('id')!r} has a bad "
            f"segmentation: {cause}"
        ) from error


def decode(codes: Any) -> Any:
    """uint8 [H, W] for one code, and [H, W, N] for a list."""
    return pycocotools("mask", "making masks").decode(codes)
