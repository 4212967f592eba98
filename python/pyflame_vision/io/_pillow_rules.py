"""Makes Pillow follow our limits while it decodes for us.

Pillow's own limit is process-wide, and loaders decode on many threads. So the hook here stays in
place, and acts only on a thread that is inside `our_rules`.
"""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

import PIL.Image

from .. import _core


class _ThisThread(threading.local):
    is_decoding = False
    most_pixels: int | None = None


_thread = _ThisThread()


def check_size(width: int, height: int) -> None:
    _core.check_header_size(min(height, 2**62), min(width, 2**62))
    if _thread.most_pixels is not None and height * width > _thread.most_pixels:
        raise ValueError(f"it is truncated: it is too short for an image of {height}x{width}")


@functools.cache
def _install_hook() -> None:
    # Plugins call this check before they take memory, some of them while they read the header.
    pillow: Any = PIL.Image
    original = pillow._decompression_bomb_check

    def check(size: tuple[int, int], **options: Any) -> None:
        if _thread.is_decoding:
            check_size(max(size[0], 1), max(size[1], 1))
        else:
            original(size, **options)

    pillow._decompression_bomb_check = check


@contextlib.contextmanager
def our_rules(most_pixels: int | None = None) -> Iterator[None]:
    """`most_pixels` is what the length of the file allows, where its format sets such a bound."""
    _install_hook()
    _thread.is_decoding, _thread.most_pixels = True, most_pixels
    try:
        yield
    finally:
        _thread.is_decoding = False
