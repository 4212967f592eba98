"""ImageNet 2012, from the archives that its owners hand out."""

import os
from typing import Any

from .._support.typing import PathLike
from .folder import ImageFolder
from .utils import verify_str_arg

__all__ = ["ImageNet"]

ARCHIVE_META = {
    "train": ("ILSVRC2012_img_train.tar", "1d675b47d978889d74fa0da5fadfb00e"),
    "val": ("ILSVRC2012_img_val.tar", "29b22e2961454d5413ddabcf34fc5622"),
    "devkit": ("ILSVRC2012_devkit_t12.tar.gz", "fa75699e90414af021442c21a62c3abf"),
}


class ImageNet(ImageFolder):
    """root/train or root/val, unpacked from the archives in `root` if it is not there yet.

    `classes` holds each class's names as a tuple, and `wnids` its WordNet ID. Other arguments are
    those of `ImageFolder`.
    """

    def __init__(self, root: PathLike, split: str = "train", **kwargs: Any) -> None:
        from ._imagenet_files import ImageNetFiles  # zipfile and tarfile load slowly.

        self.split = verify_str_arg(split, "split", ("train", "val"))
        files = ImageNetFiles(os.path.expanduser(os.fsdecode(root)), ARCHIVE_META)
        super().__init__(files.unpacked(split), **kwargs)
        self.root = files.root
        self.wnids, self.wnid_to_idx = self.classes, self.class_to_idx
        names: list[Any] = [files.names_of(wnid) for wnid in self.wnids]
        self.classes = names
        self.class_to_idx = {name: index for index, each in enumerate(names) for name in each}

    @property
    def split_folder(self) -> str:
        """The folder that holds a folder for each class."""
        return os.path.join(self.root, self.split)

    def extra_repr(self) -> str:
        """The split, for `repr`."""
        return f"Split: {self.split}"
