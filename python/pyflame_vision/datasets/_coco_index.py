"""The look-ups of `pycocotools.coco.COCO`, under its names, without needing it."""

import json
import re
import warnings
from collections import defaultdict
from collections.abc import Sized
from typing import Any, TypeAlias

from .._files.paths import DatasetError, read_whole
from .._support.limits import check_limit
from .._support.typing import PathLike
from . import _coco_masks

Record: TypeAlias = dict[str, Any]
_OP = "CocoDetection"


def _several(value: Any) -> list[Any]:
    """One id or name, or any collection of them."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    return list(value) if isinstance(value, Sized) and not isinstance(value, str) else [value]  # type: ignore[call-overload]


def _having(records: list[Record], field: str, wanted: Any) -> list[Record]:
    """An empty choice means all."""
    values = set(_several(wanted))
    return [record for record in records if record.get(field) in values] if values else records


def whole_number(value: Any) -> Any:
    """Export tools write 7 as "7" or 7.0 too. Any other value stays as it is."""
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,18}(\.0*)?", value):
        return int(value.partition(".")[0])
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _link(annotations: list[Record], field: str, targets: dict[Any, Record]) -> None:
    """Spell each reference as its target spells its id."""
    by_number = {whole_number(key): target for key, target in targets.items()}
    for annotation in annotations:
        key = annotation[field]
        if (target := targets.get(key) or by_number.get(whole_number(key))) is not None:
            annotation[field] = target["id"]


class CocoIndex:
    """An annotation file's images, annotations and categories, by id."""

    def __init__(self, annotation_file: PathLike | None = None) -> None:
        self.source = annotation_file or "the annotations"
        self.dataset: Record = {}
        if annotation_file is not None:
            content = read_whole(_OP, annotation_file)
            try:
                self.dataset = json.loads(content)
            except (ValueError, RecursionError) as error:
                raise DatasetError(f"[{_OP}] {annotation_file} is not JSON: {error}") from error
            if not isinstance(self.dataset, dict) or "images" not in self.dataset:
                raise DatasetError(f"[{_OP}] {annotation_file} holds no object with 'images'")
        self.createIndex()

    def _by_id(self, section: str, *fields: str) -> dict[Any, Record]:
        records = self.dataset.get(section, [])
        if not isinstance(records, list):
            raise DatasetError(f"[{_OP}] in {self.source}, {section!r} is not a list")
        check_limit(
            "max_dataset_size", _OP, f"the count of {section} in {self.source}", len(records)
        )
        for position, record in enumerate(records):
            for field in ("id", *fields):
                if not (
                    isinstance(record, dict) and isinstance(record.get(field), int | str | float)
                ):
                    raise DatasetError(
                        f"[{_OP}] in {self.source}, entry {position} of {section!r} has no "
                        f"number or string as its {field!r}"
                    )
        return {record["id"]: record for record in records}

    def createIndex(self) -> None:
        """Build the look-ups anew, after a change to `dataset`."""
        self.imgs = self._by_id("images")
        self.cats = self._by_id("categories")
        self.anns = self._by_id("annotations", "image_id", *(["category_id"] if self.cats else []))
        annotations = self.dataset.get("annotations", [])
        _link(annotations, "image_id", self.imgs)
        _link(annotations if self.cats else [], "category_id", self.cats)
        self._warn_of_losses(annotations)
        self.imgToAnns: dict[Any, list[Record]] = defaultdict(list)
        self.catToImgs: dict[Any, list[Any]] = defaultdict(list)
        for annotation in annotations:
            self.imgToAnns[annotation["image_id"]].append(annotation)
            if self.cats:
                self.catToImgs[annotation["category_id"]].append(annotation["image_id"])

    def _warn_of_losses(self, annotations: list[Record]) -> None:
        images = self.dataset.get("images", [])
        hidden = [each["id"] for each in images if self.imgs[each["id"]] != each]
        strays = [each["image_id"] for each in annotations if each["image_id"] not in self.imgs]
        for ids, what in (
            (hidden, "images are left out, since a later one has their id"),
            (strays, "annotations are left out, since no image has their image_id"),
        ):
            if ids:
                message = f"[{_OP}] in {self.source}, {len(ids)} {what}, such as {ids[0]!r}"
                warnings.warn(message, stacklevel=5)

    def getAnnIds(
        self, imgIds: Any = (), catIds: Any = (), areaRng: Any = (), iscrowd: bool | None = None
    ) -> list[Any]:
        """The ids of the annotations that pass every filter given. `areaRng` excludes its ends."""
        found = self.dataset.get("annotations", [])
        if images := _several(imgIds):
            found = [record for image in images for record in self.imgToAnns.get(image, ())]
        found = _having(found, "category_id", catIds)
        if len(areaRng):
            found = [record for record in found if areaRng[0] < record["area"] < areaRng[1]]
        return [record["id"] for record in found if iscrowd in (None, record.get("iscrowd", 0))]

    def getCatIds(self, catNms: Any = (), supNms: Any = (), catIds: Any = ()) -> list[Any]:
        """The ids of the categories that pass every filter given."""
        found = self.dataset.get("categories", [])
        for field, wanted in (("name", catNms), ("supercategory", supNms), ("id", catIds)):
            found = _having(found, field, wanted)
        return [record["id"] for record in found]

    def getImgIds(self, imgIds: Any = (), catIds: Any = ()) -> list[Any]:
        """The ids of the images, of those given if any, that show all of the categories."""
        groups = [set(self.catToImgs.get(category, ())) for category in _several(catIds)]
        if images := _several(imgIds):
            groups.insert(0, set(images))
        if not groups:
            return list(self.imgs)
        found = groups[0]
        for group in groups[1:]:
            found &= group
        return list(found)

    def loadAnns(self, ids: Any = ()) -> list[Record]:
        return [self.anns[key] for key in _several(ids)]

    def loadCats(self, ids: Any = ()) -> list[Record]:
        return [self.cats[key] for key in _several(ids)]

    def loadImgs(self, ids: Any = ()) -> list[Record]:
        return [self.imgs[key] for key in _several(ids)]

    def annToRLE(self, ann: Record) -> Any:
        """The annotation's segmentation as a packed run-length code. It needs pycocotools."""
        image = self.imgs[ann["image_id"]]
        height, width = whole_number(image["height"]), whole_number(image["width"])
        return _coco_masks.run_lengths(ann, height, width, self.source)

    def annToMask(self, ann: Record) -> Any:
        """The annotation's segmentation as a uint8 [H, W] array. It needs pycocotools."""
        return _coco_masks.decode(self.annToRLE(ann))

    def loadRes(self, resFile: Any) -> Any:
        """Detections, indexed for pycocotools' `COCOeval`, which takes this object as the truth."""
        truth = _coco_masks.pycocotools("coco", "loadRes").COCO()
        vars(truth).update(vars(self))
        return truth.loadRes(resFile)
