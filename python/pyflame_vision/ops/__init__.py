"""Operators on tensors and NumPy arrays. Results are in the framework of the first argument."""

from .._frameworks.compiling import keep_uncompiled
from .._support.naming import publish
from . import boxes as boxes
from ._boxes import (
    box_area,
    box_convert,
    box_iou,
    clip_boxes_to_image,
    complete_box_iou,
    distance_box_iou,
    generalized_box_iou,
    masks_to_boxes,
    remove_small_boxes,
)
from ._grid import GridSample, affine_grid, grid_sample
from ._nms import NMS, BatchedNMS, DetectionBox, SoftNMS, batched_nms, nms, soft_nms
from ._patches import im2patch, patch2im
from ._roi import ROI, ROIAlign, RoIAlign, RoIPool, roi_align, roi_pool

__all__ = [
    "NMS",
    "ROI",
    "BatchedNMS",
    "DetectionBox",
    "GridSample",
    "ROIAlign",
    "RoIAlign",
    "RoIPool",
    "SoftNMS",
    "affine_grid",
    "batched_nms",
    "box_area",
    "box_convert",
    "box_iou",
    "clip_boxes_to_image",
    "complete_box_iou",
    "distance_box_iou",
    "generalized_box_iou",
    "grid_sample",
    "im2patch",
    "masks_to_boxes",
    "nms",
    "patch2im",
    "remove_small_boxes",
    "roi_align",
    "roi_pool",
    "soft_nms",
]

publish(globals())
keep_uncompiled(globals()[name] for name in __all__)
