"""PIL images whose pixels are not computed yet.

Such a picture is one of Pillow's own class that lacks the attribute through which Pillow reaches
all pixels. Looking that up computes them, and the picture is an ordinary one from then on.
"""

import contextlib
import functools
import os
import weakref
from collections import deque
from typing import Any, NamedTuple

import PIL.Image

from .. import _core
from .._frameworks.compiling import keep_uncompiled
from .pillow import STORAGE, evaluate_picture, from_picture
from .recipes import Recipe, Source

_Picture = PIL.Image.Image
_JPEG_MODULES = ("PIL.JpegImagePlugin", "PIL.MpoImagePlugin")
"""A phone's photograph is often an MPO: a JPEG, with previews or maps after its end."""
_READ_MODES = {"RGB": _core.ReadMode.RGB, "L": _core.ReadMode.GRAY}
FEWEST_PIXELS = 128 * 128
"""Pillow has finished a smaller picture before a graph is set up."""
_MOST_METADATA = 16 << 20
_BLOCK_BYTES = 1 << 20

# A program may keep thousands of thumbnails. They must not each hold their file, nor decode it in
# every epoch, so pictures stay deferred only until this many bytes of newer ones have been opened.
_RECENT_BYTES = 256 << 20
_LEAST_CHARGE = 256 << 10
_SOURCES_IN_USE = 4
_recent: deque[tuple[int, Source]] = deque()
_bytes_opened = 0

# Deferring a smallish file only costs if Pillow then needs all of it, as it will the next ones.
_SMALLISH_PIXELS = 256 * 256
_FILES_SKIPPED = 15
_files_to_skip = 0


class Pending:
    """Stands in a deferred picture's `load`, which libraries call without wanting pixels."""

    __slots__ = ("_picture", "recipe")

    def __init__(self, picture: _Picture, recipe: Recipe) -> None:
        self._picture = weakref.ref(picture)
        self.recipe = recipe
        recipe.source.pictures[id(picture)] = self._picture

    def __call__(self) -> Any:
        picture = self._picture()
        if picture is not None and recipe_of(picture) is None:
            settle(picture)
            return type(picture).load(picture)
        return _core.LaterPixelAccess(functools.partial(self._pixel_access, picture))

    def _pixel_access(self, picture: _Picture | None) -> Any:
        if picture is not None:
            settle(picture)
            with contextlib.suppress(ValueError):  # Pillow's access outlives a closed picture too.
                return picture.load()
        return evaluate_picture(self.recipe.read(), None).load()


class _ComputedOnDemand:
    """Pillow's `STORAGE` attribute, for a picture that has none of its own."""

    def __get__(self, picture: _Picture | None, owner: type | None = None) -> Any:
        if picture is None:
            return self
        settle(picture)
        try:
            return vars(picture)[STORAGE]
        except KeyError:
            raise AttributeError(
                f"{type(picture).__name__!r} has no attribute {STORAGE!r}"
            ) from None


def settle(picture: _Picture) -> None:
    """Compute its pixels, if it is deferred. Two threads may do so at once."""
    global _files_to_skip
    state = vars(picture)
    if type(pending := state.get("load")) is Pending:
        if STORAGE not in state:
            if pending.recipe.is_whole_file and picture.width * picture.height < _SMALLISH_PIXELS:
                _files_to_skip = _FILES_SKIPPED
            state.setdefault(STORAGE, evaluate_picture(pending.recipe.read(), None).im)
        state.pop("load", None)


def recipe_of(picture: _Picture) -> Recipe | None:
    """None unless it is deferred, and not closed or given other pixels, colours or frames since."""
    state = vars(picture)
    pending = state.get("load")
    if type(pending) is not Pending or STORAGE in state or state.get("tile") or picture.palette:
        return None
    return pending.recipe


def _pictures_of(source: Source) -> list[_Picture]:
    pictures = [reference() for reference in list(source.pictures.values())]
    return [picture for picture in pictures if picture is not None]


def _settle_older_than(position: int) -> None:
    with contextlib.suppress(IndexError):
        while _recent[0][0] <= position:
            for picture in _pictures_of(_recent.popleft()[1]):
                settle(picture)


def _release_parents() -> None:
    """Decoded pixels are too large to wait that long for a thumbnail or a closed picture."""
    with contextlib.suppress(IndexError):
        source = _recent[-_SOURCES_IN_USE][1]
        for picture in _pictures_of(source):
            recipe = recipe_of(picture)
            if recipe is None or (source.has_pixels and not recipe.is_kept):
                settle(picture)


