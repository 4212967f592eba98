"""The base of image datasets, under torchvision's module path."""

from ._vision import StandardTransform, VisionDataset

__all__ = ["StandardTransform", "VisionDataset"]
