"""Which format a name or a path asks for."""

import os

import PIL.Image

from .. import _core
from .._errors import ValidationError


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
