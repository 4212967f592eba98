"""Noticing that the program has imported a library, without importing it."""

import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class _ImportWatcher:
    """Calls back when a module's import first ends. It finds and loads nothing itself."""

    def __init__(self, name: str, callback: Callable[[Any], None]) -> None:
        self._name = name
        self._waiting = [callback]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._name:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if spec.loader is not None:
                    spec.loader.exec_module = self._then_call(spec.loader.exec_module)  # type: ignore[method-assign,assignment]
                return spec
        return None

    def _then_call(self, execute: Callable[[ModuleType], None]) -> Callable[[ModuleType], None]:
        def execute_then_call(loaded: ModuleType) -> None:
            execute(loaded)
            if loaded.__name__ == self._name and self._waiting:
                self._waiting.pop()(loaded)

        return execute_then_call


def after_import(name: str, callback: Callable[[Any], None]) -> None:
    """Call it with the module: now, or when the module's import ends."""
    if sys.modules.get(name) is not None:
        callback(importlib.import_module(name))  # Waits, if another thread is still importing it.
    else:
        sys.meta_path.insert(0, _ImportWatcher(name, callback))
