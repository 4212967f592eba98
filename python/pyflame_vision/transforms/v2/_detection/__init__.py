"""Transforms for detection."""

__all__: list[str] = []
