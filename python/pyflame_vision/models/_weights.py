"""Weights by name: where they are, and what is known about them."""

import dataclasses
import enum
import functools
from collections.abc import Callable
from typing import Any, Self

from .. import _core
from .._support.enums import InterpolationMode
from .._support.errors import ValidationError
from .._support.typing import AnyTensor, PathLike
from . import _files
from ._categories import imagenet_categories
from ._presets import ImageClassification


@dataclasses.dataclass(eq=False)
class Weights:
    """A checkpoint: its URL, a maker of its preprocessing, and facts such as its class names."""

    url: str
    transforms: Callable[..., Any]
    meta: dict[str, Any]

    @staticmethod
    def from_hub(name: PathLike, *, progress: bool = True) -> "Weights":
        """The weights of a Hugging Face repository or a folder, with its preset and class names.

        The config is fetched now, and the tensors when they are needed. A setting that cannot be
        followed is refused.
        """
        from .._hub.repository import Repository
        from ._hub_config import HubConfig

        config = HubConfig(Repository.named(name), progress)
        preset = functools.partial(ImageClassification, **config.preset())
        return Weights(config.repository.url, preset, config.meta())

    def get_state_dict(
        self, progress: bool = True, check_hash: bool = True
    ) -> dict[str, AnyTensor]:
        """The tensors, from the cache or else from `url`."""
        return _files.load_weights(self.url, progress=progress, check_hash=check_hash)

    def _identity(self) -> tuple[Any, ...]:
        maker = self.transforms  # A partial does not compare by value.
        is_partial = isinstance(maker, functools.partial)
        parts = [getattr(maker, name) for name in ("func", "args", "keywords") if is_partial]
        return self.url, parts or maker, self.meta

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Weights) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self.url)


class WeightsEnum(enum.Enum):
    """The published weights of one architecture. `DEFAULT` is the best of them."""

    _value_: Weights

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        model = cls.__name__.removesuffix("_Weights").lower()
        cls.__doc__ = cls.__doc__ or f"The published weights of `{model}`. `DEFAULT` is the best."

    @classmethod
    def verify(cls, obj: Any) -> Self | None:
        """The member that `obj` is or names. torchvision's stands for ours of the same name."""
        if obj is None or isinstance(obj, cls):
            return obj
        if isinstance(obj, enum.Enum) and type(obj).__name__ == cls.__name__:
            obj = obj.name
        if not isinstance(obj, str):
            shown = obj if isinstance(obj, enum.Enum) else type(obj).__name__
            raise TypeError(f"[{cls.__name__}] it takes one of its own members, got {shown}")
        member = cls.__members__.get(obj.removeprefix(f"{cls.__name__}."))
        if member is None:
            raise UnknownWeightsError(
                f"[{cls.__name__}] {obj!r} is not one of {', '.join(cls.__members__)}"
            )
        return member

    @property
    def url(self) -> str:
        """Where the file is published."""
        return self._value_.url

    @property
    def transforms(self) -> Callable[..., ImageClassification]:
        """Call it for the preset; keywords override its arguments. Nothing is downloaded."""
        return self._value_.transforms

    @property
    def meta(self) -> dict[str, Any]:
        """Facts such as "categories" and "num_params"."""
        return self._value_.meta

    def get_state_dict(
        self, progress: bool = True, check_hash: bool = True
    ) -> dict[str, AnyTensor]:
        """The tensors, from torch's cache or else from `url`."""
        return self._value_.get_state_dict(progress, check_hash)

    def __repr__(self) -> str:
        return str(self)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return getattr, (type(self), self.name)


class UnknownWeightsError(ValidationError, KeyError):
    """It is also what torchvision raises."""

    __str__ = ValidationError.__str__


def named(name: str) -> Weights:
    """A row of the native table."""
    row = _core.get_weight(name)
    preset = functools.partial(
        ImageClassification,
        crop_size=row.crop_size,
        resize_size=row.resize_size,
        interpolation=InterpolationMode[row.interpolation.name],
    )
    meta = {
        "categories": imagenet_categories(),
        "num_params": row.num_params,
        "min_size": (row.min_size, row.min_size),
        "_metrics": {"ImageNet-1K": {"acc@1": row.top1, "acc@5": row.top5}},
    }
    return Weights(row.url, preset, meta)
