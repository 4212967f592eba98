"""Not a conftest.py, which pytest would also load where the package is not installed."""

import numpy as np
import pytest
from dataset_support import server  # noqa: F401
from PIL import Image
from storage_support import bucket  # noqa: F401


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Two classes of four files. Pillow decodes the GIFs for us."""
    root = tmp_path_factory.mktemp("photos")
    random = np.random.default_rng(0)
    for label in ("cats", "dogs"):
        (root / label).mkdir()
        for name in ("a.jpg", "b.png", "c.webp", "d.gif"):
            blotches = Image.fromarray(random.integers(0, 256, (40, 50, 3), "u1"))
            blotches.resize(random.integers(200, 300, 2).tolist()).save(root / label / name)
        (root / label / "d.gif").rename(root / label / "d.png")
    return root
