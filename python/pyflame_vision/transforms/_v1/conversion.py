"""Transforms that change an image's type, dtype or range."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import PIL.Image

from ... import _core
from ..._arrays.dtypes import DTypeLike
from ..._arrays.sharing import without_gradient
from ..._support.typing import AnyTensor
from .. import functional
from .._engine.base import TransformBase
from .._steps import basic as _steps


class ToTensor(TransformBase):
    """A PIL image, NumPy array or opened file as a [C, H, W] tensor; uint8 becomes 0..1 floats."""

    if TYPE_CHECKING:

        def __call__(self, *inputs: Any, **named: Any) -> AnyTensor: ...

    def _step(self) -> _core.Transform:
        return _core.ToTensor(self._api)


class PILToTensor(TransformBase):
    """A PIL image or opened file as a [C, H, W] tensor with the same values."""

    if TYPE_CHECKING:

        def __call__(self, *inputs: Any, **named: Any) -> AnyTensor: ...

    def _step(self) -> _core.Transform:
        return _core.PILToTensor(self._api)


class ToPILImage(TransformBase):
    """A [C, H, W] tensor or an [H, W, C] array as a PIL image. Floats are read as 0..1."""

    if TYPE_CHECKING:

        def __call__(self, *inputs: Any, **named: Any) -> PIL.Image.Image: ...

    def __init__(self, mode: str | None = None) -> None:
        super().__init__()
        self.mode = mode

    def _step(self) -> _core.Transform:
        return _core.ToPILImage(self._api, self.mode)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({'' if self.mode is None else f'mode={self.mode}'})"


class ConvertImageDtype(TransformBase):
    """Change the dtype, and bring the values to its range."""

    def __init__(self, dtype: DTypeLike) -> None:
        super().__init__()
        self.dtype = dtype
        self._check()

    def _step(self) -> _core.Transform:
        return _steps.to_dtype(self._api, self.dtype, scale=True)


class Normalize(TransformBase):
    """(x - mean) / std on a float image, with one value for all channels or one for each."""

    def __init__(
        self, mean: float | Sequence[float], std: float | Sequence[float], inplace: bool = False
    ) -> None:
        super().__init__()
        self.mean = mean
        self.std = std
        self.inplace = inplace
        self._check()

    def _check(self) -> None:
        _steps.normalize(self._api, without_gradient(self.mean), without_gradient(self.std))

    def _step(self) -> _core.Transform:
        return _steps.normalize(self._api, self.mean, self.std)

    def _writes_in_place(self) -> bool:
        return self.inplace

    def forward(self, tensor: Any) -> Any:
        """`functional.normalize` with these settings."""
        return functional.normalize(tensor, self.mean, self.std, self.inplace)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(mean={self.mean}, std={self.std})"
