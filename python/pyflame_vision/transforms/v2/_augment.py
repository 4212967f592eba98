"""Blur, noise, erasing, compression, whitening and many crops."""

from collections.abc import Sequence
from typing import Any

from ... import _core, tv_tensors
from .._engine.base import RandomTransform
from .._engine.kernels import StandsFor
from .._engine.last_draw import last_value, last_values
from .._steps import arguments as parse
from .._steps import color as steps
from .._steps.arguments import SizeLike
from .._v1 import augment as v1
from . import functional as F
from ._queries import has_any, query_size
from ._transform import Transform, WithProbability


class Identity(Transform):
    """Change nothing."""

    def _step(self) -> _core.Transform:
        return _core.Compose(self._api, [])


class GaussianBlur(RandomTransform, Transform):
    """Blur with a sigma that is fixed, or drawn from (min, max). `kernel_size` is (x, y)."""

    _stands_for = StandsFor(F.gaussian_blur, "kernel_size", "sigma")
    last_sigma = last_value(float, "The blur's sigma")
    get_params = staticmethod(v1.GaussianBlur.get_params)

    def __init__(self, kernel_size: SizeLike, sigma: float | Sequence[float] = (0.1, 2.0)) -> None:
        super().__init__()
        self.kernel_size = parse.size_as_given("GaussianBlur", kernel_size)
        self.sigma = list(parse.pair("GaussianBlur", "sigma", sigma))
        self._check()

    def _step(self) -> _core.Transform:
        return steps.random_blur(self._api, self)


class GaussianNoise(RandomTransform, Transform):
    """Add normal noise, on a scale where white is 1."""

    _stands_for = StandsFor(F.gaussian_noise, "mean", "sigma", "clip")
    _has_params = _logs_draws = False  # Each image gets noise of its own.

    def __init__(self, mean: float = 0.0, sigma: float = 0.1, clip: bool = True) -> None:
        super().__init__()
        self.mean = mean
        self.sigma = sigma
        self.clip = clip
        self._check()

    def _step(self) -> _core.Transform:
        return steps.noise(self._api, self.mean, self.sigma, self.clip)


class RandomErasing(WithProbability):
    """With probability `p`, fill a random rectangle with `value`; "random" means noise."""

    last_region = last_values(int, "The erased (top, left, height, width)", *"ijhw")
    get_params = staticmethod(v1.RandomErasing.get_params)

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: float | Sequence[float] | str = 0.0,
        inplace: bool = False,
    ) -> None:
        Transform.__init__(self)
        self.p = p
        self.scale = scale
        self.ratio = ratio
        self.value = steps.erasing_values(value) or None
        self.inplace = inplace
        self._check()

    def _step(self) -> _core.Transform:
        return steps.random_erasing(self._api, self.p, self.scale, self.ratio, self.value)

    def _writes_in_place(self) -> bool:
        return self.inplace

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Draws the box "i", "j", "h", "w", and its values "v", which are None if no box fits."""
        return super().make_params(flat_inputs) or dict(
            zip("ijhwv", (0, 0, *query_size(flat_inputs), None), strict=True)
        )

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        """Fills the box, if one was found."""
        if params["v"] is None:
            return inpt
        return self._call_kernel(F.erase, inpt, **params, inplace=self.inplace)


class JPEG(RandomTransform, Transform):
    """Compress and decompress uint8 images, at a quality that is fixed or drawn. It runs alone."""

    _stands_for = StandsFor(F.jpeg, "quality")
    last_quality = last_value(int, "The quality")

    def __init__(self, quality: int | Sequence[int]) -> None:
        super().__init__()
        self.quality = quality if isinstance(quality, Sequence) else [quality, quality]
        self._check()

    def _step(self) -> _core.Transform:
        return steps.jpeg(self._api, self.quality, draws=True)


class LinearTransformation(v1.LinearTransformationBase, Transform):
    """(flattened image - mean_vector) times a square matrix, as for whitening. It runs alone."""


class _ManyCrops(Transform):
    def check_inputs(self, flat_inputs: list[Any]) -> None:
        """Refuses masks, boxes and key points."""
        if has_any(flat_inputs, tv_tensors.BoundingBoxes, tv_tensors.Mask, tv_tensors.KeyPoints):
            raise TypeError(f"[{type(self).__name__}] it cannot take masks, boxes or key points")


class FiveCrop(_ManyCrops):
    """Each image becomes a tuple of its four corners and its centre."""

    def __init__(self, size: SizeLike) -> None:
        super().__init__()
        self.size = parse.size_as_given("FiveCrop", size)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        """The four corners and the centre, as a tuple."""
        return self._call_kernel(F.five_crop, inpt, self.size)


class TenCrop(_ManyCrops):
    """Each image becomes a tuple of its five crops, and of the five of its mirror image."""

    def __init__(self, size: SizeLike, vertical_flip: bool = False) -> None:
        super().__init__()
        self.size = parse.size_as_given("TenCrop", size)
        self.vertical_flip = vertical_flip

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        """Five crops of the image, then five of its mirror image."""
        return self._call_kernel(F.ten_crop, inpt, self.size, vertical_flip=self.vertical_flip)


class UniformTemporalSubsample(Transform):
    """Keep `num_samples` evenly spaced frames of [..., T, C, H, W]."""

    def __init__(self, num_samples: int) -> None:
        super().__init__()
        self.num_samples = num_samples

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        """Picks the frames of a video, and passes other parts through."""
        if not (F.is_pure_tensor(inpt) or isinstance(inpt, tv_tensors.Video)):
            return inpt
        return self._call_kernel(F.uniform_temporal_subsample, inpt, self.num_samples)
