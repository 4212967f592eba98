"""The options of a Compose that change pixels."""

import numpy as np
import pytest
from PIL import Image
from support import (
    assert_close,
    noise,
    photo,
    picture,
    seeded,
)

import pyflame_vision.transforms as T
from pyflame_vision import lazy, tv_tensors
from pyflame_vision.transforms import v2


@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "box", "hamming", "lanczos"])
@pytest.mark.parametrize("size", [(31, 77), (200, 33), (5, 300)])
def test_pillow_exact(mode, size):
    image, resize = picture(97, 120), T.Resize(size, T.InterpolationMode(mode))
    want = image.resize(size[::-1], Image.Resampling[mode.upper()])
    assert_close(T.Compose([resize], pillow_exact=True)(image), want)
    assert_close(T.Compose([resize], pillow_exact=True)(np.array(image)), np.array(want))


def test_merged_resizes_are_one_stage_and_close():
    steps = [
        v2.Resize(300),
        v2.RandomHorizontalFlip(1),
        v2.RandomResizedCrop(99),
        v2.RandomVerticalFlip(1),
        v2.Resize(70),
    ]
    merged = v2.Compose(steps, merge_resamples=True)
    assert merged(lazy(photo())).explain().count("filter") == 2
    assert_close(seeded(0, merged, photo())[0], seeded(0, v2.Compose(steps), photo())[0], (2, 0.4))


def test_merged_warps_undo_each_other():
    there_and_back = [v2.RandomRotation((angle, angle), "bilinear") for angle in (20, -20)]
    image = noise(3, 40, 40)
    assert_close(v2.Compose(there_and_back, merge_resamples=True)(image), image)


def test_warps_do_not_merge_beside_a_mask():
    steps = [v2.RandomRotation((angle, angle)) for angle in (45, -45)]
    sample = noise(3, 20, 20), tv_tensors.Mask(noise(20, 20))
    for pair in zip(
        v2.Compose(steps, merge_resamples=True)(*sample), v2.Compose(steps)(*sample), strict=True
    ):
        assert_close(*pair)
