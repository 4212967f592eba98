"""The settings that decide what a dataset gives, for a process that does not inherit them."""

from typing import NamedTuple

import PIL.ImageFile

from ..._arrays.results import TensorType, get_tensor_type, set_tensor_type
from ..._frameworks import torch as _torch
from ..._support.limits import limits


class ProcessSettings(NamedTuple):
    has_torch: bool
    tensor_type: TensorType
    limits: dict[str, int]
    loads_truncated: bool

    @staticmethod
    def current() -> "ProcessSettings":
        return ProcessSettings(
            _torch.module is not None,
            get_tensor_type(),
            {name: getattr(limits, name) for name in dir(limits)},
            PIL.ImageFile.LOAD_TRUNCATED_IMAGES,
        )

    def apply(self) -> None:
        if self.has_torch:
            __import__("torch")
        set_tensor_type(self.tensor_type)
        for name, value in self.limits.items():
            setattr(limits, name, value)
        PIL.ImageFile.LOAD_TRUNCATED_IMAGES = self.loads_truncated
