"""Pillow's methods, on deferred pictures and on large loaded ones."""

import io
import operator
from collections.abc import Hashable
from typing import Any

import PIL.Image

from .. import _core
from .._samples import deferred
from .._samples.pillow import from_picture, share_bands
from .._samples.recipes import Recipe, applied
from . import session, versions
from .takeover import Work

API = _core.Api.V1
"""For pictures, both of torchvision's APIs follow Pillow."""
_MODES = ("RGB", "L")
_MOST_PIXELS = 1 << 26
FEWEST_TO_PACK = 4 * deferred.FEWEST_PIXELS
_NEAREST = PIL.Image.Resampling.NEAREST
_FILTERS = {
    PIL.Image.Resampling[name]: _core.Interpolation[name]
    for name in ("NEAREST", "BOX", "BILINEAR", "HAMMING", "BICUBIC", "LANCZOS")
}
_EXIF_ORDER = ("FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_270")
_TURNS = {
    PIL.Image.Transpose[name]: _core.Upright(API, orientation)
    for orientation, name in enumerate((*_EXIF_ORDER, "TRANSVERSE", "ROTATE_90"), 2)
}
_CONVERSIONS = {"RGB": _core.ToRgb(API), "L": _core.Grayscale(API, 1)}
_LOADED = "its pixels are already computed"
_NOT_LENT = "Pillow cannot lend its memory"
_ODD_SIZE = "an empty or a very large result"


def why_not_ours(picture: Any) -> str:
    if picture.mode not in _MODES:
        return f"mode {picture.mode}"
    return "" if picture.width and picture.height else _ODD_SIZE


def must_be_copied(picture: Any) -> bool:
    """For a loaded picture. Pillow may need only a corner of a large one, and we the whole."""
    return picture.width * picture.height >= deferred.FEWEST_PIXELS and share_bands(picture) is None


def picture_work(
    picture: Any, step: _core.Transform, case: Hashable, is_costly: bool, keeps_info: bool = True
) -> Work | str:
    """A step on a loaded picture is computed at once, which pays only if it `is_costly`."""
    recipe = deferred.recipe_of(picture)
    if recipe is None:
        if reason := why_not_ours(picture):
            return reason
        if not session.thread.stands_aside:  # A comparison has only loaded pictures to try.
            if not is_costly:
                return _LOADED
            if picture.width * picture.height < deferred.FEWEST_PIXELS:
                return "a small image"
            if must_be_copied(picture):
                return _NOT_LENT
        made = applied(step, from_picture(picture))
    else:
        child = recipe.then(step)

    def compute(_: object) -> PIL.Image.Image:
        result = deferred.made_from(picture, child if recipe else Recipe.computed_now(made))
        if not keeps_info:
            result.info = {}
        return result

    return Work((picture.mode, case), compute)


def _unchanged(picture: Any) -> Work | str:
    recipe = deferred.recipe_of(picture)
    if recipe is None:
        return picture_work(picture, _CONVERSIONS.get(picture.mode, _CONVERSIONS["L"]), (), False)
    return Work((picture.mode, ()), lambda _: deferred.made_from(picture, recipe))


def _fits(width: int, height: int) -> bool:
    return width > 0 and height > 0 and width * height <= _MOST_PIXELS


def copy(self: Any) -> Work | str:
    return _unchanged(self)


def convert(
    self: Any, mode: Any, matrix: Any, dither: Any, palette: Any, colors: Any
) -> Work | str:
    if matrix is not None or dither is not None or "transparency" in self.info:
        return "a matrix, dithering or transparency"
    if mode is None or mode == self.mode:
        return _unchanged(self)
    if mode not in _MODES:
        return f"to mode {mode}"
    return picture_work(self, _CONVERSIONS[mode], mode, is_costly=False)


def crop(self: Any, box: Any) -> Work | str:
    if box is None:
        return _unchanged(self)
    if not isinstance(box, tuple | list):
        return "a box that is not a tuple or a list"
    left, top, right, bottom = (int(round(edge)) for edge in box)  # noqa: RUF046
    width, height = right - left, bottom - top
    if not _fits(width, height) or width * height > (PIL.Image.MAX_IMAGE_PIXELS or _MOST_PIXELS):
        return _ODD_SIZE
    recipe = deferred.recipe_of(self)
    if recipe is not None and recipe.is_in_use and width * height < deferred.FEWEST_PIXELS:
        return "one of several small crops"
    is_inside = left >= 0 and top >= 0 and right <= self.width and bottom <= self.height
    return picture_work(self, _core.Crop(API, (top, left, height, width)), is_inside, False)


