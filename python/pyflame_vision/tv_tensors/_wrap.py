"""Giving a plain tensor the type of another."""

from typing import Any

from ._annotations import BoundingBoxes, KeyPoints
from ._base import TVTensor


def wrap(wrappee: Any, *, like: Any, **kwargs: Any) -> Any:
    """`wrappee` as the same kind of typed tensor as `like`; keywords replace its metadata.

    A subclass can take this over with a class method `wrap(tensor, like, **kwargs)`.
    """
    method = getattr(type(like), "wrap", None)
    if method is None or method.__module__.startswith("torchvision."):
        classes = (cls for cls in (BoundingBoxes, KeyPoints) if isinstance(like, cls))
        method = next(classes, TVTensor).wrap
    return method(wrappee, like, **kwargs)
