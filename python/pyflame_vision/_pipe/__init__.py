"""The fluent spelling of a fused chain: `pipe(x).resize(...).to_planar().run()`."""

from .._frameworks.compiling import keep_uncompiled
from . import functional as F
from .builder import Pipe, pipe
from .images import Image, ImageBatch

__all__ = ["F", "Image", "ImageBatch", "Pipe", "pipe"]
pipe.__module__ = "pyflame_vision"
keep_uncompiled(
    [
        Image,
        ImageBatch,
        Pipe,
        pipe,
        *(v for v in vars(F).values() if getattr(v, "__module__", None) == F.__name__),
    ]
)
