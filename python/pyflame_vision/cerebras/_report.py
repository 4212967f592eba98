"""How an input is laid out on a wafer."""

import dataclasses
from typing import Any

import PIL.Image

from .. import _core
from ._picture import draw_tiling

Size = tuple[int, int]


@dataclasses.dataclass(frozen=True)
class Pass:
    """One trip from the host to the PEs and back, for one image. Sizes are (rows, columns).

    `image` is cut into `tiles` of the size `tile`, each with `tile_channels` of the channels, so
    that each position has `slabs` tiles. The host sends a `window` of input for each, and a
    neighbour adds up to `halo`. The grid takes them in `rounds`; wavelets and operations are for
    one round.
    """

    __module__ = "pyflame_vision.cerebras"

    steps: tuple[str, ...]
    image: Size
    tile: Size
    tiles: Size
    tile_channels: int
    slabs: int
    window: Size
    halo: Size
    rounds: int
    bytes_per_pe: int
    uploaded_bytes: int
    downloaded_bytes: int
    wavelets_per_link: int
    operations_per_pe: int


@dataclasses.dataclass(frozen=True)
class Report:
    """A layout and its costs; `print` it for a summary. Nothing here was measured on a wafer.

    `grid` is the PEs that share one image, and `rectangle` those of the whole program. A tile needs
    `bytes_per_pe` of the `reserved_bytes`. Bytes moved, wavelets and operations are for one image;
    the operations are estimated from a count for each kernel. The estimates for a full wafer take
    one float operation a cycle at 850 MHz, and no waiting.
    """

    __module__ = "pyflame_vision.cerebras"

    arch: str
    grid: Size
    rectangle: Size
    images: int
    reserved_bytes: int
    passes: tuple[Pass, ...]
    bytes_per_pe: int
    uploaded_bytes: int
    downloaded_bytes: int
    wavelets_per_link: int
    operations_per_pe: int
    estimated_images_at_once: int
    estimated_images_per_second: float
    _text: str = dataclasses.field(repr=False)

    def as_dict(self) -> dict[str, Any]:
        """The fields, as `json.dumps` takes them."""
        return {name: value for name, value in dataclasses.asdict(self).items() if name != "_text"}

    def picture(self) -> PIL.Image.Image:
        """The tiles of the first six passes, each with one tile's halo marked."""
        return draw_tiling(self)

    def __str__(self) -> str:
        return self._text


def report_of(native: _core.WaferReport) -> Report:
    fields = native.fields()
    return Report(**{**fields, "passes": tuple(Pass(**each) for each in fields["passes"])})
