"""The names of ImageNet's classes."""

import functools

from .. import _core


@functools.cache
def imagenet_categories() -> list[str]:
    return _core.imagenet_categories()