def settle_all() -> None:
    _settle_older_than(_bytes_opened)


def _defer(picture: _Picture, recipe: Recipe) -> None:
    global _bytes_opened
    if not recipe.source.pictures:
        _settle_older_than(_bytes_opened - _RECENT_BYTES)
        _release_parents()
        if STORAGE not in vars(_Picture):  # It stays: any thread may hold a deferred picture.
            setattr(_Picture, STORAGE, _ComputedOnDemand())
        _bytes_opened += max(4 * picture.width * picture.height, _LEAST_CHARGE)
        _recent.append((_bytes_opened, recipe.source))
    recipe.compute_if_for_another_thread()
    state = vars(picture)
    state["load"] = Pending(picture, recipe)
    del state[STORAGE]


class _Shape(NamedTuple):
    mode: str
    size: tuple[int, ...]


def made_from(parent: _Picture, recipe: Recipe) -> _Picture:
    """A deferred picture with the metadata that Pillow passes from `parent` to a result."""
    image = recipe.image
    picture = parent._new(_Shape(image.mode, image.size[::-1]))  # type: ignore[arg-type]
    _defer(picture, recipe)
    return picture


def is_worth_deferring(picture: _Picture) -> bool:
    """By its size, and by what became of the last files."""
    global _files_to_skip
    pixels = picture.width * picture.height
    if pixels < _SMALLISH_PIXELS and _files_to_skip > 0:
        _files_to_skip -= 1
        return False
    return pixels >= FEWEST_PIXELS


def why_not_deferrable(picture: Any) -> str:
    """For a file that is opened and not yet loaded; empty if its bytes are worth reading."""
    if type(picture).__module__ not in _JPEG_MODULES:
        return f"a {picture.format} file"
    mode, size = picture.mode, picture.size
    if mode not in _READ_MODES:
        return f"a JPEG in mode {mode}"
    if size[0] * size[1] < FEWEST_PIXELS:
        return "a small image"
    is_as_opened = (
        picture.tile == [("jpeg", (0, 0, *size), 0, (mode, ""))]
        and not picture.decoderconfig
        and vars(picture).get(STORAGE, 0) is None
        and picture.fp is not None
        and "jpeg" not in PIL.Image.DECODERS
    )
    return "" if is_as_opened else "a draft, or a file that is closed or partly read"


def read_whole_file(picture: Any) -> bytes:
    """Nothing if the stream fails, which Pillow will then meet itself, or is far too long."""
    room = 4 * picture.width * picture.height + _MOST_METADATA
    blocks: list[bytes] = []
    with contextlib.suppress(Exception):
        picture.fp.seek(0)  # Not to the end: an archive would unpack the file for that.
        while room > 0:
            if not (block := picture.fp.read(_BLOCK_BYTES)):
                return b"".join(blocks)
            blocks.append(block)
            room -= len(block)
    return b""


def sound_recipe(picture: _Picture, contents: bytes) -> Recipe | None:
    """None for a file that might fail later, since its error belongs where Pillow raises it."""
    if not contents:
        return None
    opened = _core.open_sound_jpeg(_core.share_array(contents), _READ_MODES[picture.mode])
    if opened is None or opened.size[::-1] != picture.size:
        return None
    return Recipe.of_file(opened)


def defer_file(picture: Any, recipe: Recipe) -> None:
    """Leave the picture as Pillow's `load` does, but for the pixels."""
    _defer(picture, recipe)
    picture.tile, picture.readonly, picture.map = [], 0, None
    if picture._exclusive_fp and picture._close_exclusive_fp_after_loading:
        picture.fp.close()
    picture.fp = None


def defers_now(picture: Any) -> bool:
    """Defer a file that is not loaded yet, if it is a sound JPEG."""
    recipe = (
        None if why_not_deferrable(picture) else sound_recipe(picture, read_whole_file(picture))
    )
    if recipe is not None:
        defer_file(picture, recipe)
    return recipe is not None


def native_picture(picture: _Picture) -> _core.Image:
    """Any picture. A JPEG that is not loaded yet is decoded by whatever pass reads the result."""
    if getattr(picture, "tile", None):
        defers_now(picture)
    recipe = recipe_of(picture)
    return from_picture(picture) if recipe is None else recipe.read()


keep_uncompiled([Pending, settle])
os.register_at_fork(before=settle_all)  # Or each worker would compute them again, in every epoch.
