"""How an input is laid out on a wafer."""

import dataclasses
import textwrap
from typing import Any

import PIL.Image
import PIL.ImageDraw

from .. import _core

_PANEL, _MARGIN, _CAPTION = 320, 16, 64
_MOST_PANELS = 6
_TILES, _LINE, _HALO, _CHOSEN = "#cfe3f5", "#44586b", "#e4572e", "#2a6fb0"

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
    scalar_operations_per_pe: int = 0
    vector_operations_per_pe: int = 0
    vector_starts_per_pe: int = 0


@dataclasses.dataclass(frozen=True)
class Report:
    """A layout and its costs; `print` it for a summary. Nothing here was measured on a wafer.

    `grid` is the PEs that share one image, and `rectangle` those of the whole program. A tile needs
    `bytes_per_pe` of the `reserved_bytes` for data, which with `estimated_code_bytes` for code and
    stack are at most 48 KB. Bytes moved, wavelets and operations are for one image.

    The operations are estimated for each kernel, and are of two kinds. A scalar one is taken to
    cost 20 cycles. A vector one, an element of a DSD operation, costs 1, and each start of a DSD
    operation 44. The estimates for a full wafer take those cycles at 850 MHz, and no waiting.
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
    scalar_operations_per_pe: int = 0
    vector_operations_per_pe: int = 0
    vector_starts_per_pe: int = 0
    estimated_cycles_per_pe: int = 0
    estimated_code_bytes: int = 0

    def as_dict(self) -> dict[str, Any]:
        """The fields, as `json.dumps` takes them."""
        return {name: value for name, value in dataclasses.asdict(self).items() if name != "_text"}

    def picture(self) -> PIL.Image.Image:
        """The tiles of the first six passes, each with one tile's halo marked."""
        return _draw_tiling(self)

    def __str__(self) -> str:
        return self._text


def report_of(native: _core.WaferReport) -> Report:
    fields = native.fields()
    return Report(**{**fields, "passes": tuple(Pass(**each) for each in fields["passes"])})


def _draw_tiling(report: Report) -> PIL.Image.Image:
    passes = report.passes[:_MOST_PANELS]
    width = max(len(passes), 1) * (_PANEL + _MARGIN) + _MARGIN
    picture = PIL.Image.new("RGB", (width, _PANEL + _CAPTION + 2 * _MARGIN), "white")
    draw = PIL.ImageDraw.Draw(picture)
    for index, each in enumerate(passes):
        left = _MARGIN + index * (_PANEL + _MARGIN)
        _draw_tiles(draw, left, each)
        caption = [
            "pass {} of {}: {}x{} tiles of {}x{}".format(
                index + 1, len(report.passes), *each.tiles, *each.tile
            ),
            "window {}x{}, halo {}x{}, rounds {}".format(*each.window, *each.halo, each.rounds),
            *textwrap.wrap(", ".join(each.steps), 60, max_lines=2, placeholder=" ..."),
        ]
        draw.text((left, _MARGIN + _PANEL + 6), "\n".join(caption), fill="black")
    return picture


def _draw_tiles(draw: PIL.ImageDraw.ImageDraw, left: int, each: Pass) -> None:
    (rows, columns), (tile_height, tile_width) = each.tiles, each.tile
    # An op's tiles are a list, which is drawn as they lie side by side.
    height, width = each.image if all(each.image) else (rows * tile_height, columns * tile_width)
    scale = _PANEL / max(height, width)

    def box(top: int, start: int, bottom: int, end: int) -> list[float]:
        ys = [_MARGIN + scale * min(max(y, 0), height) for y in (top, bottom)]
        xs = [left + scale * min(max(x, 0), width) for x in (start, end)]
        return [xs[0], ys[0], xs[1], ys[1]]

    draw.rectangle(box(0, 0, height, width), fill=_TILES, outline=_LINE)
    y, x = (rows - 1) // 2 * tile_height, (columns - 1) // 2 * tile_width
    for (down, across), colour in ((each.halo, _HALO), ((0, 0), _CHOSEN)):
        corners = box(y - down, x - across, y + tile_height + down, x + tile_width + across)
        draw.rectangle(corners, fill=colour)
    if min(tile_height, tile_width) * scale >= 3:
        for y in range(0, height, tile_height):
            draw.line(box(y, 0, y, width), fill=_LINE)
        for x in range(0, width, tile_width):
            draw.line(box(0, x, height, x), fill=_LINE)
