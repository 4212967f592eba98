"""The bases of datasets that the native batch job can load."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import PIL.Image

from .. import _core
from .._arrays.sharing import share
from ._dataset import LoadsBatches
from .vision import StandardTransform, VisionDataset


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


class PictureArrayDataset(NativeDataset):
    """`data` is uint8 [N, H, W] or [N, H, W, 3], and `targets` holds N labels.

    Users replace both, so nothing is derived from them ahead of time.
    """

    data: Any
    targets: Any

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> Any:
        picture = PIL.Image.fromarray(np.asarray(self.data[index]))
        return self._transformed(picture, _plain(self.targets[index]))

    _plain_getitem = __getitem__

    def _reader(self) -> _core.Reader | None:
        is_one_array = str(getattr(self.data, "dtype", "")).endswith("uint8")
        return _core.Reader() if is_one_array else None

    def _inputs(self, indices: Sequence[int]) -> _core.Inputs:
        return _core.array_inputs(share(self.data), indices)

    def _targets(self, indices: Sequence[int]) -> list[Any]:
        targets = self.targets
        if getattr(targets, "ndim", None) == 1:
            chosen: list[Any] = np.asarray(targets)[list(indices)].tolist()
            return chosen
        return [_plain(targets[index]) for index in indices]


def _plain(target: Any) -> Any:
    return target.item() if getattr(target, "ndim", None) == 0 else target
