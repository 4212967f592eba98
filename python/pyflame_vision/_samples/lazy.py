"""Images whose transforms are recorded, and run only when the pixels are asked for."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arrays.dtypes import DTypeLike, public_dtype
from .._arrays.layouts import labelled, layout_of
from .._frameworks import pyflame as _pyflame
from .._tensor import Tensor
from . import values as _values


class LazyImage:
    """What `lazy` and `io.open_image` give. Transforms extend it and compute nothing.

    Its shape is known at once. `eval`, `numpy` or printing runs all its steps as one pass.
    """

    __module__ = "pyflame_vision"
    __slots__ = ("_format", "_image", "_like", "_stays_lazy")

    def __init__(
        self, image: _core.Image, like: object, *, stays_lazy: bool, format: str | None = None
    ) -> None:
        self._format = format
        self._image = image
        self._like = like
        self._stays_lazy = stays_lazy  # A Compose evaluates an opened file, but not `lazy(x)`.

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of `numpy()`."""
        shape = _values.as_stored(self._image, self._like).shape
        flat_picture = self._image.kind is _core.Kind.PICTURE and shape[-1] == 1
        return shape[:2] if flat_picture else shape

    @property
    def ndim(self) -> int:
        """The number of axes in `shape`."""
        return len(self.shape)

    @property
    def dtype(self) -> DTypeLike:
        """The dtype that the result will have."""
        return public_dtype(self._image.dtype)

    @property
    def format(self) -> str | None:
        """Pillow's name for the format of the file that `io.open_image` opened, or else None."""
        return self._format

    def eval(self) -> Any:
        """The result, as the type that the same transforms would give without laziness."""
        image = self._image
        pixels = _values.as_stored(image, self._like).evaluate()
        return _values.present(pixels, image.kind, image.mode, self._like)

    def numpy(self) -> NDArray[Any]:
        """The result as a NumPy array."""
        if self._image.kind is _core.Kind.ARRAY:
            array: NDArray[Any] = self.eval()
            return array
        return Tensor(self._image.evaluate()).cpu().numpy().reshape(self.shape)

    def explain(self) -> str:
        """The plan that `eval` would follow."""
        return self._image.explain()

    def _extended(self, image: _core.Image) -> "LazyImage":
        return LazyImage(image, self._like, stays_lazy=self._stays_lazy, format=self._format)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.numpy(), dtype=dtype)

    def __str__(self) -> str:
        return str(self.eval())

    def __repr__(self) -> str:
        return f"LazyImage(shape={self.shape}, dtype={self.dtype})"

    def __reduce__(self) -> tuple[Any, ...]:
        return lazy, (self.eval(),)


def lazy(image: Any) -> LazyImage:
    """Start a lazy chain. The image is copied, so later edits to it cannot change the result."""
    if isinstance(image, LazyImage):
        return LazyImage(image._image, image._like, stays_lazy=True, format=image._format)
    kind = _values.kind_of_type(type(image))
    if kind is None:
        raise TypeError(
            f"[lazy] it takes a PIL image, a NumPy array or a tensor, got {type(image).__name__}"
        )
    _values.to_native(image, kind)  # Refuses bad input before it is copied.
    if kind is _core.Kind.PICTURE:
        kept = image.copy()
    elif _pyflame.is_tensor(image):
        kept = image  # Reading it copies it.
    else:
        kept = image.clone() if hasattr(image, "clone") else copy.copy(image)
        labelled(kept, layout_of(image))
    return LazyImage(_values.to_native(kept, kind), kept, stays_lazy=True)
