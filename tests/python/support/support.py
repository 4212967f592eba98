"""Inputs and comparisons that the tests share."""

import functools
import io
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import skimage
import torch
import torchvision.transforms
import torchvision.transforms.v2
from PIL import Image

import pyflame_vision.transforms
import pyflame_vision.transforms.v2

ROOT = Path(__file__).resolve().parents[3]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the outside test files are absent")

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

# (ours, torchvision's)
APIS = {
    "v1": (pyflame_vision.transforms, torchvision.transforms),
    "v2": (pyflame_vision.transforms.v2, torchvision.transforms.v2),
}
both_apis = pytest.mark.parametrize("api", APIS)

# (largest, mean) difference in 8-bit levels
EXACT = (0, 0)


@functools.cache
def photo(name="astronaut"):
    return Image.open(Path(skimage.__file__).parent / "data" / f"{name}.png").convert("RGB")


def noise(*shape, dtype=torch.uint8, seed=0):
    generator = torch.Generator().manual_seed(seed)
    if dtype.is_floating_point:
        return torch.rand(shape, generator=generator).to(dtype)
    return torch.randint(torch.iinfo(dtype).max + 1, shape, generator=generator).to(dtype)


def picture(height, width, mode="RGB", seed=0):
    pixels = noise(height, width, 4, seed=seed).numpy()
    return Image.fromarray(pixels if "A" in mode else pixels[..., :3].copy()).convert(mode)


def encoded(image, format="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def values(image):
    if isinstance(image, torch.Tensor):
        image = image.as_subclass(torch.Tensor).double()
    return np.asarray(image).astype(np.float64)


def assert_close(got, want, tolerance=EXACT):
    """The same type, dtype and shape, and values within a tolerance."""
    if isinstance(want, Image.Image):
        assert isinstance(got, Image.Image)
        assert got.mode == want.mode
    else:
        assert type(got).__name__ == type(want).__name__
        assert isinstance(got, torch.Tensor) == isinstance(want, torch.Tensor)
        assert got.dtype == want.dtype
    got, want = values(got), values(want)
    assert got.shape == want.shape
    if want.size:
        error = np.abs(got - want)
        assert error.max() <= tolerance[0]
        assert error.mean() <= tolerance[1]


def seeded(seed, function, *args):
    """The result under a torch seed, and the generator's state afterwards."""
    torch.manual_seed(seed)
    return function(*args), torch.get_rng_state()


def assert_matches(api, make, image, tolerance=EXACT, seeds=(0,)):
    """`make(module)` gives the same result, and draws, with our module as with torchvision's."""
    ours, theirs = (make(module) for module in APIS[api])
    for seed in seeds:
        got, our_state = seeded(seed, ours, image)
        want, their_state = seeded(seed, theirs, image)
        assert_close(got, want, tolerance)
        assert torch.equal(our_state, their_state)


def run_python(code, *args):
    """Run code in a new interpreter, where torch is not yet imported; return what it printed."""
    return _output_of(["-c", textwrap.dedent(code), *args], os.environ)


def run_program(name, *args, **variables):
    """The same for a file in programs/, which may import the modules beside this one."""
    here = Path(__file__).parent
    path = os.pathsep.join(filter(None, [str(here), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path, **variables}
    return _output_of([here.parent / "programs" / name, *args], environment)


def _output_of(arguments, environment):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=280, check=False, env=environment
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
