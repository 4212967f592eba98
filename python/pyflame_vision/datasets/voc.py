"""Pascal VOC, 2007 to 2012."""

import io
import os
from typing import Any

import PIL.Image

from .. import _core
from .._files.paths import DatasetError, not_found, path_under, read_whole
from .._files.staging import unfinished_marker
from .._support.errors import DecodeError
from .._support.limits import check_limit
from .._support.typing import PathLike
from ..io._formats import pillow_formats
from .folder import default_loader
from .utils import _fetch_unless, verify_str_arg
from .vision import Transform, VisionDataset

__all__ = ["DATASET_YEAR_DICT", "VOCDetection", "VOCSegmentation"]


def _release(year: str, filename: str, md5: str, parent: str = "") -> dict[str, str]:
    return {
        "url": f"https://thor.robots.ox.ac.uk/pascal/VOC/voc{year}/{filename}",
        "filename": filename,
        "md5": md5,
        "base_dir": os.path.join(parent, "VOCdevkit", f"VOC{year}"),
    }


DATASET_YEAR_DICT = {
    "2007": _release("2007", "VOCtrainval_06-Nov-2007.tar", "c52e279531787c972589f7e41ab4ae64"),
    "2007-test": _release("2007", "VOCtest_06-Nov-2007.tar", "b6e924de25625d8de591ea690078ad9f"),
    "2008": _release("2008", "VOCtrainval_14-Jul-2008.tar", "2629fa636546599198acfcfbfcf1904a"),
    "2009": _release("2009", "VOCtrainval_11-May-2009.tar", "a3e00b113cfcfebf17e343f59da3caa1"),
    "2010": _release("2010", "VOCtrainval_03-May-2010.tar", "da459979d0c395079b5c75ee67908abb"),
    "2011": _release(
        "2011", "VOCtrainval_25-May-2011.tar", "6c3384ef61512963050cb5d687e5bf1e", "TrainVal"
    ),
    "2012": _release("2012", "VOCtrainval_11-May-2012.tar", "6cd6e144f989b92b3379bac3b3de84fd"),
}


class _VOCBase(VisionDataset):
    _SPLITS_DIR: str
    _TARGET_DIR: str
    _TARGET_FILE_EXT: str

    def __init__(
        self,
        root: PathLike,
        year: str = "2012",
        image_set: str = "train",
        download: bool = False,
        transform: Transform | None = None,
        target_transform: Transform | None = None,
        transforms: Transform | None = None,
    ) -> None:
        super().__init__(root, transforms, transform, target_transform)
        self.year = verify_str_arg(year, "year", map(str, range(2007, 2013)))
        splits = ["train", "trainval", "val", *(["test"] if year == "2007" else [])]
        self.image_set = verify_str_arg(image_set, f"image_set for {year}", splits)
        release = DATASET_YEAR_DICT[f"{year}-test" if image_set == "test" else year]
        self.url, self.filename, self.md5 = release["url"], release["filename"], release["md5"]

        folder = os.path.join(self.root, release["base_dir"])
        if download:
            _fetch_unless(lambda: self._is_whole(folder), [self.url], root, self.filename, self.md5)
        self.images, self.targets = self._list_files(folder)

    def _list_files(self, folder: str) -> tuple[list[str], list[str]]:
        op = type(self).__name__
        split = os.path.join(folder, "ImageSets", self._SPLITS_DIR, f"{self.image_set}.txt")
        if os.path.exists(unfinished_marker(self.root, self.filename)):
            raise not_found(op, folder, f"holds only a part of {self.filename}")
        if not os.path.isfile(split):
            raise not_found(op, split)
        lines = (os.fsdecode(line.strip()) for line in read_whole(op, split).splitlines())
        names = [line for line in lines if line]
        check_limit("max_dataset_size", op, f"the sample count of {split}", len(names))
        photos, targets = os.path.join(folder, "JPEGImages"), os.path.join(folder, self._TARGET_DIR)
        return (
            [path_under(op, photos, f"{name}.jpg", split) for name in names],
            [path_under(op, targets, name + self._TARGET_FILE_EXT, split) for name in names],
        )

    def _is_whole(self, folder: str) -> bool:
        try:
            images, targets = self._list_files(folder)
        except DatasetError:
            return False
        return all(map(os.path.isfile, images + targets))

    def _load_target(self, index: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define _load_target")

    def _file_of(self, index: int) -> str:
        return self.images[index]

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> Any:
        sample = default_loader(self.images[index]), self._load_target(index)
        return sample if self.transforms is None else tuple(self.transforms(*sample))


class VOCSegmentation(_VOCBase):
    """The photos of root/VOCdevkit/VOC<year>, each with a PIL palette image of class indices."""

    _SPLITS_DIR = "Segmentation"
    _TARGET_DIR = "SegmentationClass"
    _TARGET_FILE_EXT = ".png"

    @property
    def masks(self) -> list[str]:
        """The paths of the masks."""
        return self.targets

    def _load_target(self, index: int) -> PIL.Image.Image:
        path = self.masks[index]
        content = read_whole(type(self).__name__, path)
        try:  # Through Pillow, because our decoder does not keep the palette.
            mask = PIL.Image.open(io.BytesIO(content), formats=pillow_formats())
            _core.validate_image_shape((mask.height, mask.width))
            mask.load()
        except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
            unknown = isinstance(error, PIL.UnidentifiedImageError)
            cause = "it is not an image in any known format" if unknown else error
            raise DecodeError(f"[{type(self).__name__}] cannot decode {path}: {cause}") from error
        return mask


def _parse_xml(content: bytes) -> Any:
    from xml.etree.ElementTree import TreeBuilder
    from xml.parsers import expat

    def refuse_entity(name: str, *_: object) -> None:
        raise ValueError(f"it declares the entity {name!r}, which could read files or fill memory")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = refuse_entity
    parser.buffer_text = True
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(f"it is not XML: {error}") from error
    return builder.close()


class VOCDetection(_VOCBase):
    """The photos of root/VOCdevkit/VOC<year>, each with its XML annotation as nested dicts."""

    _SPLITS_DIR = "Main"
    _TARGET_DIR = "Annotations"
    _TARGET_FILE_EXT = ".xml"

    @property
    def annotations(self) -> list[str]:
        """The paths of the XML files."""
        return self.targets

    def _load_target(self, index: int) -> dict[str, Any]:
        op, path = type(self).__name__, self.annotations[index]
        content = read_whole(op, path)
        try:
            return self.parse_voc_xml(_parse_xml(content))
        except (ValueError, RecursionError) as error:
            raise DatasetError(f"[{op}] cannot read {path}: {error}") from error

    @staticmethod
    def parse_voc_xml(node: Any) -> dict[str, Any]:
        """{tag: content} for an ElementTree element.

        A repeated tag gives a list, as an annotation's "object" always does. An empty one is left
        out.
        """
        if not len(node):
            return {node.tag: node.text.strip()} if node.text else {}
        groups: dict[str, list[Any]] = {}
        for child in node:
            for tag, content in VOCDetection.parse_voc_xml(child).items():
                groups.setdefault(tag, []).append(content)
        fields = {tag: group if len(group) > 1 else group[0] for tag, group in groups.items()}
        if node.tag == "annotation":
            fields["object"] = groups.get("object", [])
        return {node.tag: fields}
