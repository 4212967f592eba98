"""Reading a pickled dict of plain data and integer arrays, without running anything it names."""

import io
import pickle
import pickletools
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._files.paths import DatasetError, read_whole

# What Python 2 and 3, with NumPy 1 and 2, write for an array.
_ARRAY_NAMES = {
    "numpy.ndarray",
    "numpy.dtype",
    "numpy.core.multiarray._reconstruct",
    "numpy._core.multiarray._reconstruct",
    "numpy.core.numeric._frombuffer",
    "numpy._core.numeric._frombuffer",
    "_codecs.encode",
}


class _Call:
    """Stands for a function that the pickle names, and only notes how it would be called.

    NumPy's own functions are kept out too: they trust a pickle's shapes and object pointers.
    """

    def __init__(self, name: str, args: tuple[Any, ...] = ()) -> None:
        self.name = name
        self.args = args
        self.state: Any = None

    def __call__(self, *args: Any) -> "_Call":
        return _Call(self.name, args)

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> _Call:
        if f"{module}.{name}" not in _ARRAY_NAMES:
            raise ValueError(f"it asks for {module}.{name}, and only plain data is read")
        return _Call(name)


def _check_opcodes(content: bytes) -> None:
    """The unpickler takes the memory that a length or an index asks for. This walk does not."""
    for count, (opcode, argument, _) in enumerate(pickletools.genops(content)):
        number: Any = argument
        if (
            (opcode.name.endswith("PUT") and number > count + 1)
            or (opcode.name == "FRAME" and number > len(content))
            or opcode.name.startswith("EXT")  # It could reach a function without find_class.
        ):
            raise ValueError(f"it holds the instruction {opcode.name} {number}")


def _array(call: _Call) -> NDArray[Any]:
    if call.name == "_frombuffer":
        raw, dtype, shape, order = call.args
    else:
        shape, dtype, is_fortran, raw = call.state[-4:]
        order = "F" if is_fortran else "C"
    if isinstance(raw, _Call):
        raw = raw.args[0]
    code, byte_order = dtype.args[0], dtype.state[1]
    if not re.fullmatch("[iu][1248]", code):
        raise ValueError(f"it holds an array of {code!r}, and only integers are read")
    content = raw.encode("latin1") if isinstance(raw, str) else raw
    values = np.frombuffer(content, np.dtype(code).newbyteorder(byte_order))
    return values.reshape(shape, order=order)


def load_plain(stream: io.BytesIO) -> Any:
    """The next pickle in the stream."""
    _check_opcodes(stream.getvalue()[stream.tell() :])
    return _Unpickler(stream, encoding="latin1").load()


def read_dict(op: str, path: str) -> dict[Any, Any]:
    content = read_whole(op, path)
    try:
        entries = load_plain(io.BytesIO(content))
        if not isinstance(entries, dict):
            raise ValueError(f"it holds a {type(entries).__name__}, not a dict")
        return {k: _array(v) if isinstance(v, _Call) else v for k, v in entries.items()}
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise DatasetError(f"[{op}] cannot read {path}: {error}") from error
