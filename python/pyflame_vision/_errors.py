"""The library's exceptions."""

from . import _core


class ValidationError(ValueError):
    """A bad value, shape or size."""

    __module__ = "pyflame_vision"


class DecodeError(ValidationError, RuntimeError, OSError):
    """A file that is not a whole, readable image.

    It is also what torchvision (RuntimeError) and Pillow (OSError) raise, so their handlers work.
    """

    __module__ = "pyflame_vision"


class CudaError(RuntimeError):
    """A missing driver or compiler, or a call of theirs that failed."""

    __module__ = "pyflame_vision.cuda"


_core.set_error_types(ValidationError, DecodeError, CudaError)
