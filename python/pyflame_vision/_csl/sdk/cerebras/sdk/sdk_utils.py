from pyflame_vision._csl.runtime import memcpy_view

__all__ = ["memcpy_view"]
