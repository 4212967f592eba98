"""Threads, the vector target, the image back end and the plan cache."""

from typing import NamedTuple

from .. import _core
from .errors import ValidationError


def set_num_threads(count: int) -> None:
    """Size the pool that shares out batches and large images. Results never depend on it."""
    _core.set_num_threads(count)


def get_num_threads() -> int:
    """The size of the pool.

    The default is fixed at first use. It is the least of the cores that the process may run on,
    `OMP_NUM_THREADS`, and the container's CPU quota rounded up.
    """
    return _core.get_num_threads()


def vector_target() -> str:
    """The instruction set that the kernels use on this machine, such as "AVX2"."""
    return _core.vector_targets()[0]


def get_image_backend() -> str:
    """Always "PIL": the library whose images the datasets give."""
    return "PIL"


def set_image_backend(backend: str) -> None:
    """Accepts "PIL". torchvision's other choice, "accimage", is refused."""
    if backend != get_image_backend():
        raise ValidationError(
            f"[set_image_backend] {backend!r} is not supported: datasets give 'PIL' images, "
            "which are decoded natively"
        )


class PlanCacheInfo(NamedTuple):
    hits: int
    misses: int
    entries: int
    bytes: int


def plan_cache_info() -> PlanCacheInfo:
    """Counts for the cache of tap tables and look-up tables."""
    return PlanCacheInfo(*_core.plan_cache_info())


def clear_plan_cache() -> None:
    """Empty the cache of tap tables and look-up tables, and reset its counts."""
    _core.clear_plan_cache()
