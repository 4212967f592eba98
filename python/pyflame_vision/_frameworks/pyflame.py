"""Finding PyFlame, the Cerebras framework, and exchanging tensors with it.

Only `search` imports it. Transforms know its tensors once the user's program has.
"""

import functools
import importlib
import os
import sys
import warnings
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core

_NAME = "pyflame"
# In a checkout, in a build folder, and in an install. A checkout's "python" has no extension.
_PLACES = ("build/python", "python", ".")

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
    try:
        with warnings.catch_warnings(action="ignore", category=ImportWarning):
            module = _imported()
    except Exception as error:  # A broken install may raise anything.
        is_absent = isinstance(error, ModuleNotFoundError) and error.name == _NAME
        return Search(False, "not installed" if is_absent else f"not usable: {error}")
    # PyPI's package of this name is another, and PyFlame imports even if its extension does not.
    if not (isinstance(getattr(module, "Tensor", None), type) and hasattr(module, "from_numpy")):
        return Search(False, f"not usable: {module.__file__} has no tensors")
    return Search(True, os.path.dirname(module.__file__ or ""))


def _imported() -> ModuleType:
    root = os.path.expanduser(os.environ.get("PYFLAME_DIR", ""))
    places = [os.path.abspath(os.path.join(root, place)) for place in _PLACES if root]
    sys.path[:0] = places
    try:
        return importlib.import_module(_NAME)
    finally:
        del sys.path[: len(places)]
