"""How a family resizes each image, and where in the batch its pixels go."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from .. import _core
from .._support.errors import ValidationError
from . import _sizes
from ._sizes import Size

_API = _core.Api.V2
Arrays = dict[str, _core.Tensor]


class Pixels(NamedTuple):
    """What every family does alike."""

    interpolation: _core.Interpolation
    to_values: list[_core.Transform]
    """From levels to normalised values of `dtype`."""
    dtype: _core.DType

    def resize(self, size: Sequence[int]) -> _core.Transform:
        return _core.Resize(_API, size, self.interpolation, None, True)

    def empty(self, *shape: int) -> _core.Tensor:
        return _core.Tensor.empty(shape, self.dtype)

    def stored(self, steps: list[_core.Transform], out: _core.Tensor) -> _core.Branch:
        return _core.Branch([*steps, *self.to_values], out, [])


class Layout(Protocol):
    def target(self, size: Size) -> Size:
        """What an image of this size is resized to. Raises for one that cannot be taken."""

    def place(
        self, sizes: list[Size], targets: list[Size], pixels: Pixels
    ) -> tuple[Arrays, list[_core.Branch]]:
        """The batch, with its pixels still to come, and the branch that brings each image's."""


def _integers(rows: Sequence[Sequence[int]], columns: int) -> _core.Tensor:
    return _core.share_array(np.array(rows, np.int64).reshape(-1, columns))


def _pad(left: int, top: int, right: int, bottom: int) -> _core.Transform:
    return _core.Pad(_API, (left, top, right, bottom), ([0], {}), _core.PaddingMode.constant)


def _shared(what: str, values: Sequence[Any], if_none: Any) -> Any:
    if len(set(values)) > 1:
        shown = " and ".join(map(str, sorted(set(values))[:2]))
        raise ValidationError(
            f"[ImageProcessor] the images come out with different {what}, such as {shown}, so they "
            "cannot be stacked; pass them one by one"
        )
    return values[0] if values else if_none


