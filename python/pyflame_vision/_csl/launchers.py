"""The `cslc` and `cs_python` commands."""

import os
import shlex
import sys
from pathlib import Path

SEED_VARIABLE = "PYFLAME_VISION_CSL_SEED"
STARVE_VARIABLE = "PYFLAME_VISION_CSL_STARVE"

_HERE = Path(__file__).resolve().parent
_COMPILE = "from pyflame_vision._csl.compiler import main; raise SystemExit(main())"


def _write_launcher(path: Path, imports: list[Path], arguments: list[str]) -> None:
    search = shlex.quote(os.pathsep.join(map(str, imports)))
    path.write_text(
        "#!/bin/sh\n"
        f'export PYTHONPATH={search}"${{PYTHONPATH:+:$PYTHONPATH}}"\n'
        f'exec {shlex.join([sys.executable, *arguments])} "$@"\n'
    )
    path.chmod(0o755)


def environment(folder: str | os.PathLike[str]) -> dict[str, str]:
    """Writes `cslc` and `cs_python` into `folder`; returns `os.environ` with it first in `PATH`.

    In that environment, `PYFLAME_VISION_CSL_SEED` picks the order of tasks, and
    `PYFLAME_VISION_CSL_STARVE=1` makes it an unfair one.
    """
    folder = Path(folder).resolve()
    if os.pathsep in str(folder):
        raise ValueError(f"{folder} cannot be in PATH, because it has a '{os.pathsep}'")
    folder.mkdir(parents=True, exist_ok=True)
    packages = _HERE.parent.parent
    _write_launcher(folder / "cslc", [packages], ["-P", "-c", _COMPILE])
    _write_launcher(folder / "cs_python", [_HERE / "sdk", packages], [])
    return {**os.environ, "PATH": f"{folder}{os.pathsep}{os.environ.get('PATH', os.defpath)}"}
