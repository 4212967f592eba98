"""Stands in for PyFlame, with as little as the real one offers."""

try:
    from ._pyflame_cpp import DType, Tensor
except ImportError:
    DType = Tensor = None


def from_numpy(array):
    return Tensor.from_numpy(array)
