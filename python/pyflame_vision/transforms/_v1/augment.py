"""Blur, erasing, whitening, many crops and the augmentation policies."""

from collections.abc import Sequence
from typing import Any

from ... import _core
from ..._arrays.results import new_tensor
from ..._random import current_source
from ..._samples.leaves import dimensions_of
from ..._support.enums import AutoAugmentPolicy, InterpolationMode
from ..._tensor import Tensor
from .. import functional
from .._engine.base import RandomTransform, TransformBase
from .._engine.last_draw import last_value, last_values
from .._engine.params import draws_for_size
from .._engine.run import apply_function
from .._steps import arguments as parse
from .._steps import color as steps
from .._steps import policies as _policies
from .._steps import warps as _warp_steps
from .._steps.arguments import FillLike, InterpolationLike, SizeLike


class GaussianBlur(RandomTransform):
    """Blur with a sigma that is fixed, or drawn from (min, max). `kernel_size` is (x, y)."""

    last_sigma = last_value(float, "The blur's sigma")

    def __init__(self, kernel_size: SizeLike, sigma: float | Sequence[float] = (0.1, 2.0)) -> None:
        super().__init__()
        self.kernel_size = parse.size_as_given("GaussianBlur", kernel_size)
        self.sigma = sigma if isinstance(sigma, Sequence) else (sigma, sigma)
        self._check()

    def _step(self) -> _core.Transform:
        return steps.random_blur(self._api, self)

    @staticmethod
    def get_params(sigma_min: float, sigma_max: float) -> float:
        """Draw sigma."""
        bounds = sigma_min or 1e-30, sigma_max or 1e-30  # torchvision draws from 0 too.
        return float(draws_for_size(_core.GaussianBlur(_core.Api.V1, (1, 1), bounds))["sigma"][0])

    def forward(self, img: Any) -> Any:
        """Draws with `get_params`, which a subclass may replace, and blurs."""
        sigma = self.get_params(self.sigma[0], self.sigma[1])
        return functional.gaussian_blur(img, self.kernel_size, [sigma, sigma])

    def __repr__(self) -> str:
        return self._shown("kernel_size", "sigma")


class RandomErasing(RandomTransform):
    """With probability `p`, fill a random rectangle with `value`; "random" means noise."""

    last_applied = last_value(bool, "Whether it was applied")
    last_region = last_values(int, "The erased (top, left, height, width)", *"ijhw")

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: float | Sequence[float] | str = 0,
        inplace: bool = False,
    ) -> None:
        super().__init__()
        self.p = p
        self.scale = scale
        self.ratio = ratio
        self.value = value
        self.inplace = inplace
        self._check()

    def _step(self) -> _core.Transform:
        return steps.random_erasing(self._api, self.p, self.scale, self.ratio, self.value)

    def _writes_in_place(self) -> bool:
        return self.inplace

    @staticmethod
    def get_params(
        img: Any,
        scale: Sequence[float],
        ratio: Sequence[float],
        value: Sequence[float] | None = None,
    ) -> tuple[int, int, int, int, Any]:
        """Draw (top, left, height, width, value). If nothing fits, the value is the image."""
        channels, height, width = dimensions_of("RandomErasing", img)
        step = steps.random_erasing(_core.Api.V1, 1, scale, ratio, value)
        draws = draws_for_size(step, (height, width), channels, like=img)
        return tuple(draws.values()) or (0, 0, height, width, img)

    def forward(self, img: Any) -> Any:
        """Draws with `get_params`, which a subclass may replace, and erases."""
        if not _core.draw_chance(current_source(), self.p):
            return img
        value = steps.erasing_values(self.value) or None
        i, j, h, w, patch = self.get_params(img, scale=self.scale, ratio=self.ratio, value=value)
        return img if patch is img else functional.erase(img, i, j, h, w, patch, self.inplace)

    def __repr__(self) -> str:
        return self._shown("p", "scale", "ratio", "value", "inplace")


class LinearTransformationBase(TransformBase):
    def __init__(self, transformation_matrix: Any, mean_vector: Any) -> None:
        super().__init__()
        self.transformation_matrix = transformation_matrix
        self.mean_vector = mean_vector
        self._check()

    def _step(self) -> _core.Transform:
        return steps.linear_transformation(self._api, self)


class LinearTransformation(LinearTransformationBase):
    """(flattened image - mean_vector) times a square matrix, as for whitening. It runs alone."""

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(transformation_matrix={self.transformation_matrix.tolist()}, "
            f"mean_vector={self.mean_vector.tolist()})"
        )


