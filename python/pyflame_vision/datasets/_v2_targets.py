"""The targets of COCO and VOC as the typed tensors that v2 transforms move with the image."""

from collections.abc import Collection
from typing import Any

import numpy as np

from .. import tv_tensors
from .._arrays.results import new_tensor
from .._arrays.sharing import share
from .._files.paths import DatasetError
from .._support.limits import check_limit
from ..transforms.v2.functional import convert_bounding_box_format, get_size
from . import _coco_masks
from ._coco_index import whole_number

_VOC_CLASSES = (
    "__background__ aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse "
    "motorbike person pottedplant sheep sofa train tvmonitor"
)
_VOC_LABELS = {name: label for label, name in enumerate(_VOC_CLASSES.split())}


def _numbers(where: str, field: str, rows: list[Any], fits: Any) -> Any:
    """Integers stay so, and anything else is float32, as torch reads lists."""
    try:
        array = np.array(rows)
        array = array.astype(float) if array.dtype.kind == "U" else array
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "if" or not fits(array.shape[1:]) or not np.isfinite(array).all():
        raise DatasetError(f"{where} has a bad {field!r} among {rows!r:.200}")
    return array.astype(np.float32) if array.dtype.kind == "f" else array


def coco_target(dataset: Any, index: int, image: Any, objects: Any, keys: Collection[str]) -> Any:
    image_id = dataset.ids[index]
    if not objects:
        return {"image_id": image_id}
    where = f"[CocoDetection] in {dataset._source}, image {image_id!r}"
    height, width = get_size(image)

    def column(field: str) -> list[Any]:
        for record in objects:
            if field not in record:
                raise DatasetError(f"{where} has no {field!r} in annotation {record.get('id')!r}")
        return [record[field] for record in objects]

    target: dict[str, Any] = {}
    for key in keys:
        if key == "image_id":
            target[key] = image_id
        elif key == "boxes":
            rows = _numbers(where, "bbox", column("bbox"), lambda shape: shape == (4,))
            boxes = tv_tensors.BoundingBoxes(rows, format="XYWH", canvas_size=(height, width))
            target[key] = convert_bounding_box_format(boxes, new_format="XYXY")
        elif key == "labels":
            ids = list(map(whole_number, column("category_id")))
            labels = _numbers(where, "category_id", ids, lambda shape: not shape)
            target[key] = new_tensor(share(labels))
        elif key == "masks":
            size = len(objects) * height * width
            check_limit(
                "max_tensor_bytes", "CocoDetection", f"the size of {image_id}'s masks", size
            )
            codes = [_coco_masks.run_lengths(o, height, width, dataset._source) for o in objects]
            masks = _coco_masks.decode(codes).transpose(2, 0, 1)
            target[key] = tv_tensors.Mask(np.ascontiguousarray(masks))
        elif key == "keypoints":
            flat = _numbers(where, key, column(key), lambda s: len(s) == 1 and s[0] % 3 == 0)
            triples = flat.reshape(len(objects), -1, 3)
            points = triples[..., :2].astype(np.float32)
            target[key] = tv_tensors.KeyPoints(points, canvas_size=(height, width))
            target["visibility"] = new_tensor(share(triples[..., 2].astype(np.int64)))
        else:
            target[key] = column(key)
    return target


def voc_target(dataset: Any, index: int, image: Any, tree: Any, keys: Collection[str]) -> Any:
    target = dict(tree) if "annotation" in keys else {}
    try:
        objects = tree["annotation"]["object"]
        if "boxes" in keys:
            # Through float, because some annotations give fractions of a pixel.
            corners = [
                int(float(record["bndbox"][side]))
                for record in objects
                for side in ("xmin", "ymin", "xmax", "ymax")
            ]
            rows = np.array(corners, np.int64).reshape(-1, 4)
            size = tuple(get_size(image))
            target["boxes"] = tv_tensors.BoundingBoxes(rows, format="XYXY", canvas_size=size)
        if "labels" in keys:
            names = [record["name"] for record in objects]
            if unknown := [name for name in names if name not in _VOC_LABELS]:
                raise ValueError(f"{unknown[0]!r} is not one of VOC's 20 classes")
            labels = np.array([_VOC_LABELS[name] for name in names], np.int64)
            target["labels"] = new_tensor(share(labels))
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise DatasetError(f"[VOCDetection] in {dataset.annotations[index]}: {cause}") from error
    return target


def mask_target(dataset: Any, index: int, image: Any, mask: Any, keys: Collection[str]) -> Any:
    return tv_tensors.Mask(mask)
