"""The base of datasets that the native batch job can load."""

from collections.abc import Sequence
from typing import Any, ClassVar

from .. import _core
from ._dataset import LoadsBatches
from ._vision import StandardTransform, VisionDataset


class NativeDataset(VisionDataset, LoadsBatches[Any]):
    """A dataset of (image, target) whose images the native job can open."""

    _plain_getitem: ClassVar[Any]
    """The `__getitem__` that the job stands in for. A subclass with another is called itself."""

    def _transformed(self, image: Any, target: Any) -> tuple[Any, Any]:
        return StandardTransform(self.transform, self.target_transform)(image, target)

    def _reader(self) -> _core.Reader | None:
        """None if some Python code must open the images."""
        raise NotImplementedError

    def _inputs(self, indices: Sequence[int]) -> _core.Inputs:
        raise NotImplementedError

    def _targets(self, indices: Sequence[int]) -> list[Any]:
        """Before `target_transform`."""
        raise NotImplementedError
