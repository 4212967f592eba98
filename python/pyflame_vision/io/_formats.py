"""Which formats can be read, and which one a name or a path asks for."""

import functools
import importlib.util
import os
from collections.abc import Iterable

import PIL.Image

from .. import _core
from .._support.errors import ValidationError

NATIVE_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF")
_OTHER_NAMES = {"JPG": "JPEG", "MPO": "JPEG", "TIF": "TIFF", "HEIC": "HEIF"}
# EPS starts Ghostscript, and IPTC opens what it wraps in any format. Pillow only recognises the
# others, and leaves their pixels to the system or to a handler.
_NEVER_OPENED = frozenset({"EPS", "IPTC", "WMF", "BUFR", "GRIB", "HDF5", "MPEG"})
# Animations, and endings that far more often name something that is no image.
_MOSTLY_OTHER_FILES = frozenset({".fli", ".flc", ".avifs", ".heics", ".heifs", ".fit"})


def named_format(op: str, name: object) -> str:
    """Pillow's name for a format that is given by its name or by a file's ending."""
    if isinstance(name, str):
        bare = name.upper().removeprefix(".")
        bare = "JPEG" if bare == "JPG" else bare
        if bare in _core.ImageFormat.__members__:
            return bare
        endings = PIL.Image.registered_extensions()
        format = bare if bare in PIL.Image.SAVE else endings.get(f".{bare.lower()}", "")
        if format in PIL.Image.SAVE:
            return format
    raise ValidationError(f"[{op}] {name!r} names no format to write")


def format_of_path(op: str, path: str) -> str:
    try:
        return named_format(op, os.path.splitext(path)[1])
    except ValidationError:
        raise ValidationError(f"[{op}] the ending of {path!r} names no format to write") from None


@functools.cache
def _load_plugins() -> None:
    PIL.Image.preinit()  # So that the common formats are tried first.
    PIL.Image.init()
    if importlib.util.find_spec("pillow_heif") is not None and "HEIF" not in PIL.Image.OPEN:
        importlib.import_module("pillow_heif").register_heif_opener()


def pillow_formats() -> list[str]:
    """The formats that Pillow may try for us, in its own order."""
    _load_plugins()
    return [format for format in PIL.Image.ID if format not in _NEVER_OPENED]


def allowed_formats(op: str, formats: Iterable[str]) -> list[str]:
    """Pillow's names for the argument `formats`."""
    if isinstance(formats, str | bytes) or not isinstance(formats, Iterable):
        raise TypeError(f"[{op}] formats must be a list of names or None, got {formats!r}")
    names = []
    for given in formats:
        name = str(given).upper().removeprefix(".")
        name = _OTHER_NAMES.get(name, name)
        if name not in (*NATIVE_FORMATS, "HEIF") and name not in pillow_formats():
            raise ValidationError(f"[{op}] {given!r} in formats names no format that can be read")
        names.append(name)
    if not names:
        raise ValidationError(f"[{op}] formats is empty; None allows every format")
    return names


def decodable_extensions() -> tuple[str, ...]:
    """The endings of still images that can be decoded, in lower case and with the dot.

    HEIC's are always there, so that such a file is not passed over: its error says what to install.
    """
    formats = {*pillow_formats(), "MPO"}
    endings = {
        end for end, format in PIL.Image.registered_extensions().items() if format in formats
    }
    return tuple(sorted(endings - _MOSTLY_OTHER_FILES | {".heic", ".heif", ".webp"}))
