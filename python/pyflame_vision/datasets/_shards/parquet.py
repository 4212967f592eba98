"""Images in Parquet files."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..._files.storage import Access, find_files
from ..._support.errors import ValidationError
from ..._support.limits import check_limit
from ..._support.typing import PathLike
from .._file_dataset import ReadSettings
from ..vision import Transform
from .base import PieceDataset
from .disk_cache import ShardCache, checked_cache
from .row_groups import RowGroups
from .shelf import Shelf


class ParquetImages(PieceDataset):
    """(image, target) from Parquet files, such as those of Hugging Face's `datasets`.

    `files` is a file, a folder of `.parquet` files, a URL, a pattern, or a list of those. The
    column `image` holds encoded images: as binary, or as structs of `bytes` and `path`. `target` is
    any other column. With None, the target is the sample's key: its `path`, or else "FILE:ROW".

    Only the footers are read at first, and then whole row groups. So shuffle with our loader's
    `shuffle=True` or with a `ShardSampler`, which keep within a few of them at a time.
    `storage_options` go to fsspec. As in `datasets`, EXIF's orientation is applied.
    """

    def __init__(
        self,
        files: PathLike | Iterable[PathLike],
        transform: Transform | None = None,
        target_transform: Transform | None = None,
        *,
        image: str = "image",
        target: str | None = "label",
        apply_exif_orientation: bool = True,
        allow_truncated: bool = False,
        storage_options: Mapping[str, Any] | None = None,
        retries: int = 8,
        disk_cache: ShardCache | None = None,
    ) -> None:
        op = RowGroups.op
        super().__init__(None, transform=transform, target_transform=target_transform)
        self._settings = ReadSettings(None, apply_exif_orientation, allow_truncated)
        found = find_files(files, ".parquet", Access(op, dict(storage_options or {}), retries))
        groups = RowGroups(found, image, target, checked_cache(op, disk_cache))
        self.files = [file.name for file in found]
        self.classes = groups.classes
        if not any(counts := groups.counts()):
            raise ValidationError(f"[{op}] there is no sample in {self.files[:3]}")
        check_limit("max_dataset_size", op, "the number of samples", min(sum(counts), 2**63 - 1))
        self._shelf = Shelf(groups, counts, groups.largest)

    def extra_repr(self) -> str:
        """The numbers of files and of row groups, for `repr`."""
        return f"Files: {len(self.files)}\nRow groups: {len(self._pieces().counts)}"
