"""Pictures of noise, for trying a pipeline without files."""

import math
import operator
from typing import Any

import numpy as np

from .. import _core
from .._arrays.results import new_tensor
from .._arrays.sharing import share
from .._loader.samplers import check_positive
from .._random import Generator
from .._support.errors import ValidationError
from .._tensor import Tensor
from ..transforms.functional import to_pil_image
from .vision import Transform, VisionDataset

__all__ = ["FakeData"]


class FakeData(VisionDataset):
    """`size` PIL images of noise with random labels. Each depends only on index + `random_offset`.

    `image_size` is (channels, height, width).
    """

    def __init__(
        self,
        size: int = 1000,
        image_size: tuple[int, int, int] = (3, 224, 224),
        num_classes: int = 10,
        transform: Transform | None = None,
        target_transform: Transform | None = None,
        random_offset: int = 0,
    ) -> None:
        super().__init__(transform=transform, target_transform=target_transform)
        check_positive("FakeData", "num_classes", num_classes)
        if size < 0:
            raise ValidationError(f"[FakeData] size is {size}; it cannot be negative")
        if tuple(image_size[:-2]) not in ((), (1,), (2,), (3,), (4,)) or len(image_size) < 2:
            raise ValidationError(
                f"[FakeData] image_size is {image_size}; it must be (channels, height, width), "
                "with 1 to 4 channels"
            )
        _core.validate_image_shape(tuple(image_size[-2:]))
        self.size = size
        self.image_size = image_size
        self.num_classes = num_classes
        self.random_offset = random_offset

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> Any:
        if operator.index(index) >= len(self):
            raise IndexError(f"[FakeData] index {index} is outside its {len(self)} samples")
        source = Generator(index + self.random_offset)
        noise = Tensor(_core.draw_normal(source, math.prod(self.image_size)))
        target: Any = _core.draw_integer(source, 0, self.num_classes)
        picture = to_pil_image(noise.reshape(self.image_size))
        if self.transform is not None:
            picture = self.transform(picture)
        if self.target_transform is not None:
            # As in torchvision, it is handed a tensor, and a tensor of one value is unpacked.
            target = self.target_transform(new_tensor(share(np.array(target))))
            if hasattr(target, "item") and math.prod(target.shape) == 1:
                target = target.item()
        return picture, target
