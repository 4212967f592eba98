import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from cli_support import cli  # noqa: F401
from cuda_support import gpu, slow_gpu  # noqa: F401
from dataset_support import server  # noqa: F401
from hypothesis import HealthCheck, settings
from ops_support import vector_target  # noqa: F401
from PIL import Image
from storage_support import bucket  # noqa: F401
from support import photo

import pyflame_vision

# pytest put this folder on the path, where `cerebras`, `cuda` and `datasets` would pass for the
# libraries of those names.
sys.path.remove(str(Path(__file__).parent))

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def hear_ctrl_c():
    """A shell starts a background job with SIGINT ignored, and child processes inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def restore_settings():
    limits = {name: getattr(pyflame_vision.limits, name) for name in dir(pyflame_vision.limits)}
    threads = pyflame_vision.get_num_threads()
    yield
    for name, value in limits.items():
        setattr(pyflame_vision.limits, name, value)
    pyflame_vision.set_num_threads(threads)
    pyflame_vision.set_tensor_type("auto")
    pyflame_vision._core.use_vector_target("")


@pytest.fixture(scope="session")
def image_folder(tmp_path_factory):
    """Three classes of eight files, in mixed sizes, formats and colour modes."""
    root = tmp_path_factory.mktemp("images")
    rng = np.random.default_rng(0)
    kinds = [
        "RGB.jpg",
        "L.jpg",
        "CMYK.JPEG",
        "RGBA.png",
        "P.png",
        "RGB.bmp",
        "RGB.jpeg",
        "RGB.webp",
    ]
    for name in ("astronaut", "chelsea", "coffee"):
        (root / name).mkdir()
        for index, kind in enumerate(kinds):
            size = [int(side) for side in rng.integers(60, 260, 2)]
            image = photo(name).resize(size, Image.BILINEAR).convert(kind.split(".")[0])
            image.save(root / name / f"{index}{kind}", progressive=kind.endswith("jpeg"))
    return root
