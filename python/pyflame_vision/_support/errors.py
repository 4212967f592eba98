"""The library's exceptions."""

from .. import _core


def printable(text: str) -> str:
    """A file's name may hold line breaks, a terminal's escapes, or bytes that are not text."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class ValidationError(ValueError):
    """A bad value, shape or size. Its text is one printable line, whatever names it quotes."""

    __module__ = "pyflame_vision"

    def __str__(self) -> str:
        return printable(super().__str__())


class DecodeError(ValidationError, RuntimeError, OSError):
    """A file that is not a whole, readable image.

    It is also what torchvision (RuntimeError) and Pillow (OSError) raise, so their handlers work.
    """

    __module__ = "pyflame_vision"


class GradientError(ValidationError):
    """A tensor whose gradient would be cut."""


class CudaError(RuntimeError):
    """A missing driver or compiler, or a call of theirs that failed."""

    __module__ = "pyflame_vision.cuda"


_core.set_error_types(ValidationError, DecodeError, CudaError)
