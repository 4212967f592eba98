"""The fast paths that this install lacks. Results are the same without them, only slower."""

import importlib
from pathlib import Path

import PIL.Image

from .. import _core
from .._loader.batches.shared_blocks import has_blocks
from .._samples.pillow import share_bands

_HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")


def absent_fast_paths() -> dict[str, str]:
    """Each one's name, with the cause and what it slows."""
    build, target = _core.build_facts(), _core.vector_targets()[0]
    checks = {
        "optimisation": (
            not build.is_optimised,
            "this is a debug build, so everything is many times slower",
        ),
        "vectors": (
            target in ("SCALAR", "EMU128"),
            "this processor or build has no vector target, so kernels take one value at a time "
            "and libjpeg decodes every JPEG",
        ),
        "fused multiply-add": (
            target == "SSE4",
            "this processor lacks AVX2, so kernels on floats emulate it",
        ),
        "libjpeg's vectors": (
            not build.libjpeg_has_simd,
            "libjpeg-turbo was built without SIMD, which slows encoding and unusual JPEGs",
        ),
        "Pillow's memory": (
            share_bands(PIL.Image.new("RGB", (1, 1))) is None,
            "this Pillow does not lend its pixels, so PIL images are copied in and out",
        ),
        "kept steps": (
            not _core.sees_class_changes(),
            "this Python hides changes to classes, so each call builds its steps again",
        ),
        "torch's generator": (
            _copies_torch_generator(),
            "this torch lays its generator out in another way, so each draw copies its state",
        ),
        "reused shared memory": (
            not has_blocks(),
            "this system is not Linux, so each batch of a worker process takes new memory",
        ),
        "huge pages": (
            _HUGE_PAGES.exists() and "[never]" in _HUGE_PAGES.read_text(),
            "transparent huge pages are off, so new batches and large images fault more often",
        ),
    }
    return {name: cause for name, (is_absent, cause) in checks.items() if is_absent}


def _copies_torch_generator() -> bool:
    try:
        torch = importlib.import_module("torch")
    except (ImportError, OSError):
        return False
    return not _core.reaches_torch_generator(torch.Generator())
