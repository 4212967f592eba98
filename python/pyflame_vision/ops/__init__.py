"""Operators on tensors."""

from ._patches import im2patch, patch2im

__all__ = ["im2patch", "patch2im"]
