"""Our array type."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from . import _core
from ._arrays import devices as _devices
from ._arrays import gpu_exchange as _gpu_exchange
from ._arrays import gpu_views as _gpu_views
from ._arrays import layouts as _layouts
from ._arrays.devices import CPU, DeviceLike
from ._arrays.dtypes import DTypeLike, public_dtype, split_vector_dtype
from ._arrays.layouts import labelled, layout_of
from ._arrays.sharing import as_array, share, to_torch
from ._frameworks import torch as _torch
from ._support.errors import ValidationError
from ._support.typing import AnyTensor

_PICKLE_VERSION = 1


def _unwrap(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.numpy()
    if isinstance(value, list | tuple):
        return type(value)(_unwrap(item) for item in value)
    if isinstance(value, dict):
        return {key: _unwrap(item) for key, item in value.items()}
    return value


def _wrap(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.name in _core.DType.__members__:
        return Tensor(value)
    if type(value) in (list, tuple):
        return type(value)(_wrap(item) for item in value)
    return value


class Tensor(_core.BufferBase, NDArrayOperatorsMixin):
    """A strided array that shares memory with NumPy and torch, both ways.

    Indexing, arithmetic, NumPy's functions and its array methods work, and give Tensors.
    Transforms read it as they read a torch tensor: [..., C, H, W]. On a GPU it has views and
    copies; for the rest, use `torch()` or `cpu()`.
    """

    __module__ = "pyflame_vision"
    __slots__ = ("__weakref__", "_layout", "_native", "_torch_view")
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, data: Any) -> None:
        """Share the memory of anything with DLPack or the buffer protocol; copy anything else."""
        self._native = share(data)
        self._layout = layout_of(data)

    @staticmethod
    def empty(
        shape: Sequence[int], dtype: DTypeLike = "float32", device: DeviceLike = "cpu"
    ) -> "Tensor":
        """A new, uninitialised tensor. A dtype such as "uint8x3" adds a last axis of channels."""
        scalar, channels = split_vector_dtype(dtype)
        place = _devices.checked_device("empty", device)
        tensor = Tensor._over(_core.empty_on(place, (*shape, *channels), scalar))
        return labelled(tensor, "HWC") if channels else tensor

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._native.shape

    @property
    def dtype(self) -> DTypeLike:
        """A NumPy dtype, or "bfloat16"."""
        return public_dtype(self._native.dtype)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def device(self) -> str:
        """Either "cpu" or a name such as "cuda:0"."""
        return _devices.name_of(self._native.device)

    @property
    def _on_gpu(self) -> bool:
        return self._native.device != CPU

    def to(self, device: DeviceLike) -> Self:
        """This tensor if it is on `device`, else a contiguous copy there."""
        place = _devices.checked_device("to", device)
        if place == self._native.device:
            return self
        moved = self._over(_core.moved_to(place, self._native), self._layout)
        getattr(moved, "__dict__", {}).update(getattr(self, "__dict__", {}))
        return moved

    def cpu(self) -> Self:
        """`to("cpu")`. From a GPU, it waits for the values."""
        return self.to("cpu")

    def eval(self) -> Self:
        """This tensor, which is already computed. A `LazyImage` has the same method."""
        return self

    def stride(self) -> tuple[int, ...]:
        """The strides, in elements."""
        return self._native.strides

    def is_contiguous(self) -> bool:
        """Whether the values lie in row-major order, with no gaps."""
        return self._native.is_contiguous()

    def contiguous(self) -> "Tensor":
        """This tensor if it is contiguous, else a copy that is."""
        return self if self.is_contiguous() else self.clone()

    def clone(self) -> "Tensor":
        """A contiguous copy."""
        return Tensor._over(self._native.clone(), self._layout)

    def permute(self, *axes: int) -> "Tensor":
        """A view with the axes in this order."""
        if self._on_gpu:
            return self._as_view(_gpu_views.permuted(self._native, *axes))
        return self._viewed(self._bits().transpose(*axes))

    def unsqueeze(self, axis: int) -> "Tensor":
        """A view with a new axis of size 1."""
        axes = self.ndim + 1
        if not -axes <= axis < axes:
            raise np.exceptions.AxisError(axis, axes)
        return self._as_view(self._native.unsqueeze(axis % axes))

    def reshape(self, *shape: Any, **options: Any) -> "Tensor":
        """The same values in another shape.

        It changes only metadata where the strides allow, as those of a contiguous tensor always do.
        """
        if self._on_gpu:
            return self._as_view(_gpu_views.reshaped(self._native, *shape, **options))
        return self._viewed(self._bits().reshape(*shape, **options))

    def numpy(self) -> NDArray[Any]:
        """A NumPy array over the same memory."""
        if self._native.dtype is _core.DType.bfloat16:
            raise TypeError("NumPy has no bfloat16; use .torch(), or convert with ToDtype first")
        return labelled(self._bits(), self._layout)

    def torch(self) -> AnyTensor:
        """A torch tensor over the same memory: the same one each time.

        torch cannot share memory that is read-only or reversed, so that is copied at each call.
        """
        view: AnyTensor | None = getattr(self, "_torch_view", None)
        if view is None:
            view = labelled(to_torch(self._native), self._layout)
            if not self._native.read_only and min(self.stride(), default=0) >= 0:
                self._torch_view = view
        elif self._on_gpu:
            _core.lend(self._native, _devices.torch_stream(self._native.device))
        return view

    def _bits(self) -> NDArray[Any]:
        """A NumPy view that moves bfloat16 values about as integers."""
        native = self._native
        if native.dtype is _core.DType.bfloat16:
            native = native.reinterpret(_core.DType.uint16)
        array: NDArray[Any] = native.numpy()
        return array

    def _viewed(self, bits: NDArray[Any]) -> "Tensor":
        return self._as_view(share(bits).reinterpret(self._native.dtype))

    def _as_view(self, native: _core.Tensor) -> "Tensor":
        keeps_axes = self._layout is not None and native.strides[-3:] == self.stride()[-3:]
        return Tensor._over(native, self._layout if keeps_axes else None)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return as_array(self.numpy(), dtype, copy)

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        # torch cannot take negative strides, and consumers do not say who they are.
        reversed_ = any(stride < 0 for stride in self.stride())
        if reversed_ and copy is False:
            raise BufferError("a tensor with negative strides is exported as a copy")
        native = self._native.clone() if copy or reversed_ else self._native
        if self._on_gpu:
            exporter = _gpu_exchange.exporter_of(native, options.pop("stream", None))
        else:
            exporter = native.exporter(None)
        return exporter.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_gpu_exchange.DLPACK_CUDA, self._native.device) if self._on_gpu else (1, 0)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return _gpu_exchange.interface_of(self._native)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        result = getattr(ufunc, method)(*_unwrap(inputs), **_unwrap(options))
        out = options.get("out")
        return _wrap(result) if out is None else out[0] if len(out) == 1 else out

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _wrap(function(*_unwrap(args), **_unwrap(kwargs)))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        found = getattr((self.cpu() if name in ("item", "tolist") else self).numpy(), name)
        if callable(found):
            return lambda *args, **kwargs: _wrap(found(*_unwrap(args), **_unwrap(kwargs)))
        return _wrap(found)

    def __getitem__(self, index: Any) -> Any:
        if self._on_gpu:
            items = index if isinstance(index, tuple) else (index,)
            if all(map(_gpu_views.picks_a_view, items)):
                return self._as_view(_gpu_views.indexed(self._native, items))
            on_cpu = tuple(item.cpu() if isinstance(item, Tensor) else item for item in items)
            return Tensor(self.cpu()[on_cpu]).to(self.device)
        picked = self._bits()[_unwrap(index)]
        if isinstance(picked, np.ndarray):
            return self._viewed(picked)
        if self._native.dtype is _core.DType.bfloat16:
            return (picked.astype(np.uint32) << 16).view(np.float32)
        return picked

    def __setitem__(self, index: Any, value: Any) -> None:
        self.numpy()[_unwrap(index)] = _unwrap(value)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a tensor with no axes")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, value: object) -> bool:
        return value in self.numpy()

    def __format__(self, spec: str) -> str:
        return format(self.numpy()[()], spec) if spec or not self.ndim else str(self)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        if self._on_gpu:
            raise AttributeError("__array_interface__")
        interface: dict[str, Any] = self.numpy().__array_interface__
        return interface

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __int__(self) -> int:
        return int(self.numpy().item())

    def __float__(self) -> float:
        return float(self.numpy().item())

    def __index__(self) -> int:
        return self.numpy().__index__()

    def __repr__(self) -> str:
        name = type(self).__name__
        if self._on_gpu:  # Printing values would wait for the GPU.
            return f"{name}(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"
        values = self._bits()
        if self._native.dtype is _core.DType.bfloat16:
            values = (values.astype(np.uint32) << 16).view(np.float32)
        text = np.array2string(values, separator=", ", prefix=f"{name}(")
        return f"{name}({text}, dtype={self.dtype})"

    def __reduce__(self) -> tuple[Any, ...]:
        if self._on_gpu:
            return Tensor.to, (self.cpu(), self.device)
        attributes = {**getattr(self, "__dict__", {}), "_layout": self._layout}
        state = (_PICKLE_VERSION, self._bits(), self._native.dtype.name, attributes)
        return _blank, (type(self),), state

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if state[0] != _PICKLE_VERSION:
            raise ValidationError(
                f"[Tensor] the pickle has version {state[0]!r}; "
                f"this release reads version {_PICKLE_VERSION}"
            )
        _, bits, dtype, attributes = state
        self._native = share(bits).reinterpret(_core.DType[dtype])
        self._layout = None
        for name, value in attributes.items():
            setattr(self, name, value)

    @classmethod
    def _over(cls, native: _core.Tensor, layout: _layouts.Layout | None = None) -> Self:
        tensor = _core.BufferBase.__new__(cls)
        tensor._native = native
        tensor._layout = layout
        return tensor


def _blank(cls: type) -> Any:
    """Pickles name this function. With torch, the name of a typed tensor gives its torch class."""
    cls = vars(cls).get("_without_torch", cls)
    if not issubclass(cls, Tensor):
        return _torch.module.empty(0).as_subclass(cls)
    return _core.BufferBase.__new__(cls)
