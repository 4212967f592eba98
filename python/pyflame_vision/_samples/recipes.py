"""How a deferred picture's pixels are made, and which of them are worth keeping.

Pictures that come from one source form a tree. Reading one runs its whole branch as one fused pass.
A picture that several others need is computed once and kept, so ten crops do not cost ten decodes.
"""

import threading
import weakref
from typing import Any

from .. import _core

_PICTURE = _core.Kind.PICTURE
_NO_DRAWS = _core.Generator()
_LONGEST_BRANCH = 16
_FILES_REMEMBERED = 8

_files_expected_twice = 0
"""A program that has read one file twice will do so with the next, which is then decoded whole."""
_threads_hand_over = False
"""Whether the last picture that a side thread made was first read by another thread."""


def _side_thread() -> int | None:
    thread = threading.get_ident()
    return None if thread == threading.main_thread().ident else thread


class Source:
    """What the pictures of one tree share."""

    __slots__ = ("has_pixels", "is_file", "maker", "pictures", "reads")

    def __init__(self, is_file: bool) -> None:
        self.is_file, self.has_pixels = is_file, False
        self.maker = _side_thread()
        self.pictures: dict[int, weakref.ref[Any]] = {}
        self.reads = 0

    def count_read(self) -> None:
        global _files_expected_twice, _threads_hand_over
        self.reads += 1
        if self.reads == 1 and self.maker:
            _threads_hand_over = self.maker != threading.get_ident()
        if self.is_file and self.reads <= 2:
            is_again = self.reads == 2
            _files_expected_twice = _FILES_REMEMBERED if is_again else _files_expected_twice - 1


def applied(step: _core.Transform, image: _core.Image) -> _core.Image:
    return _core.apply_steps([step], [image], _NO_DRAWS)[0] or image


class Recipe:
    """Pixels that never change: a source, or a step on another recipe."""

    __slots__ = ("_depth", "_from", "_uses", "image", "is_kept", "source")

    def __init__(self, image: _core.Image, source: Source) -> None:
        self.image = image
        """For its size and mode. `read` gives the graph to compute."""
        self.source = source
        self._from: tuple[Recipe, _core.Transform, _core.Image] | None = None
        self.is_kept = False
        self._uses = self._depth = 0

    @classmethod
    def of_file(cls, opened: _core.Image) -> "Recipe":
        recipe = cls(opened.as_kind(_PICTURE), Source(is_file=True))
        recipe.is_kept = recipe.source.has_pixels = opened.view() is not None
        return recipe

    @classmethod
    def computed_now(cls, image: _core.Image) -> "Recipe":
        """For a graph on pixels that their owner may change afterwards."""
        recipe = cls(image, Source(is_file=False))
        recipe._keep()
        return recipe

    @property
    def is_in_use(self) -> bool:
        """Whether anything has read it, or is made from it."""
        return self._uses > 0

    @property
    def is_whole_file(self) -> bool:
        """And not decoded yet."""
        return self._from is None and not self.is_kept

    def then(self, step: _core.Transform) -> "Recipe":
        if self._depth >= _LONGEST_BRANCH:
            self.pixels()
        image = self.image
        child = Recipe(applied(step, image), self.source)
        child._from, child._depth = (self, step, image), self._depth + 1
        self._uses += 1
        return child

    def compute_if_for_another_thread(self) -> None:
        """A pool of threads that loads pictures must not leave all its work to their one reader."""
        if _threads_hand_over and not self.is_kept and self.source.maker == threading.get_ident():
            self._keep()

    def read(self) -> _core.Image:
        """The graph, for a caller that is about to compute it or something made from it."""
        self._uses += 1
        self.source.count_read()
        return self._renewed()

    def pixels(self) -> _core.Tensor:
        """[H, W, C], contiguous, and not to be written."""
        self.read()
        if not self.is_kept:
            self._keep()
        pixels = self.image.view()
        assert pixels is not None
        return pixels

    def _renewed(self) -> _core.Image:
        if self.is_kept:
            return self.image
        is_shared = self._uses > 1
        if origin := self._from:
            parent, step, built_on = origin
            if (above := parent._renewed()) is not built_on:
                self.image, self._from = applied(step, above), (parent, step, above)
        else:
            is_shared = is_shared or self.source.reads > 1 or _files_expected_twice > 0
        if is_shared:
            self._keep()
        return self.image

    def _keep(self) -> None:
        image = self.image
        self.image = _core.Image(_core.decode_opened(image).move_axis(0, 2), _PICTURE, image.mode)
        self.is_kept, self._from, self._depth = True, None, 0
        self.source.has_pixels = True
