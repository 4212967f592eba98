"""`info`: what this install can do on this machine."""

import argparse
import importlib.metadata
import platform
from typing import Any

from ... import _core, cerebras, cuda
from ..._frameworks import pyflame as _pyflame
from ..._support.settings import get_num_threads, vector_target
from ..._support.version import __version__
from ...io._formats import NATIVE_FORMATS, pillow_formats
from ..fast_paths import absent_fast_paths
from ..report import Report, counted, labelled_lines

SUMMARY = "show the vector target, codecs, absent fast paths, GPUs and Cerebras SDK"
DESCRIPTION = "Print what this install can use on this machine. Add it to a bug report."

_PACKAGES = ("numpy", "pillow", "pillow-heif", "torch", "ray", "nvidia-cuda-nvrtc")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(options: argparse.Namespace) -> Report:
    native = list(NATIVE_FORMATS)
    through_pillow = sorted(set(pillow_formats()) - set(native))
    gpus, pyflame, packages = _gpus(), _pyflame.search(), _packages()
    cslc = cerebras.sdk_path()
    build, absent = _core.build_facts(), absent_fast_paths()
    facts = {
        "version": __version__,
        "python": platform.python_version(),
        "platform": platform.platform(),
        "vector_target": vector_target(),
        "threads": get_num_threads(),
        "codecs": {"native": native, "pillow": through_pillow},
        "compiler": build.compiler,
        "libraries": build.libraries,
        "absent_fast_paths": absent,
        "gpus": gpus,
        "cerebras_sdk": cslc and str(cslc),
        "pyflame": pyflame._asdict(),
        "packages": packages,
    }
    rows = [
        ("version", f"{__version__}, on Python {facts['python']}, {facts['platform']}"),
        ("vector target", f"{vector_target()}, {counted(get_num_threads(), 'thread')}"),
        ("codecs", f"{', '.join(native)}; {len(through_pillow)} more through Pillow"),
        ("built with", ", ".join([build.compiler, *map(" ".join, build.libraries.items())])),
        ("fast paths", f"{len(absent)} absent" if absent else "all present"),
        *(("  absent", f"{name}: {cause}") for name, cause in absent.items()),
        ("GPUs", gpus["count"] or f"none: {gpus['cause']}"),
        ("Cerebras SDK", cslc or "cslc is not on the PATH; wafer programs run in the interpreter"),
        ("PyFlame", pyflame.detail),
        *((name, version or "not installed") for name, version in packages.items()),
    ]
    return Report(facts, labelled_lines(rows))


def _gpus() -> dict[str, Any]:
    try:
        count = cuda.device_count()
    except cuda.CudaError as error:
        return {"count": 0, "cause": str(error)}
    return {"count": count, "cause": None if count else "the driver lists none"}


def _packages() -> dict[str, str | None]:
    versions: dict[str, str | None] = {}
    for name in _PACKAGES:
        try:
            versions[name] = importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            versions[name] = None
    return versions
