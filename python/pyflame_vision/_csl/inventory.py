"""Which forms of CSL a folder's program uses."""

import os
import subprocess
from pathlib import Path

from .._support.errors import ValidationError
from .compiler import parse

# Sources a script with commands that do nothing but print cslc's arguments.
_LISTEN = r"""
exec 3>&1 >/dev/null
cslc() { printf '%s\0' "$PWD" "$@" >&3; printf '\1' >&3; }
cs_python() { :; }
. "$0"
"""


def forms(folder: str | os.PathLike[str]) -> set[str]:
    """The forms in all that the folder's `*.sh` scripts give to `cslc`. It runs those scripts."""
    found: set[str] = set()
    for script in Path(folder).resolve().glob("*.sh"):
        calls = subprocess.check_output(["bash", "-c", _LISTEN, script], cwd=folder)
        for call in os.fsdecode(calls).split("\0\1")[:-1]:
            place, *arguments = call.split("\0")
            found.update(parse(arguments)[0].compile(Path(place)).forms)
    if not found:
        raise ValidationError(f"[csl] no script in {folder} calls cslc")
    return found
