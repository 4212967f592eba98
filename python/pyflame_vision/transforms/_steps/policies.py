"""What v1's and v2's augmentation policies share."""

from ... import _core
from ..._support.enums import AutoAugmentPolicy
from .._engine.base import RandomTransform
from .._engine.last_draw import last_values
from . import arguments as parse
from . import warps as _warp_steps
from .arguments import FillByType, InterpolationLike

_OP_NAMES = (
    *("Identity", "ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate", "Brightness", "Color"),
    *("Contrast", "Sharpness", "Posterize", "Solarize", "AutoContrast", "Equalize", "Invert"),
)

_TORCHVISIONS_TABLES = frozenset(
    (
        "policies",
        "_policies",
        "_get_policies",
        "_augmentation_space",
        "_AUGMENTATION_SPACE",
        "_PARTIAL_AUGMENTATION_SPACE",
        "_apply_image_or_video_transform",
        "_sample_dirichlet",
    )
)


class Policy(RandomTransform):
    last_ops = last_values(lambda number: _OP_NAMES[int(number)], "The names of the ops")
    last_magnitudes = last_values(float, "The magnitude of each op")

    def __init__(self, interpolation: InterpolationLike, fill: FillByType, **own: object) -> None:
        super().__init__()
        is_v1 = self._api is _core.Api.V1
        self.interpolation = (
            parse.interpolation_mode(type(self).__name__, interpolation) if is_v1 else interpolation
        )
        self.fill = fill
        for name, value in own.items():
            setattr(self, name, value)
        self._check()

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        for name in _TORCHVISIONS_TABLES.intersection(vars(cls)):
            cls._refuse(name)

    def __setattr__(self, name: str, value: object) -> None:
        if name in _TORCHVISIONS_TABLES:
            self._refuse(name)
        super().__setattr__(name, value)

    @classmethod
    def _refuse(cls, name: str) -> None:
        raise TypeError(
            f"[{cls.__name__}] {name} cannot be replaced, as the ops are chosen natively; build "
            "your policy from RandomChoice and RandomApply, which fuse too"
        )

    def _whole(self, *names: str) -> list[int]:
        return [parse.integer(type(self).__name__, name, getattr(self, name)) for name in names]


class AutoAugmentBase(Policy):
    policy: AutoAugmentPolicy

    def _step(self) -> _core.Transform:
        return _warp_steps.policy(self, _core.AutoAugment, _warp_steps.native_policy(self.policy))


class RandAugmentBase(Policy):
    num_ops: int
    magnitude: int
    num_magnitude_bins: int

    def _step(self) -> _core.Transform:
        return _warp_steps.policy(
            self, _core.RandAugment, *self._whole("num_ops", "magnitude", "num_magnitude_bins")
        )


class TrivialAugmentWideBase(Policy):
    num_magnitude_bins: int

    def _step(self) -> _core.Transform:
        return _warp_steps.policy(
            self, _core.TrivialAugmentWide, *self._whole("num_magnitude_bins")
        )


class AugMixBase(Policy):
    severity: int
    mixture_width: int
    chain_depth: int
    alpha: float
    all_ops: bool

    def _step(self) -> _core.Transform:
        counts = self._whole("severity", "mixture_width", "chain_depth")
        alpha = parse.number("AugMix", "alpha", self.alpha)
        return _warp_steps.policy(self, _core.AugMix, *counts, alpha, bool(self.all_ops))
