"""Non-maximum suppression."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._arrays.plain import in_framework_of, shared_values
from .._support.typing import AnyArray
from ..transforms._steps.arguments import number
from ._base import Op, ShapeLike, choice, shape_of
from ._boxes import box_area, box_iou

_METHODS = dict(_core.SoftNMSMethod.__members__)


def nms(boxes: Any, scores: Any, iou_threshold: float) -> AnyArray:
    """The indices of the [N, 4] boxes that no better, kept box overlaps by more than the threshold.

    They come best first, and of equal scores the lowest index wins.
    """
    op = "nms"
    rule = _core.NMS(number(op, "iou_threshold", iou_threshold))
    return in_framework_of(boxes, rule(shared_values(op, boxes), shared_values(op, scores)))


def batched_nms(boxes: Any, scores: Any, idxs: Any, iou_threshold: float) -> AnyArray:
    """`nms` among the boxes with the same value in `idxs`."""
    op = "batched_nms"
    rule = _core.BatchedNMS(number(op, "iou_threshold", iou_threshold))
    kept = rule(shared_values(op, boxes), shared_values(op, scores), shared_values(op, idxs))
    return in_framework_of(boxes, kept)


def soft_nms(
    boxes: Any,
    scores: Any,
    sigma: float = 0.5,
    iou_threshold: float = 0.3,
    score_threshold: float = 0.001,
    method: str = "gaussian",
) -> tuple[AnyArray, AnyArray]:
    """The kept indices and their lowered scores, best first (Bodla et al., 2017).

    The best box is picked, and the others' scores are multiplied by exp(-IoU² / sigma) for
    "gaussian", or for "linear" by 1 - IoU where that is at least `iou_threshold`; and so on. A box
    is dropped once its score is under `score_threshold`.
    """
    op = "soft_nms"
    rule = _core.SoftNMS(
        number(op, "sigma", sigma),
        number(op, "iou_threshold", iou_threshold),
        number(op, "score_threshold", score_threshold),
        choice(op, "method", method, _METHODS),
    )
    kept, lowered = rule(shared_values(op, boxes), shared_values(op, scores))
    return in_framework_of(boxes, kept), in_framework_of(scores, lowered)


@dataclass(frozen=True, slots=True)
class DetectionBox:
    """One detection. The NMS classes take a list of these in place of arrays."""

    x1: float
    y1: float
    x2: float
    y2: float
    score: float = 0
    class_id: int = 0

    def area(self) -> float:
        """Width times height."""
        return float(box_area(_corners([self]))[0])

    def iou(self, other: "DetectionBox") -> float:
        """Intersection over union."""
        return float(box_iou(_corners([self]), _corners([other]))[0, 0])


def _corners(detections: Sequence[DetectionBox]) -> Any:
    return np.array([(d.x1, d.y1, d.x2, d.y2) for d in detections], np.float64).reshape(-1, 4)


def _are_detections(boxes: Any) -> bool:
    return isinstance(boxes, Sequence) and all(isinstance(box, DetectionBox) for box in boxes)


def _columns(op: str, boxes: Any, *others: Any) -> tuple[Any, ...]:
    """Boxes, scores and classes, as many of them as were asked for."""
    if all(other is not None for other in others):
        return boxes, *others
    if not _are_detections(boxes) or any(other is not None for other in others):
        arrays = "boxes and scores" if len(others) == 1 else "boxes, scores and idxs"
        raise TypeError(f"[{op}] it takes arrays of {arrays}, or only a list of DetectionBox")
    scores = np.array([detection.score for detection in boxes], np.float64)
    classes = np.array([detection.class_id for detection in boxes], np.int64)
    return (_corners(boxes), scores, classes)[: len(others) + 1]


class _Suppression(Op):
    def get_output_shape(self, boxes: ShapeLike, *others: ShapeLike) -> tuple[int, ...]:
        """The shape of the indices if every box is kept."""
        if _are_detections(boxes):
            boxes = (len(boxes), 4)
        return _core.NMS(0).get_output_shape(shape_of(type(self).__name__, boxes))


class NMS(_Suppression):
    """See `nms`."""

    def __init__(self, iou_threshold: float = 0.5) -> None:
        super().__init__()
        self.iou_threshold = iou_threshold
        self.forward([])  # Refuses bad settings now.

    def _rule(self) -> _core.NMS:
        return _core.NMS(number("nms", "iou_threshold", self.iou_threshold))

    def _native_inputs(self, boxes: Any, scores: Any) -> tuple[_core.Tensor, _core.Tensor]:
        return shared_values("nms", boxes), shared_values("nms", scores)

    def forward(self, boxes: Any, scores: Any = None) -> Any:
        """`nms` with these settings."""
        boxes, scores = _columns("NMS", boxes, scores)
        return nms(boxes, scores, self.iou_threshold)


class BatchedNMS(_Suppression):
    """See `batched_nms`."""

    def __init__(self, iou_threshold: float = 0.5) -> None:
        super().__init__()
        self.iou_threshold = iou_threshold
        self.forward([])  # Refuses bad settings now.

    def forward(self, boxes: Any, scores: Any = None, idxs: Any = None) -> Any:
        """`batched_nms` with these settings."""
        boxes, scores, idxs = _columns("BatchedNMS", boxes, scores, idxs)
        return batched_nms(boxes, scores, idxs, self.iou_threshold)


class SoftNMS(_Suppression):
    """See `soft_nms`."""

    def __init__(
        self,
        sigma: float = 0.5,
        iou_threshold: float = 0.3,
        score_threshold: float = 0.001,
        method: str = "gaussian",
    ) -> None:
        super().__init__()
        self.sigma = sigma
        self.iou_threshold = iou_threshold
        self.score_threshold = score_threshold
        self.method = method
        self.forward([])  # Refuses bad settings now.

    def forward(self, boxes: Any, scores: Any = None) -> tuple[Any, Any]:
        """`soft_nms` with these settings."""
        boxes, scores = _columns("SoftNMS", boxes, scores)
        return soft_nms(
            boxes, scores, self.sigma, self.iou_threshold, self.score_threshold, self.method
        )
