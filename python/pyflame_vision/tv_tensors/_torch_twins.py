"""Pickles of version 0.1 name the typed torch tensors in this module."""

import torch  # noqa: F401

from . import BoundingBoxes, Image, KeyPoints, Mask, TVTensor, Video

__all__ = ["BoundingBoxes", "Image", "KeyPoints", "Mask", "TVTensor", "Video"]