def transpose(self: Any, method: Any) -> Work | str:
    return picture_work(self, _TURNS[operator.index(method)], method, is_costly=False)  # type: ignore[index]


def resize(self: Any, size: Any, resample: Any, box: Any, reducing_gap: Any) -> Work | str:
    if box is not None or reducing_gap is not None or not isinstance(size, tuple | list):
        return "a box or a reducing gap"
    width, height = map(operator.index, size)
    if not _fits(width, height):
        return _ODD_SIZE
    mode = PIL.Image.Resampling.BICUBIC if resample is None else operator.index(resample)
    step = _core.Resize(API, [height, width], _FILTERS[mode], None, True)  # type: ignore[index]
    lost_columns, lost_rows = self.width - width, self.height - height
    if not (lost_columns or lost_rows):
        return _unchanged(self)
    # Versions differ in which axis they take first, and choose it by these.
    is_tall = self.height > 100 * self.width
    case = (mode, lost_columns > 0, lost_rows > 0, lost_rows > 2 * lost_columns, is_tall)
    return picture_work(self, step, case, is_costly=mode != _NEAREST)


def transform(
    self: Any, size: Any, method: Any, data: Any, resample: Any, fill: Any, fillcolor: Any
) -> Work | str:
    if method != PIL.Image.Transform.AFFINE or not isinstance(data, tuple | list):
        return "a map that is not affine"
    width, height = map(operator.index, size if isinstance(size, tuple | list) else ())
    if not _fits(width, height):
        return _ODD_SIZE
    bands = 3 if self.mode == "RGB" else 1
    colour = (0,) * bands if fillcolor is None else fillcolor
    levels = colour if type(colour) is tuple else (colour,)
    if len(levels) != bands or not all(type(one) is int and 0 <= one <= 255 for one in levels):
        return "a fill that is not a level for each band"
    if not all(isinstance(one, int | float) and abs(one) < 1 << 14 for one in data):
        return "a very large coefficient"
    if not versions.pillow_rounds_as_we_do():
        return versions.ROUNDS_OTHERWISE
    sampling = _FILTERS[operator.index(resample)]  # type: ignore[index]
    step = _core.AffineMap(API, (height, width), data, sampling, (list(levels), {}))
    case = (resample, data[1] == 0 and data[3] == 0)
    return picture_work(self, step, case, is_costly=resample != _NEAREST)


def tobytes(self: Any, encoder_name: Any, *args: Any) -> Work | str:
    if encoder_name != "raw" or args:
        return "another encoder or raw mode"
    if (recipe := deferred.recipe_of(self)) is not None:
        return Work(self.mode, lambda _: recipe.pixels().numpy().tobytes())
    if reason := why_not_ours(self):
        return reason
    is_small = self.width * self.height < FEWEST_TO_PACK
    if (is_small or self.mode == "L") and not session.thread.stands_aside:
        return "Pillow is as fast"
    if (bands := share_bands(self)) is None:
        return _NOT_LENT
    image = _core.Image(bands, _core.Kind.PICTURE, self.mode)
    return Work(self.mode, lambda _: image.evaluate().numpy().tobytes())


def load(self: Any) -> Work | str:
    """For a file that is not loaded yet."""
    if reason := deferred.why_not_deferrable(self):
        return reason
    contents = deferred.read_whole_file(self)
    recipe = deferred.sound_recipe(self, contents)
    if recipe is None:
        return "a JPEG that is damaged or unusual"

    def compute(_: object) -> Any:
        deferred.defer_file(self, recipe)
        return self.load()

    def repeat() -> tuple[bytes, bytes]:
        theirs = type(self)(io.BytesIO(contents))
        return recipe.image.evaluate().numpy().tobytes(), theirs.tobytes()

    sampling = tuple(layer[1:3] for layer in self.layer)
    return Work((sampling, "progressive" in self.info), compute, repeat=repeat)
