"""The libraries and processors whose results the project's tests compare with ours."""

import functools
import itertools
import platform
import sys

import numpy as np
import PIL
import PIL.features
import PIL.Image

from .. import _core
from .._samples.recipes import applied
from . import session, strides

_PILLOW, _TORCH, _TORCHVISION = "13.0.0", "2.13.0", "0.28.0"
ROUNDS_OTHERWISE = "this version or processor rounds in another way"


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


# A result in bytes hides nearly every difference in the floats behind it, so comparing one call
# proves little. These look at the floats. 12 - 1.1 * 10 is 1, or just below if it is rounded once.


@functools.cache
def pillow_rounds_as_we_do() -> bool:
    first, second = (PIL.Image.new("L", (1, 1), level) for level in (12, 2))
    return PIL.Image.blend(first, second, 1.1).getpixel((0, 0)) == 1


@functools.cache
def torch_rounds_as_we_do() -> bool:
    if is_torchvision_tested():
        return True
    torch = sys.modules["torch"]
    noise = torch.from_numpy(np.random.default_rng(0).random((3, 40, 50), np.float32))
    image = _core.Image(strides.shared(noise), _core.Kind.TENSOR)
    for mode, size in itertools.product(("bilinear", "bicubic"), ([9, 23], [61, 67])):
        step = _core.Resize(_core.Api.V1, size, _core.Interpolation[mode.upper()], None, True)
        theirs = torch.nn.functional.interpolate(noise[None], size, mode=mode, antialias=True)
        if not torch.equal(strides.computed(applied(step, image), (2, 1, 0)), theirs[0]):
            return False
    return bool(torch.full([64], 12.0).add(torch.full([64], -10.0), alpha=1.1).max() < 1)


@functools.cache
def v2_resizes_bytes_as_we_do(mode: str) -> bool:
    """On some processors it goes through floats. A run's first images may need no resizing."""
    if is_torchvision_tested():
        return True
    torch, kernels = sys.modules["torch"], sys.modules["torchvision.transforms.v2.functional"]
    noise = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (3, 40, 50), np.uint8))
    image, size = _core.Image(strides.shared(noise), _core.Kind.TENSOR), [23, 61]
    step = _core.Resize(_core.Api.V2, size, _core.Interpolation[mode.upper()], None, True)
    theirs = session.unaided(kernels.resize_image, noise, size, kernels.InterpolationMode(mode))
    return bool(torch.equal(strides.computed(applied(step, image), (2, 1, 0)), theirs))
