"""Objects over a socket. Arrays skip the pickle, and nothing needs shared memory."""

import io
import os
import pickle
from multiprocessing.connection import Connection
from typing import Any

from .. import _core, _torch
from .._sharing import share_torch
from .._tensor import Tensor


def _as_torch(tensor: Tensor) -> Any:
    return tensor.torch()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        torch = _torch.module
        if torch is None or type(value) is not torch.Tensor or value.layout is not torch.strided:
            return NotImplemented
        try:
            return _as_torch, (Tensor._over(share_torch(value)),)
        except (TypeError, ValueError, RuntimeError):  # Such as bool or complex: torch's own way.
            return NotImplemented


def pack(value: Any) -> tuple[bytes, list[memoryview]]:
    """Apart from `send`, so that what cannot be pickled leaves nothing half sent."""
    stream, buffers = io.BytesIO(), list[memoryview]()

    def keep_in_band(buffer: pickle.PickleBuffer) -> bool:
        view = buffer.raw()
        if view.nbytes < 1 << 16:
            return True
        buffers.append(view)
        return False

    _Pickler(stream, protocol=5, buffer_callback=keep_in_band).dump(value)
    return stream.getvalue(), buffers


def send(connection: Connection, packed: tuple[bytes, list[memoryview]]) -> None:
    body, buffers = packed
    connection.send((body, [view.nbytes for view in buffers]))
    for view in buffers:
        while view:
            view = view[os.write(connection.fileno(), view) :]


def receive(connection: Connection) -> Any:
    body, sizes = connection.recv()
    buffers = [_core.Tensor.empty((size,), _core.DType.uint8).numpy() for size in sizes]
    for buffer in buffers:
        view = memoryview(buffer)
        while view:
            count = os.readv(connection.fileno(), [view])
            if count == 0:
                raise EOFError
            view = view[count:]
    return pickle.loads(body, buffers=buffers)