class FiveCrop(TransformBase):
    """A tuple of the four corners and the centre."""

    def __init__(self, size: SizeLike) -> None:
        super().__init__()
        self.size = parse.size_as_given("FiveCrop", size)

    def forward(self, img: Any) -> Any:
        """The four corners and the centre, as a tuple."""
        return functional.five_crop(img, self.size)

    def __repr__(self) -> str:
        return self._shown("size")


class TenCrop(TransformBase):
    """A tuple of the five crops of the image, and of the five of its mirror image."""

    def __init__(self, size: SizeLike, vertical_flip: bool = False) -> None:
        super().__init__()
        self.size = parse.size_as_given("TenCrop", size)
        self.vertical_flip = vertical_flip

    def forward(self, img: Any) -> Any:
        """Five crops of the image, then five of its mirror image."""
        return functional.ten_crop(img, self.size, self.vertical_flip)

    def __repr__(self) -> str:
        return self._shown("size", "vertical_flip")


class AutoAugment(_policies.AutoAugmentBase):
    """One pair of ops from a learned policy (Cubuk et al., 2019)."""

    def __init__(
        self,
        policy: AutoAugmentPolicy = AutoAugmentPolicy.IMAGENET,
        interpolation: InterpolationLike = InterpolationMode.NEAREST,
        fill: FillLike = None,
    ) -> None:
        super().__init__(interpolation, fill, policy=policy)

    @staticmethod
    def get_params(transform_num: int) -> tuple[int, Any, Any]:
        """Draw (the pair's index, two chances, two signs)."""
        source = current_source()
        index = _core.draw_integer(source, 0, transform_num)
        chances = Tensor([_core.draw_uniform(source, 0, 1) for _ in range(2)]).astype("float32")
        signs = Tensor([_core.draw_integer(source, 0, 2) for _ in range(2)])
        return index, new_tensor(chances._native), new_tensor(signs._native)

    def forward(self, img: Any) -> Any:
        """Draws with `get_params`, which a subclass may replace, and applies that pair of ops."""
        index, chances, signs = self.get_params(_core.SUB_POLICIES)
        step = _warp_steps.policy(
            self,
            _core.AutoAugmentPair,
            _warp_steps.native_policy(self.policy),
            int(index),
            parse.two("AutoAugment", "the chances", chances),
            [not sign for sign in signs],
        )
        return apply_function(self._logged(step), img)

    def __repr__(self) -> str:
        return self._shown("policy", "fill")


class RandAugment(_policies.RandAugmentBase):
    """`num_ops` random ops at one magnitude (Cubuk et al., 2020)."""

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: InterpolationLike = InterpolationMode.NEAREST,
        fill: FillLike = None,
    ) -> None:
        super().__init__(
            interpolation,
            fill,
            num_ops=num_ops,
            magnitude=magnitude,
            num_magnitude_bins=num_magnitude_bins,
        )

    def __repr__(self) -> str:
        return self._shown("num_ops", "magnitude", "num_magnitude_bins", "interpolation", "fill")


class TrivialAugmentWide(_policies.TrivialAugmentWideBase):
    """One random op at a random magnitude (Müller and Hutter, 2021)."""

    def __init__(
        self,
        num_magnitude_bins: int = 31,
        interpolation: InterpolationLike = InterpolationMode.NEAREST,
        fill: FillLike = None,
    ) -> None:
        super().__init__(interpolation, fill, num_magnitude_bins=num_magnitude_bins)

    def __repr__(self) -> str:
        return self._shown("num_magnitude_bins", "interpolation", "fill")


class AugMix(_policies.AugMixBase):
    """A random mix of the image and of several chains of ops (Hendrycks et al., 2020)."""

    def __init__(
        self,
        severity: int = 3,
        mixture_width: int = 3,
        chain_depth: int = -1,
        alpha: float = 1.0,
        all_ops: bool = True,
        interpolation: InterpolationLike = InterpolationMode.BILINEAR,
        fill: FillLike = None,
    ) -> None:
        super().__init__(
            interpolation,
            fill,
            severity=severity,
            mixture_width=mixture_width,
            chain_depth=chain_depth,
            alpha=alpha,
            all_ops=all_ops,
        )

    def __repr__(self) -> str:
        return self._shown(
            "severity", "mixture_width", "chain_depth", "alpha", "all_ops", "interpolation", "fill"
        )
