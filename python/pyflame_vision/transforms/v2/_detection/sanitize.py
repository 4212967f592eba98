"""Transforms that drop bad boxes or key points, with their labels and masks."""

from typing import Any

from ...._arrays.sharing import without_gradient
from ...._core import Kind
from ...._samples import annotations as _annotations
from ...._samples.leaves import kind_of
from ...._support.errors import ValidationError
from ...._support.tree import leaves_of, with_leaves
from ..._engine.base import one_sample
from .._labels import LabelsGetter, checked_labels_getter, find_labels
from .._queries import get_bounding_boxes, get_keypoints
from .._transform import Transform
from ..functional._detection import rows_where, valid_boxes


class _Sanitize(Transform):
    labels_getter: LabelsGetter

    def _check(self) -> None:
        checked_labels_getter(type(self).__name__, self.labels_getter)

    def _valid(self, leaves: list[Any]) -> Any:
        raise NotImplementedError

    def _goes_by_row(self, value: Any, count: int) -> bool:
        raise NotImplementedError

    def _labels(self, sample: Any, count: int) -> Any:
        op = type(self).__name__
        labels = find_labels(op, self.labels_getter, sample)
        if labels is None:
            return None
        labels = labels if isinstance(labels, tuple | list) else (labels,)
        for label in labels:
            if not hasattr(label, "shape"):
                raise ValidationError(
                    f"[{op}] labels must be tensors or arrays, got {type(label).__name__}"
                )
            if label.shape[:1] != (count,):
                raise ValidationError(
                    f"[{op}] labels of shape {tuple(label.shape)} do not match the {count} rows"
                )
        return labels

    def forward(self, *inputs: Any) -> Any:
        """Finds the valid rows, and drops the others from the whole sample."""
        sample = one_sample(self, inputs)
        leaves = leaves_of(sample)
        valid = self._valid(leaves)
        params = {"valid": valid, "labels": self._labels(sample, len(valid))}
        return with_leaves(sample, (self.transform(leaf, params) for leaf in leaves))

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        """Keeps the "valid" rows of labels and annotations."""
        is_label = any(inpt is label for label in params["labels"] or ())
        if is_label or self._goes_by_row(inpt, len(params["valid"])):
            return rows_where(inpt, params["valid"])
        return inpt


class SanitizeBoundingBoxes(_Sanitize):
    """Drop the boxes that are too small or not on the canvas, with their labels and masks.

    `labels_getter` takes the sample and gives one tensor or several. "default" takes the second
    item if that is a tensor, or else a dict's entry with "label" in its key.
    """

    def __init__(
        self, min_size: float = 1.0, min_area: float = 1.0, labels_getter: LabelsGetter = "default"
    ) -> None:
        super().__init__()
        for name, value in (("min_size", min_size), ("min_area", min_area)):
            if not value >= 1:
                raise ValidationError(f"[SanitizeBoundingBoxes] {name} must be >= 1, got {value}")
        self.min_size = min_size
        self.min_area = min_area
        self.labels_getter = labels_getter
        self._check()

    def _valid(self, leaves: list[Any]) -> Any:
        boxes = get_bounding_boxes(leaves)
        native = _annotations.native_boxes(without_gradient(boxes))
        return valid_boxes("SanitizeBoundingBoxes", native, boxes, self.min_size, self.min_area)

    def _goes_by_row(self, value: Any, count: int) -> bool:
        # A mask of the whole scene has no entry per box, even if it has as many rows of pixels.
        kind = kind_of(value)
        per_object = kind is Kind.BOXES or (kind is Kind.MASK and value.ndim > 2)
        return per_object and value.shape[0] == count


class SanitizeKeyPoints(_Sanitize):
    """Drop the points, or groups of points, that are not all on the canvas, with their labels."""

    def __init__(self, labels_getter: LabelsGetter = None) -> None:
        super().__init__()
        self.labels_getter = labels_getter
        self._check()

    def _valid(self, leaves: list[Any]) -> Any:
        points = get_keypoints(leaves)
        native = _annotations.native_points(without_gradient(points))
        return _annotations.array_like(native.valid(), points)

    def _goes_by_row(self, value: Any, count: int) -> bool:
        if kind_of(value) is Kind.POINTS and len(value) != count:
            raise ValidationError(
                f"[SanitizeKeyPoints] the sample holds sets of {count} and of {len(value)} points; "
                "they must be equally many"
            )
        return kind_of(value) is Kind.POINTS
