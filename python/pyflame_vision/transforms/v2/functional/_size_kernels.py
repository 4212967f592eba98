"""torchvision's kernels that measure a value of one type."""

from typing import Any

from ....tv_tensors import Mask
from ....tv_tensors._base import untyped
from ._conversion import get_dimensions, get_num_channels, get_size
from ._video import get_num_frames

__all__ = [
    "get_dimensions_image",
    "get_dimensions_video",
    "get_num_channels_image",
    "get_num_channels_video",
    "get_num_frames_video",
    "get_size_bounding_boxes",
    "get_size_image",
    "get_size_keypoints",
    "get_size_mask",
    "get_size_video",
]


def get_dimensions_image(image: Any) -> list[int]:
    """[channels, height, width]"""
    return get_dimensions(untyped(image))


def get_dimensions_video(video: Any) -> list[int]:
    """[channels, height, width]"""
    return get_dimensions(untyped(video))


def get_num_channels_image(image: Any) -> int:
    """The number of channels."""
    return get_num_channels(untyped(image))


def get_num_channels_video(video: Any) -> int:
    """The number of channels."""
    return get_num_channels(untyped(video))


def get_size_image(image: Any) -> list[int]:
    """[height, width]"""
    return get_size(untyped(image))


def get_size_video(video: Any) -> list[int]:
    """[height, width]"""
    return get_size(untyped(video))


def get_size_mask(mask: Any) -> list[int]:
    """[height, width]"""
    return get_size(Mask(mask))


def get_size_bounding_boxes(bounding_box: Any) -> list[int]:
    """[height, width] of the canvas."""
    return list(bounding_box.canvas_size)


def get_size_keypoints(keypoints: Any) -> list[int]:
    """[height, width] of the canvas."""
    return list(keypoints.canvas_size)


def get_num_frames_video(video: Any) -> int:
    """The T of [..., T, C, H, W]."""
    return get_num_frames(untyped(video))
