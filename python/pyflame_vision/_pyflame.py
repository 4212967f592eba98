"""Finding PyFlame, the Cerebras framework, and exchanging tensors with it.

Only `search` imports it. Transforms know its tensors once the user's program has.
"""

import functools
import importlib.machinery
import importlib.util
import os
import sys
import warnings
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core

_NAME = "pyflame"
_EXTENSION = f"{_NAME}._pyflame_cpp"
# An install's folder, a build folder, and a checkout with a build folder in it.
_PLACES = (".", "python", "build/python")

met: set[type] = set()
"""Its tensor classes that have been seen, for paths where a call would show."""


def _is_turned_off() -> bool:
    value = os.environ.get("PYFLAME_VISION_STANDALONE", "")
    return value.lower() not in ("", "0", "off", "no", "false")


def is_tensor_class(cls: type) -> bool:
    base = getattr(sys.modules.get(_NAME), "Tensor", None)
    if isinstance(base, type) and issubclass(cls, base) and not _is_turned_off():
        met.add(cls)
        return True
    return False


def is_tensor(value: object) -> bool:
    return _NAME in sys.modules and is_tensor_class(type(value))


def to_numpy(tensor: Any) -> NDArray[Any]:
    """A copy of its values."""
    if tensor.dtype.name != "float32":
        raise TypeError(
            f"a PyFlame tensor must be float32, got {tensor.dtype.name}: PyFlame's numpy() reads "
            "every dtype as float32"
        )
    values: NDArray[Any] = tensor.numpy()
    return values


def can_hold(native: _core.Tensor) -> bool:
    """`from_numpy` makes float32 of anything, and levels up to 255 would then pass for 0 to 1."""
    return native.dtype is _core.DType.float32


def from_native(native: _core.Tensor) -> Any:
    return sys.modules[_NAME].from_numpy(np.ascontiguousarray(native.numpy()))


class Search(NamedTuple):
    works: bool
    detail: str
    """Where it is, or why it cannot be used."""


@functools.cache
def search() -> Search:
    if _is_turned_off():
        return Search(False, "turned off by PYFLAME_VISION_STANDALONE")
    was_imported = _NAME in sys.modules
    try:
        with warnings.catch_warnings(action="ignore", category=ImportWarning):
            module = _imported()
        _try_out(module)
    except Exception as error:  # A broken install may raise anything.
        if not was_imported:
            for name in [name for name in sys.modules if name.partition(".")[0] == _NAME]:
                del sys.modules[name]
        is_absent = isinstance(error, ModuleNotFoundError) and error.name == _NAME
        return Search(False, "not installed" if is_absent else f"not usable: {error}")
    return Search(True, os.path.dirname(module.__file__ or ""))


def _imported() -> ModuleType:
    root = os.environ.get("PYFLAME_DIR")
    if not root or _NAME in sys.modules:
        return importlib.import_module(_NAME)
    find = importlib.machinery.PathFinder.find_spec
    for place in _PLACES:
        spec = find(_NAME, [os.path.abspath(os.path.join(os.path.expanduser(root), place))])
        # A checkout holds the package twice, and only the built one has the extension.
        if spec and spec.loader and find(_EXTENSION, spec.submodule_search_locations or []):
            module = sys.modules[_NAME] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            return module
    raise ImportError(f"PYFLAME_DIR is {root}, which holds no built PyFlame")


def _try_out(module: ModuleType) -> None:
    if not (hasattr(module, "Tensor") and hasattr(module, "from_numpy")):
        raise ImportError(f"{module.__file__} is another package of the same name")
    if module.Tensor is None:  # The package imports all the same.
        raise ImportError(f"the extension beside {module.__file__} is missing or fails to import")
    values = np.arange(6, dtype=np.float32).reshape(2, 3)
    if not np.array_equal(to_numpy(module.from_numpy(values)), values):
        raise ImportError("values change on the way through from_numpy() and numpy()")
