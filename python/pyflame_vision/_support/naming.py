"""Public names for what private modules define."""

from typing import Any


def publish(namespace: dict[str, Any]) -> None:
    """Name a package's exports after it, so that pickles do not depend on our file layout."""
    for name in namespace["__all__"]:
        value = namespace.get(name)
        home = getattr(value, "__module__", None) or ""
        if home.startswith("pyflame_vision.") and "._" in home and hasattr(value, "__qualname__"):
            value.__module__ = namespace["__name__"]
