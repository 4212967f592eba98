"""Hugging Face's image processors, from a file's bytes to the batch in one pass."""

from .._support.naming import publish
from ._batch import ProcessedBatch
from ._processor import ImageProcessor

__all__ = ["ImageProcessor", "ProcessedBatch"]

publish(globals())
