"""Enumerations shared across the package."""

import enum


class MatchingEnum(enum.Enum):
    """Equals the member of the same name in torchvision's enum of the same name."""

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, enum.Enum)
            and type(other).__name__ == type(self).__name__
            and other.name == self.name
        )

    def __hash__(self) -> int:
        return hash(self._name_)


class InterpolationMode(MatchingEnum):
    """How a pixel is made from its neighbours."""

    __module__ = "pyflame_vision"

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


class ColorSpace(enum.Enum):
    """What the channels of an image mean."""

    __module__ = "pyflame_vision"

    RGB = "rgb"
    BGR = "bgr"
    GRAY = "gray"
    HSV = "hsv"

    @property
    def num_channels(self) -> int:
        """1 for GRAY, else 3."""
        return 1 if self is ColorSpace.GRAY else 3


class AutoAugmentPolicy(MatchingEnum):
    """The data set that an AutoAugment policy was learned on."""

    __module__ = "pyflame_vision.transforms"

    IMAGENET = "imagenet"
    CIFAR10 = "cifar10"
    SVHN = "svhn"
