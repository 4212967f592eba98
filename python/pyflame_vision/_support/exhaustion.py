"""Telling a lack of memory or descriptors from bad data."""

import errno
import os
import re
from collections.abc import Iterator
from types import FrameType

_CODES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)
# For libraries that give no type or code. Whole phrases, since errors quote file names.
_PHRASES = re.compile(
    "|".join(
        [
            *(rf": {re.escape(os.strerror(code))}(?![\w.])" for code in _CODES),
            r"DefaultCPUAllocator: ",  # torch
            r"^std::bad_alloc$",
            r"CUDA error: out of memory",
            r"\[cuda\] cannot .*: out of memory",
            r"out of memory (error )?when (reading|writing) image file",  # Pillow
            r"^decoder error -9$",
            r"\(-4:Insufficient memory\)",  # OpenCV
            r"failed to map segment from shared object",  # An import.
            r"^can't start new thread$",
        ]
    )
)
# What failed may have needed several at once, and has closed those that it got.
_SPARE_DESCRIPTORS = 4


def is_out_of_resources(error: BaseException) -> bool:
    """Whether `error` may come from a lack of memory or descriptors, and so blames no sample."""
    return any(map(_says_so, _with_causes(error))) or _lacks_descriptors()


def _says_so(error: BaseException) -> bool:
    if isinstance(error, OSError) and error.errno is not None:
        return error.errno in _CODES
    return (
        isinstance(error, MemoryError)
        or any(cls.__name__ == "OutOfMemoryError" for cls in type(error).__mro__)
        or any(isinstance(text, str) and _PHRASES.search(text) for text in error.args)
    )


def _with_causes(error: BaseException) -> Iterator[BaseException]:
    # An error that a caller is handling becomes the context of any other, related or not.
    callers, frame = set(), _catcher_of(error)
    while frame is not None and (frame := frame.f_back) is not None:
        callers.add(frame)
    seen, waiting = set(), [error]
    while waiting:
        each = waiting.pop()
        if id(each) in seen:
            continue
        seen.add(id(each))
        yield each
        if each.__cause__ is not None:
            waiting.append(each.__cause__)
        if each.__context__ is not None and _catcher_of(each.__context__) not in callers:
            waiting.append(each.__context__)
        if isinstance(each, BaseExceptionGroup):
            waiting += each.exceptions


def _catcher_of(error: BaseException) -> FrameType | None:
    return None if error.__traceback__ is None else error.__traceback__.tb_frame


def _lacks_descriptors() -> bool:
    """Some libraries hide the cause: cv2.imread gives None, and sqlite is "unable to open"."""
    opened = []
    try:
        for _ in range(_SPARE_DESCRIPTORS):
            opened.append(os.open(os.devnull, os.O_RDONLY))
    except OSError as error:
        return error.errno in _CODES
    finally:
        for descriptor in opened:
            os.close(descriptor)
    return False
