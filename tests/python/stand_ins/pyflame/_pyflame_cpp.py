"""Like the real tensor, this one has no indexing, length, pickling or array protocol."""

import enum

import numpy as np

DType = enum.Enum("DType", ["float32", "int8"])


class Tensor:
    __slots__ = ("__weakref__", "_values", "dtype")
    __hash__ = None

    @staticmethod
    def from_numpy(array):
        tensor = Tensor()
        tensor._values, tensor.dtype = np.array(array, np.float32), DType.float32
        return tensor

    @staticmethod
    def zeros(shape, dtype):
        tensor = Tensor.from_numpy(np.zeros(shape))
        tensor.dtype = dtype
        return tensor

    @property
    def shape(self):
        return list(self._values.shape)

    @property
    def ndim(self):
        return self._values.ndim

    def numpy(self):
        return self._values.copy()

    def __reduce__(self):
        raise TypeError("cannot pickle a Tensor")
