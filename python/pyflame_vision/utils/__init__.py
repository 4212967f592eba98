"""Looking at images: grids, files, and annotations drawn on top."""

from .._frameworks.compiling import keep_uncompiled
from .._support.naming import publish
from ._boxes import draw_bounding_boxes
from ._flow import flow_to_image
from ._grid import make_grid, save_image
from ._keypoints import draw_keypoints
from ._masks import draw_segmentation_masks

__all__ = [
    "draw_bounding_boxes",
    "draw_keypoints",
    "draw_segmentation_masks",
    "flow_to_image",
    "make_grid",
    "save_image",
]

keep_uncompiled(globals()[name] for name in __all__)

publish(globals())
