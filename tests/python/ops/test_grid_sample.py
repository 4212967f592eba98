import math

import numpy as np
import pytest
import torch
from ops_support import assert_near, both_precisions, every_target, rand
from torch.nn import functional as oracle

import pyflame_vision
from pyflame_vision import ValidationError, ops

MODES, PADDINGS = ["bilinear", "nearest", "bicubic"], ["zeros", "border", "reflection"]


@every_target
@both_precisions
@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("mode", MODES)
def test_against_torch(mode, padding, align_corners, dtype):
    for size in ((1, 1), (1, 5), (2, 2), (9, 16), (300, 511)):
        image = rand(2, 3, *size, dtype=dtype)
        noise = rand(2, 11, 13, 2, seed=1, dtype=dtype) * 2 - 1
        on_pixels = (noise * 24).round() / 16
        for grid in (noise * 0.8, noise * 1.2, noise * 40, on_pixels, noise[:, :1, :1]):
            for view in (image, image.contiguous(memory_format=torch.channels_last)):
                arguments = (view, grid, mode, padding, align_corners)
                assert_near(ops.grid_sample(*arguments), oracle.grid_sample(*arguments))


@pytest.mark.parametrize("mode", MODES)
def test_what_lies_outside_is_zero_beside_a_nan(mode):
    image, grid = torch.full((1, 1, 4, 4), math.nan), torch.full((1, 1, 3, 2), 5.0)
    assert not ops.grid_sample(image, grid, mode).any()


def test_views_halves_threads_and_nothing():
    image, grid = rand(2, 3, 40, 50), rand(2, 90, 70, 2) * 2 - 1
    want = oracle.grid_sample(image, grid, align_corners=False)
    pyflame_vision.set_num_threads(3)
    mirrored = image.flip(3).numpy()[..., ::-1]
    assert_near(torch.from_numpy(ops.grid_sample(mirrored, np.asfortranarray(grid))), want)
    sample = ops.GridSample()
    assert sample(image.half(), grid).equal(sample(image.half().float(), grid).half())
    assert sample(image[:0], grid[:0]).shape == sample.get_output_shape((0, 3, 40, 50), grid[:0])
    assert sample(image, grid[:, :0]).shape == (2, 3, 0, 70)


@both_precisions
@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("size", [(2, 3, 7, 300), (2, 1, 1, 2)])
@pytest.mark.filterwarnings("ignore:Since version 1.3.0")
def test_affine_grid(size, align_corners, dtype):
    theta = rand(2, 2, 3, dtype=dtype) * 2 - 1
    assert_near(
        ops.affine_grid(theta, size, align_corners), oracle.affine_grid(theta, size, align_corners)
    )


@both_precisions
@pytest.mark.parametrize("value", [math.nan, -math.inf, 2e6])
def test_a_wild_grid_value_is_named(value, dtype):
    grid = torch.zeros(2, 50, 61, 2, dtype=dtype)
    grid[1, 49, 60, 1] = value
    with pytest.raises(ValidationError, match=r"holds (nan|-inf|2e\+06) at .1, 49, 60, 1"):
        ops.grid_sample(rand(2, 1, 4, 4, dtype=dtype), grid)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.GridSample("area"), "mode 'area' is not one of"),
        (lambda: ops.GridSample(padding_mode="wrap"), "padding_mode 'wrap'"),
        (lambda: ops.grid_sample(rand(2, 1, 4, 4), rand(1, 2, 2, 2)), r"must be \[2, H, W, 2\]"),
        (lambda: ops.grid_sample(rand(1, 1, 2, 4, 4), rand(1, 2, 2, 2, 3)), r"\[N, C, H, W\]"),
        (lambda: ops.grid_sample(rand(1, 1, 4, 4), rand(1, 1, 4097, 2)), "max_grid_sample_size"),
        (lambda: ops.affine_grid(rand(1, 2, 3), (1, 1, 9, 10**9)), "max_grid_sample_size"),
        (lambda: ops.affine_grid(rand(1, 3, 3), (1, 1, 9, 9)), r"theta must be \[1, 2, 3\]"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValidationError, match=message):
        call()


def test_affine_grid_names_a_size_that_is_one_number():
    with pytest.raises(ValidationError, match=r"size must be \(N, C, H, W\), got \[5\]"):
        ops.affine_grid(rand(1, 2, 3), 5)
