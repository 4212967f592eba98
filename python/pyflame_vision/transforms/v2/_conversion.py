"""Transforms that change an image's type, dtype or range."""

from collections.abc import Mapping, Sequence
from typing import Any

from ... import _core
from ..._arrays.dtypes import DTypeLike, float32
from .._engine.kernels import StandsFor, for_type
from .._steps import arguments as parse
from .._steps import basic as _steps
from . import functional as F
from ._transform import Transform


class ToTensor(Transform):
    """PIL images and NumPy arrays as [C, H, W] tensors; uint8 becomes 0..1 floats."""

    def _step(self) -> _core.Transform:
        return _core.ToTensor(self._api)


class PILToTensor(Transform):
    """PIL images as [C, H, W] tensors with the same values."""

    def _step(self) -> _core.Transform:
        return _core.PILToTensor(self._api)


class ToImage(Transform):
    """PIL images, NumPy arrays and tensors as `tv_tensors.Image`, with the same values."""

    def _step(self) -> _core.Transform:
        return _core.ToImage(self._api)


class ToPILImage(Transform):
    """Tensors and NumPy arrays as PIL images. Floats are read as 0..1."""

    def __init__(self, mode: str | None = None) -> None:
        super().__init__()
        self.mode = mode

    def _step(self) -> _core.Transform:
        return _core.ToPILImage(self._api, self.mode)


class ToDtype(Transform):
    """Change the dtype of images and videos; with `scale`, bring their values to its range.

    A dict such as `{tv_tensors.Mask: torch.int64, "others": None}` gives a dtype for each type.
    """

    def __init__(self, dtype: DTypeLike, scale: bool = False) -> None:
        super().__init__()
        self.dtype = dtype
        self.scale = scale
        self._check()

    def _step(self) -> _core.Transform:
        return _steps.to_dtype(self._api, self.dtype, self.scale)

    def _functionals(self, params: dict[str, Any], cls: type) -> list[StandsFor]:
        is_named = isinstance(self.dtype, Mapping) and for_type(self.dtype, cls) is not None
        return [StandsFor(F.to_dtype, "dtype", "scale")] if is_named else []


class ConvertImageDtype(Transform):
    """`ToDtype(dtype, scale=True)` that also casts masks, boxes and points, without scaling."""

    _stands_for = StandsFor(F.to_dtype, "dtype", scale=True)

    def __init__(self, dtype: DTypeLike = float32) -> None:
        super().__init__()
        self.dtype = dtype
        self._check()

    def _step(self) -> _core.Transform:
        return _steps.to_dtype(self._api, {"others": self.dtype}, scale=True)


class Normalize(Transform):
    """(x - mean) / std on float images, with one value for all channels or one for each."""

    def __init__(self, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> None:
        super().__init__()
        self.mean = parse.floats_as_given("Normalize", "mean", mean)
        self.std = parse.floats_as_given("Normalize", "std", std)
        self.inplace = inplace
        self._check()

    def _step(self) -> _core.Transform:
        return _steps.normalize(self._api, self.mean, self.std)

    def _writes_in_place(self) -> bool:
        return self.inplace

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        """`functional.normalize` with these settings."""
        return self._call_kernel(F.normalize, inpt, self.mean, self.std, self.inplace)
