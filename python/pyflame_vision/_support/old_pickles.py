"""Pickles of version 0.1 name private modules that have since moved."""

import sys
from types import ModuleType
from typing import Any


def once_in(module: str, *values: Any) -> None:
    """Let `pickle` find these values, and no others, under that module of the package."""
    name = f"pyflame_vision.{module}"
    old = sys.modules[name] = ModuleType(name, "For pickles of version 0.1.")
    vars(old).update({value.__name__: value for value in values})
