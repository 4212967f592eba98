"""The base of datasets whose images are files that the native code opens."""

from typing import Any, NamedTuple

import PIL.ImageFile

from .. import _core
from .._samples.lazy import LazyImage
from ..io._pillow_fallback import open_with_pillow
from ..transforms._engine.compose import ComposeBase
from ._cache import DecodedCache
from ._native import NativeDataset


class ReadSettings(NamedTuple):
    cache: DecodedCache | None = None
    apply_exif_orientation: bool = False
    allow_truncated: bool = False

    def reader(
        self, mode: _core.ReadMode = _core.ReadMode.RGB, kind: _core.Kind = _core.Kind.PICTURE
    ) -> _core.Reader:
        if not (self.cache is None or isinstance(self.cache, DecodedCache)):
            raise TypeError(f"cache must be a DecodedCache, got {self.cache!r}")
        # Pillow's switch is how programs written for torchvision opt in.
        follows_pillow = kind is _core.Kind.PICTURE and PIL.ImageFile.LOAD_TRUNCATED_IMAGES
        return _core.Reader(
            mode,
            kind,
            bool(self.apply_exif_orientation),
            bool(self.allow_truncated or follows_pillow),
            open_with_pillow,
            None if self.cache is None else self.cache._native,
        )


def evaluated(image: _core.Image) -> Any:
    return LazyImage(image, None, stays_lazy=False).eval()


class FileDataset(NativeDataset):
    _settings = ReadSettings()

    def _opened(self, reader: _core.Reader, inputs: _core.Inputs, target: Any) -> tuple[Any, Any]:
        image = reader.open_first(inputs)
        if isinstance(self.transform, ComposeBase) and self.transform._is_unchanged():
            # Its first steps decode only what they need.
            return self._transformed(LazyImage(image, None, stays_lazy=False), target)
        return self._transformed(evaluated(image), target)
