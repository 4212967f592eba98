"""The classes of `pyflame_vision.transforms`."""
