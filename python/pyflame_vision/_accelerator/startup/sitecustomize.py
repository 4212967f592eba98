"""Python imports this as it starts, in the processes of an accelerated program.

It waits for Pillow or torchvision. Importing the library now would cost every helper process a
tenth of a second, and would load NumPy before the program has set its environment.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _accelerate() -> None:
    if "PYFLAME_VISION_ACCELERATE" not in os.environ:
        return
    try:
        import pyflame_vision
    except ImportError as error:
        print(f"pyflame-vision: {sys.executable} is not accelerated: {error}", file=sys.stderr)
    else:
        pyflame_vision.accelerate()


class _Trigger:
    """Acts when the outermost import of those libraries has ended, so that none is half made."""

    depth = 0

    def find_spec(self, name: str, path: "Any", target: "Any" = None) -> "Any":
        if name.partition(".")[0] not in ("PIL", "torchvision", "pyflame_vision") or self.depth:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader.exec_module = self._watched(spec.loader.exec_module)  # type: ignore[method-assign,union-attr]
                return spec
        return None

    def _watched(self, execute: "Any") -> "Any":
        def execute_then_act(module: "Any") -> None:
            self.depth += 1
            try:
                execute(module)
            finally:
                self.depth -= 1
            if not self.depth and "PIL.Image" in sys.modules and self in sys.meta_path:
                sys.meta_path.remove(self)
                package, _, name = module.__name__.rpartition(".")
                if package:  # Python would do this only after we return.
                    setattr(sys.modules[package], name, module)
                _accelerate()

        return execute_then_act


def _run_the_one_that_this_hides() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [path for path in sys.path if path != here]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _Trigger())
    _run_the_one_that_this_hides()
