"""Datasets in COCO's format: a folder of photos and one JSON file."""

import os
from typing import Any

from .._files.paths import DatasetError, path_under
from .._support.typing import PathLike
from .folder import default_loader
from .vision import Transform, VisionDataset

__all__ = ["CocoCaptions", "CocoDetection"]


def _within(root: Any, name: Any) -> Any:
    """A name as export tools write it, as a plain path under `root` if that is where it leads."""
    if not isinstance(name, str) or "\0" in name:
        return name
    if "\\" in name and not os.path.lexists(os.path.join(root, name)):
        name = name.replace("\\", "/")
    if os.path.isabs(name) or ".." in name.split("/"):
        folder, file = os.path.split(os.path.join(root, name))
        for resolve in (os.path.abspath, os.path.realpath):
            inside = os.path.relpath(os.path.join(resolve(folder), file), resolve(root))
            if inside.split("/")[0] != "..":
                return inside
    return name


class CocoDetection(VisionDataset):
    """The photos under `root` that `annFile` lists, each with the list of its annotations.

    `coco` has the look-ups of pycocotools' class, and `ids` holds each sample's image id.
    """

    def __init__(
        self,
        root: PathLike,
        annFile: PathLike,
        transform: Transform | None = None,
        target_transform: Transform | None = None,
        transforms: Transform | None = None,
    ) -> None:
        from ._coco_index import CocoIndex

        super().__init__(root, transforms, transform, target_transform)
        self.coco: Any = CocoIndex(annFile)
        self._annotation_file = annFile
        self.ids = sorted(self.coco.imgs, key=lambda id: (isinstance(id, str), id))

    @property
    def _source(self) -> object:
        # Subclasses often set `coco` and `ids` themselves, without calling __init__.
        return getattr(self, "_annotation_file", "the annotation file")

    def _file_of(self, index: int) -> str:
        return self._path_of(self.ids[index])

    def _path_of(self, id: Any) -> str:
        name = self.coco.imgs[id].get("file_name")
        where = f"image {id!r} of {self._source}"
        return path_under(type(self).__name__, self.root, _within(self.root, name), where)

    def _load_image(self, id: Any) -> Any:
        return default_loader(self._path_of(id))

    def _load_target(self, id: Any) -> list[Any]:
        # Not by annotation id: where a file repeats those, that gives another image's objects.
        return list(self.coco.imgToAnns.get(id, ()))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> Any:
        image_id = self.ids[index]
        sample = self._load_image(image_id), self._load_target(image_id)
        return sample if self.transforms is None else tuple(self.transforms(*sample))


class CocoCaptions(CocoDetection):
    """The same photos, each with the list of its captions."""

    def _load_target(self, id: Any) -> list[Any]:
        captions = [annotation.get("caption") for annotation in super()._load_target(id)]
        if None in captions:
            raise DatasetError(
                f"[CocoCaptions] in {self._source}, an annotation of image {id!r} has no 'caption'"
            )
        return captions
