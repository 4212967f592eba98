"""Makes Pillow follow our limits, and keep quiet, while it decodes for us.

Pillow's settings and `warnings.catch_warnings` are process-wide, and loaders decode on many
threads. So the hooks here stay in place, and act only on a thread that is inside `our_rules`.
"""

import contextlib
import ctypes
import functools
import logging
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import PIL.Image

from .. import _core


class _ThisThread(threading.local):
    is_decoding = False
    most_pixels: int | None = None


_thread = _ThisThread()


class _MatchesWhileDecoding(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _thread.is_decoding


class _AnyWarningWhileDecoding(Warning, metaclass=_MatchesWhileDecoding):
    pass


def check_size(width: int, height: int) -> None:
    _core.check_header_size(min(height, 2**62), min(width, 2**62))
    if _thread.most_pixels is not None and height * width > _thread.most_pixels:
        raise ValueError(f"it is truncated: it is too short for an image of {height}x{width}")


@functools.cache
def _install_hooks() -> None:
    logging.getLogger("PIL.TiffImagePlugin").addFilter(lambda _: not _thread.is_decoding)
    # Plugins call this check before they take memory, some of them while they read the header.
    pillow: Any = PIL.Image
    original = pillow._decompression_bomb_check

    def check(size: tuple[int, int], **options: Any) -> None:
        if _thread.is_decoding:
            check_size(max(size[0], 1), max(size[1], 1))
        else:
            original(size, **options)

    pillow._decompression_bomb_check = check


_TiffHandler = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
_tiff_handlers: dict[str, Any] = {}


def _on_tiff_error(module: int, text: int, arguments: int) -> None:
    if not _thread.is_decoding and (replaced := _tiff_handlers.get("replaced")):
        replaced(module, text, arguments)


@functools.cache
def quiet_libtiff() -> None:
    """libtiff prints each error, besides returning it, and Pillow has no switch for that."""
    pillow: Any = PIL.Image
    # A Pillow that hides libtiff's symbols leaves it printing.
    install = getattr(ctypes.CDLL(pillow.core.__file__), "TIFFSetErrorHandler", None)
    handler = _TiffHandler(_on_tiff_error)
    is_first_thread = _tiff_handlers.setdefault("ours", handler) is handler
    if install is not None and is_first_thread:
        install.restype = _TiffHandler
        _tiff_handlers["replaced"] = install(handler)


@contextlib.contextmanager
def our_rules(most_pixels: int | None = None) -> Iterator[None]:
    """`most_pixels` is what the length of the file allows, where its format sets such a bound."""
    _install_hooks()
    if not warnings.filters or warnings.filters[0][2] is not _AnyWarningWhileDecoding:
        warnings.simplefilter("ignore", _AnyWarningWhileDecoding)
    _thread.is_decoding, _thread.most_pixels = True, most_pixels
    try:
        yield
    finally:
        _thread.is_decoding = False
