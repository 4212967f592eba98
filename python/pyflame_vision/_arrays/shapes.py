"""Questions about tensors that hold images."""

from typing import Any

from .. import _core
from .._support.errors import ValidationError


def _dimensions(tensor: Any) -> tuple[int, int, int, int]:
    shape = tuple(getattr(tensor, "shape", tensor))
    _core.validate_image_shape(shape)
    *batch, channels, height, width = (1, *shape) if len(shape) == 2 else shape
    count = 1
    for side in batch:
        count *= side
    return count, channels, height, width


class ImageTensor:
    """Reads a tensor, or a shape, as images: [..., C, H, W], or [H, W] for one channel."""

    @staticmethod
    def validate(tensor: Any) -> None:
        """Raise ValidationError unless it holds images within the limits."""
        _dimensions(tensor)

    @staticmethod
    def is_valid_image(tensor: Any) -> bool:
        """Whether `validate` would pass."""
        try:
            _dimensions(tensor)
        except (ValidationError, TypeError):
            return False
        return True

    @staticmethod
    def get_dimensions(tensor: Any) -> tuple[int, int, int, int]:
        """(N, C, H, W), where N counts all the leading axes together."""
        return _dimensions(tensor)

    @staticmethod
    def batch_size(tensor: Any) -> int:
        """The product of the leading axes; 1 if there are none."""
        return _dimensions(tensor)[0]

    @staticmethod
    def num_channels(tensor: Any) -> int:
        """C, or 1 for [H, W]."""
        return _dimensions(tensor)[1]

    @staticmethod
    def height(tensor: Any) -> int:
        """H, the last axis but one."""
        return _dimensions(tensor)[2]

    @staticmethod
    def width(tensor: Any) -> int:
        """W, the last axis."""
        return _dimensions(tensor)[3]