@dataclass(frozen=True)
class Stacked:
    """A resize and a centre crop. Each is [shorter edge] or [height, width]; None leaves it out."""

    resize: list[int] | None
    crop: list[int] | None

    def _resized(self, size: Size) -> Size:
        if self.resize is None or len(self.resize) == 2:
            return size if self.resize is None else (self.resize[0], self.resize[1])
        (edge,), (short, long) = self.resize, sorted(size)
        return (edge, edge * long // short) if size[0] <= size[1] else (edge * long // short, edge)

    def target(self, size: Size) -> Size:
        return (self.crop[0], self.crop[1]) if self.crop else self._resized(size)

    def steps(self, pixels: Pixels) -> list[_core.Transform]:
        return [
            *([pixels.resize(self.resize)] if self.resize else []),
            *([_core.FlooredCenterCrop(_API, (self.crop[0], self.crop[1]))] if self.crop else []),
        ]

    def place(
        self, sizes: list[Size], targets: list[Size], pixels: Pixels
    ) -> tuple[Arrays, list[_core.Branch]]:
        values = pixels.empty(len(sizes), 3, *_shared("sizes", targets, self.target((1, 1))))
        steps = self.steps(pixels)
        return {"pixel_values": values}, [
            pixels.stored(steps, values.select(0, i)) for i in range(len(sizes))
        ]


@dataclass(frozen=True)
class Padded:
    """DETR's: each image keeps its shape, at the top left of zeros. A mask says where it is."""

    size: dict[str, int] | None
    pads: bool
    canvas: Size | None

    def _resized(self, size: Size) -> Size:
        match self.size:
            case {"shortest_edge": shortest, "longest_edge": longest}:
                return _sizes.between_edges(size, shortest, longest)
            case {"max_height": height, "max_width": width}:
                return _sizes.within(size, (height, width))
            case {"height": height, "width": width}:
                return height, width
        return size

    def target(self, size: Size) -> Size:
        height, width = self._resized(size)
        if min(height, width) < 1:
            raise ValidationError(f"it is {size[0]}x{size[1]}, so its resize leaves no pixels")
        if self.pads and self.canvas and (height > self.canvas[0] or width > self.canvas[1]):
            raise ValidationError(f"it becomes {height}x{width}, more than pad_size {self.canvas}")
        return height, width

    def place(
        self, sizes: list[Size], targets: list[Size], pixels: Pixels
    ) -> tuple[Arrays, list[_core.Branch]]:
        largest = [max((size[axis] for size in targets), default=1) for axis in (0, 1)]
        rows, columns = (
            (self.canvas or largest) if self.pads else _shared("sizes", targets, largest)
        )
        values, branches = pixels.empty(len(sizes), 3, rows, columns), []
        masks = _core.Tensor.empty((len(sizes) * self.pads, rows, columns), _core.DType.int64)
        for i, (height, width) in enumerate(targets):
            steps = [pixels.resize((height, width)), *pixels.to_values]
            steps.append(_pad(0, 0, columns - width, rows - height))
            branches.append(_core.Branch(steps, values.select(0, i), []))
            if self.pads:
                mask = masks.numpy()[i]
                mask[:height, :width], mask[:height, width:], mask[height:] = 1, 0, 0
        return ({"pixel_mask": masks} if self.pads else {}) | {"pixel_values": values}, branches


@dataclass(frozen=True)
class Tiled:
    """LLaVA-NeXT's: the whole image, and then the tiles of a larger copy, row by row."""

    canvases: list[Size]
    whole: Size
    tile: int
    each: Stacked
    """What every one of those then goes through."""
    pads: bool

    def target(self, size: Size) -> Size:
        return _sizes.best_canvas(size, self.canvases)

    def _tiles(self, canvas: Size) -> list[tuple[int, int, int, int]]:
        height, width, side = *canvas, self.tile
        corners = [(top, left) for top in range(0, height, side) for left in range(0, width, side)]
        return [(y, x, min(side, height - y), min(side, width - x)) for y, x in corners]

    def place(
        self, sizes: list[Size], targets: list[Size], pixels: Pixels
    ) -> tuple[Arrays, list[_core.Branch]]:
        tilings = [self._tiles(canvas) for canvas in targets]
        counts = [1 + len(tiles) for tiles in tilings]
        most = max(counts, default=1) if self.pads else _shared("numbers of tiles", counts, 1)
        parts = [self.whole, *(tile[2:] for tiles in tilings for tile in tiles)]
        side = _shared("sizes of tiles", [self.each.target(part) for part in parts], None)
        values, steps, branches = (
            pixels.empty(len(sizes), most, 3, *side),
            self.each.steps(pixels),
            [],
        )
        for i, (size, canvas, tiles) in enumerate(zip(sizes, targets, tilings, strict=True)):
            out, (height, width) = values.select(0, i), _sizes.touching(size, canvas)
            across, down = canvas[1] - width, canvas[0] - height
            margins = _pad(across // 2, down // 2, across - across // 2, down - down // 2)
            cut = [
                pixels.stored([_core.Crop(_API, tile), *steps], out.select(0, place))
                for place, tile in enumerate(tiles, 1)
            ]
            whole = pixels.stored([pixels.resize(self.whole), *steps], out.select(0, 0))
            tiled = _core.Branch([pixels.resize((height, width)), margins], None, cut)
            branches.append(_core.Branch([], None, [whole, tiled]))
            bits = _core.DType.int32 if pixels.dtype is _core.DType.float32 else _core.DType.int16
            out.reinterpret(bits).numpy()[counts[i] :] = 0
        return {"pixel_values": values, "image_sizes": _integers(sizes, 2)}, branches


@dataclass(frozen=True)
class Patched:
    """Qwen2-VL's: a row for each patch, with those that the model merges next to each other."""

    area: tuple[int, int] | None
    """The fewest and the most pixels."""
    patch: int
    merge: int
    frames: int

    def target(self, size: Size) -> Size:
        unit = self.patch * self.merge
        if self.area is not None:
            return _sizes.in_multiples(size, unit, *self.area)
        if size[0] % unit or size[1] % unit:
            raise ValidationError(f"it is {size[0]}x{size[1]}, but needs multiples of {unit}")
        return size

    def place(
        self, sizes: list[Size], targets: list[Size], pixels: Pixels
    ) -> tuple[Arrays, list[_core.Branch]]:
        side, merge, frames = self.patch, self.merge, self.frames
        grids = [(1, height // side, width // side) for height, width in targets]
        square = side * side
        row = 3 * frames * square
        values, branches, first = pixels.empty(sum(map(math.prod, grids)), row), [], 0
        for target, (_, down, across) in zip(targets, grids, strict=True):
            shape = (3, down // merge, merge, side, frames, across // merge, merge, side)
            strides = (frames * square, across * merge * row, merge * row, side, square)
            out = values.narrow(0, first, down * across)
            out = out.restrided(shape, (*strides, merge * merge * row, row, 1))
            branches.append(pixels.stored([pixels.resize(target)], out))
            first += down * across
        return {"pixel_values": values, "image_grid_thw": _integers(grids, 3)}, branches
