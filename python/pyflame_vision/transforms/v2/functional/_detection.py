"""Functions of boxes and key points."""

__all__: list[str] = []
