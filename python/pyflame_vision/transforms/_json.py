"""A Compose as JSON, and back. The format is the native library's, so C++ reads the same text."""

from collections.abc import Callable
from typing import Any, TypeVar

from .. import _core
from ._engine.base import TransformBase, fused_step

_Compose = TypeVar("_Compose")


class StoredStep(TransformBase):
    """One step of a Compose that was loaded from JSON. Its arguments cannot be changed."""

    def __init__(self, native: _core.Transform) -> None:
        super().__init__()
        self._native = native

    @property
    def _api(self) -> _core.Api:  # type: ignore[override]
        return self._native.api

    def _step(self) -> _core.Transform:
        return _core.copy_step(self._native)  # Callers may give theirs a generator.

    def __repr__(self) -> str:
        return _core.describe_step(self._native)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_native": _core.to_json(self._native)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._native = _core.from_json(state["_native"].encode())


def _python_part(transform: Any) -> Any:
    """The innermost callable that keeps `transform` from being one native step."""
    if isinstance(transform, TransformBase) and transform._is_unchanged():
        for inner in getattr(transform, "transforms", ()):
            if fused_step(inner) is None:
                return _python_part(inner)
    return transform


def whole_step(op: str, obstacle: str, transform: Any) -> _core.Transform:
    """The transform as one native step, or an error that names the part that is not."""
    step = fused_step(transform)
    if step is None:
        part = _python_part(transform)
        name = getattr(part, "__qualname__", type(part).__qualname__)
        raise TypeError(
            f"[{op}] {name} runs Python code, which {obstacle}; so do subclasses, patches and "
            "hooks, and the transforms that make or mix several images"
        )
    return step


def to_json(compose: Any) -> str:
    return _core.to_json(whole_step("to_json", "JSON cannot hold", compose))


def from_json(compose_class: Callable[[list[Any]], _Compose], text: str | bytes) -> _Compose:
    if not isinstance(text, str | bytes):
        raise TypeError(f"[from_json] it takes the JSON text, got {type(text).__name__}")
    stored = _core.from_json(text.encode(errors="surrogatepass") if isinstance(text, str) else text)
    return compose_class([StoredStep(step) for step in _core.steps_within(stored)])
