"""Transforms for detection."""

from .._queries import get_bounding_boxes, get_keypoints
from .coordinates import (
    ClampBoundingBoxes,
    ClampKeyPoints,
    ConvertBoundingBoxFormat,
    SetClampingMode,
    ToPureTensor,
)
from .geometry import (
    Letterbox,
    RandomIoUCrop,
    RandomResize,
    RandomShortestSize,
    RandomZoomOut,
    ScaleJitter,
)
from .recording import Record, record
from .sanitize import SanitizeBoundingBoxes, SanitizeKeyPoints

__all__ = [
    "ClampBoundingBoxes",
    "ClampKeyPoints",
    "ConvertBoundingBoxFormat",
    "Letterbox",
    "RandomIoUCrop",
    "RandomResize",
    "RandomShortestSize",
    "RandomZoomOut",
    "Record",
    "SanitizeBoundingBoxes",
    "SanitizeKeyPoints",
    "ScaleJitter",
    "SetClampingMode",
    "ToPureTensor",
    "get_bounding_boxes",
    "get_keypoints",
    "record",
]
