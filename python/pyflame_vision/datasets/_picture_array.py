"""The base of datasets that hold all their pictures in one array."""

from typing import Any

from ._vision import VisionDataset


class PictureArrayDataset(VisionDataset):
    """`data` is uint8 [N, H, W] or [N, H, W, 3], and `targets` holds N labels.

    Users replace both, so nothing is derived from them ahead of time.
    """

    data: Any
    targets: Any

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> Any:
        import numpy as np
        import PIL.Image

        picture, target = PIL.Image.fromarray(np.asarray(self.data[index])), self.targets[index]
        if self.transform is not None:
            picture = self.transform(picture)
        target = int(target) if getattr(target, "ndim", None) == 0 else target
        return picture, target if self.target_transform is None else self.target_transform(target)
