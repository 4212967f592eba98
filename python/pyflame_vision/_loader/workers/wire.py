"""Objects over a socket. Arrays skip the pickle, and nothing needs shared memory."""

import io
import pickle
import socket
import struct
from typing import Any

import numpy as np

from ... import _core
from ..._arrays.sharing import share_torch
from ..._frameworks import torch as _torch
from ..._tensor import Tensor

_HEADER = struct.Struct("2Q")  # The size of the pickle, and the number of buffers.


def _as_torch(tensor: Tensor) -> Any:
    return tensor.torch()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.ndarray and not value.flags.writeable:
            return value.copy("K").__reduce_ex__(5)  # From torch's workers it comes writable.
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


def send(channel: socket.socket, packed: tuple[bytes, list[memoryview]]) -> None:
    body, buffers = packed
    sizes = struct.pack(f"{len(buffers)}Q", *(view.nbytes for view in buffers))
    channel.sendall(_HEADER.pack(len(body), len(buffers)) + sizes + body)
    for view in buffers:
        channel.sendall(view)


def receive(channel: socket.socket) -> Any:
    length, count = _HEADER.unpack(_filled(channel, bytearray(_HEADER.size)))
    body = _filled(channel, bytearray(8 * count + length))
    buffers = [
        _filled(channel, _core.Tensor.empty((size,), _core.DType.uint8).numpy())
        for size in struct.unpack_from(f"{count}Q", body)
    ]
    return pickle.loads(memoryview(body)[8 * count :], buffers=buffers)


def _filled(channel: socket.socket, buffer: Any) -> Any:
    view = memoryview(buffer)
    while view:
        # All in one call: each return waits for the GIL, which the training loop holds.
        count = channel.recv_into(view, 0, socket.MSG_WAITALL)
        if count == 0:
            raise EOFError
        view = view[count:]
    return buffer
