"""The libraries and processors whose results the project's tests compare with ours."""

import functools
import platform
import sys

import PIL
import PIL.features

_PILLOW, _TORCH, _TORCHVISION = "13.0.0", "2.13.0", "0.28.0"


@functools.cache
def is_pillow_tested() -> bool:
    """Other processors fuse multiply-adds, and another libjpeg upsamples in another way."""
    return (
        PIL.__version__ == _PILLOW
        and (sys.platform, platform.machine()) == ("linux", "x86_64")
        and bool(PIL.features.check_feature("libjpeg_turbo"))
    )


def is_torchvision_tested() -> bool:
    torch, torchvision = sys.modules["torch"], sys.modules["torchvision"]
    releases = [str(library.__version__).partition("+")[0] for library in (torch, torchvision)]
    return (
        releases == [_TORCH, _TORCHVISION]
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and is_pillow_tested()
    )
