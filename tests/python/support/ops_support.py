"""Inputs and comparisons for the detection ops."""

import pytest
import torch

from pyflame_vision import _core


@pytest.fixture(params=_core.vector_targets())
def vector_target(request):
    _core.use_vector_target(request.param)


every_target = pytest.mark.usefixtures("vector_target")
both_precisions = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)


def rand(*shape, seed=0, dtype=torch.float32):
    return torch.rand(shape, generator=torch.Generator().manual_seed(seed), dtype=dtype)


def scattered(count, span=100, side=30, seed=0, dtype=torch.float32):
    values = rand(count, 4, seed=seed, dtype=dtype)
    corner = values[:, :2] * span - span / 4
    return torch.cat([corner, corner + values[:, 2:] * side], 1)


def assert_near(got, want, scale=1.0):
    """Within 1e-5 of the input's range; doubles are held to much more."""
    tolerance = 1e-11 if want.dtype == torch.float64 else 1e-5
    torch.testing.assert_close(got, want, rtol=0, atol=tolerance * scale)
