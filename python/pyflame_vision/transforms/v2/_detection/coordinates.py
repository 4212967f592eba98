"""Transforms that change boxes and key points, and leave the pixels alone."""

from typing import Any

from .... import _core, tv_tensors
from ...._samples import annotations as _annotations
from ...._samples.lazy import LazyImage
from ...._support.tree import leaves_of, with_leaves
from ....tv_tensors._annotations import ClampingMode, FormatLike
from ....tv_tensors._base import untyped
from ..._engine.base import one_sample
from .._transform import Transform


class ConvertBoundingBoxFormat(Transform):
    """Give boxes another format. Rotated formats convert only to rotated ones."""

    _transformed_types = (tv_tensors.BoundingBoxes,)

    def __init__(self, format: FormatLike) -> None:
        super().__init__()
        self.format = format
        self._check()

    def _step(self) -> _core.Transform:
        format = _annotations.native_format("ConvertBoundingBoxFormat", self.format)
        return _core.ConvertBoundingBoxFormat(self._api, format)


class ClampBoundingBoxes(Transform):
    """Cut boxes down to the canvas. "auto" uses the `clamping_mode` that they carry."""

    _transformed_types = (tv_tensors.BoundingBoxes,)

    def __init__(self, clamping_mode: str | None = "auto") -> None:
        super().__init__()
        self.clamping_mode = clamping_mode
        self._check()

    def _step(self) -> _core.Transform:
        if self.clamping_mode == "auto":
            return _core.ClampBoundingBoxes(self._api, True, _core.Clamping.none)
        mode = _annotations.native_clamping("ClampBoundingBoxes", self.clamping_mode)
        return _core.ClampBoundingBoxes(self._api, False, mode)


class ClampKeyPoints(Transform):
    """Move the points that are off the canvas to its nearest pixel."""

    _transformed_types = (tv_tensors.KeyPoints,)

    def _step(self) -> _core.Transform:
        return _core.ClampKeyPoints(self._api)


class SetClampingMode(Transform):
    """Set how later transforms keep boxes on the canvas: "soft", "hard" or None."""

    _transformed_types = (tv_tensors.BoundingBoxes,)

    def __init__(self, clamping_mode: ClampingMode) -> None:
        super().__init__()
        self.clamping_mode = clamping_mode
        self._check()

    def _step(self) -> _core.Transform:
        mode = _annotations.native_clamping("SetClampingMode", self.clamping_mode)
        return _core.SetClampingMode(self._api, mode)


class ToPureTensor(Transform):
    """Turn all `tv_tensors` into plain tensors."""

    _transformed_types = (tv_tensors.TVTensor,)

    def _step(self) -> _core.Transform:
        return _core.ToPureTensor(self._api)

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        if named or not self._is_unchanged():
            return super().__call__(*inputs, **named)
        sample = one_sample(self, inputs)
        leaves = leaves_of(sample)
        if any(isinstance(leaf, LazyImage) for leaf in leaves):
            return super().__call__(*inputs)
        return with_leaves(sample, map(untyped, leaves))  # With nothing to fuse, this is quicker.
