"""How the accelerator reaches the processes that a program starts: spawned workers and ranks."""

import json
import os
from pathlib import Path

SETTINGS = "PYFLAME_VISION_ACCELERATE"
"""`startup/sitecustomize.py` looks for it."""
_STARTUP = str(Path(__file__).with_name("startup"))


def variables_for(verify: bool, report_folder: str | None) -> dict[str, str]:
    paths = [
        path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path != _STARTUP
    ]
    return {
        SETTINGS: json.dumps({"verify": verify, "report": report_folder}),
        "PYTHONPATH": os.pathsep.join([_STARTUP, *([] if paths == [""] else paths)]),
    }


def inherited() -> tuple[bool, str | None]:
    """Whether the process that started this one verifies, and the folder of its report."""
    settings = json.loads(os.environ.get(SETTINGS, "{}"))
    return settings.get("verify", False), settings.get("report")


def withdraw() -> None:
    os.environ.pop(SETTINGS, None)
    paths = os.environ.pop("PYTHONPATH", "").split(os.pathsep)
    if others := os.pathsep.join(path for path in paths if path != _STARTUP):
        os.environ["PYTHONPATH"] = others
