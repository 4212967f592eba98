"""MixUp and CutMix, for a batch and its labels."""

from typing import Any, ClassVar

import numpy as np

from ... import _core
from ..._arrays.plain import in_framework_of
from ..._arrays.sharing import share
from ..._core import Kind
from ..._samples import values as _values
from ..._samples.leaves import kind_of
from ..._support.errors import ValidationError
from ..._support.tree import leaves_of, with_leaves
from ..._tensor import Tensor
from .._engine.base import RandomTransform, one_sample
from .._engine.last_draw import last_value
from .._engine.run import run_step
from .._steps import arguments as parse
from ._labels import checked_labels_getter, find_labels
from ._transform import Transform

_UNMIXABLE = (Kind.PICTURE, Kind.MASK, *_values.ANNOTATION_KINDS)


class _Mix(RandomTransform, Transform):
    last_lam = last_value(float, "The share that each image kept of itself", "lam", "lam_adjusted")
    _share_key: ClassVar[str]

    def __init__(
        self, *, alpha: float = 1.0, num_classes: int | None = None, labels_getter: Any = "default"
    ) -> None:
        super().__init__()
        self.alpha = parse.number(type(self).__name__, "alpha", alpha)
        if not self.alpha > 0:
            raise ValidationError(f"[{type(self).__name__}] alpha is {alpha}; it must be positive")
        self.num_classes = num_classes
        self._labels_getter = checked_labels_getter(type(self).__name__, labels_getter)

    def forward(self, *inputs: Any) -> Any:
        """Mixes a batch and its labels, which become [N, classes] shares."""
        op = type(self).__name__
        sample = one_sample(self, inputs)
        leaves = leaves_of(sample)
        if any(kind_of(leaf) in _UNMIXABLE for leaf in leaves):
            raise ValidationError(f"[{op}] it cannot take PIL images, masks, boxes or key points")
        labels = find_labels(op, self._labels_getter, sample)
        if kind_of(labels) not in (Kind.TENSOR, Kind.ARRAY) or labels.ndim not in (1, 2):
            raise ValidationError(
                f"[{op}] the labels must be a tensor [N] or [N, classes], got {labels!r}"
            )
        others = [None if leaf is labels else leaf for leaf in leaves]
        needed = self._needs_transform_list(others)
        images = [leaf for leaf, is_image in zip(leaves, needed, strict=True) if is_image]
        count = labels.shape[0]
        for image in images:
            if image.ndim != (5 if kind_of(image) is Kind.VIDEO else 4) or image.shape[0] != count:
                raise ValidationError(
                    f"[{op}] shape {tuple(image.shape)} is not a batch of {count} images"
                )
        params = {"labels": labels, "batch_size": count, **self.make_params(images)}
        results = (
            self.transform(leaf, params) if is_image or leaf is labels else leaf
            for leaf, is_image in zip(leaves, needed, strict=True)
        )
        return with_leaves(sample, results)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        """Mixes the images, or blends the labels."""
        if inpt is params["labels"]:
            return self._mixed_labels(inpt, params[self._share_key])
        return super().transform(inpt, params)

    def _one_hot(self, labels: Any) -> Any:
        op, count = type(self).__name__, self.num_classes
        values = Tensor(labels).cpu().numpy()
        if values.ndim == 2:
            if count not in (None, values.shape[1]):
                raise ValidationError(
                    f"[{op}] the labels have {values.shape[1]} columns, but num_classes is {count}"
                )
            return values if values.dtype.kind == "f" else values.astype(np.float32)
        if count is None:
            raise ValidationError(
                f"[{op}] the labels are class indices, so num_classes must be given"
            )
        rows = np.equal.outer(values, np.arange(count))
        if not rows.any(1).all():
            raise ValidationError(
                f"[{op}] the label {values[~rows.any(1)][0]} is not one of {count} classes"
            )
        return rows.astype(np.float32)

    def _mixed_labels(self, labels: Any, lam: float) -> Any:
        self._note(self._share_key, [lam])
        mixed = run_step(
            _core.BlendWithPrevious(self._api, lam), self._one_hot(labels)[:, None, :, None]
        )[:, 0, :, 0]
        return in_framework_of(labels, share(mixed))


class MixUp(_Mix):
    """Blend each image of a batch, and its label, with the one before it (Zhang et al., 2018)."""

    _share_key = "lam"

    def _params_step(self) -> _core.Transform:
        return _core.MixUp(self._api, self.alpha)


class CutMix(_Mix):
    """Paste a box from the image before, and blend the labels by its area (Yun et al., 2019)."""

    _share_key = "lam_adjusted"

    def _params_step(self) -> _core.Transform:
        return _core.CutMix(self._api, self.alpha)
