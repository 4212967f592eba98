"""The fluent spelling of a fused chain: `pipe(x).resize(...).to_planar().run()`."""

from . import functional as F
from .builder import Pipe, pipe
from .images import Image, ImageBatch

__all__ = ["F", "Image", "ImageBatch", "Pipe", "pipe"]
