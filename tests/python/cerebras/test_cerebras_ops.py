"""The wafer programs of grid_sample, roi_align and nms, against the CPU's."""

import numpy as np
import pytest
from wafer_support import result_of_folder, run_folder

from pyflame_vision import ValidationError, cerebras, ops


def floats(*shape, low=0.0, high=1.0, seed=0):
    return np.random.default_rng(seed).uniform(low, high, shape).astype(np.float32)


def boxes_and_scores(count, side):
    corners = floats(count, 2, high=side).round()
    boxes = np.hstack([corners, corners + floats(count, 2, high=30, seed=1).round()])
    return boxes, floats(count, seed=2).round(2)


def regions():
    inside = np.hstack(
        [np.arange(6).reshape(6, 1) % 2, np.sort(floats(6, 2, 2, high=90), 1).reshape(6, 4)]
    )
    awkward = [[1, -30, -30, 200, 200], [0, 5, 5, 5, 5], [0, 300, 300, 320, 320], [1, 60, 50, 9, 4]]
    return np.vstack([inside, awkward]).astype(np.float32)


def on_wafer(op, first, second, **options):
    return cerebras.compile(op, first.shape, **options).run(first, second, executor="interpreter")


def assert_same(got, want):
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-5)


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("scattered", [False, True])
def test_grid_sample(mode, padding, scattered):
    op, image = ops.GridSample(mode, padding, align_corners=scattered), floats(2, 9, 61, 70)
    theta = np.array([[[0.3, 0.1, 0.8], [-0.1, 0.2, 0]], [[0, 0.3, 0], [0.3, 0, -0.9]]], np.float32)
    grid = (
        floats(2, 13, 11, 2, low=-2, high=2)
        if scattered
        else ops.affine_grid(theta, (2, 9, 13, 11))
    )
    assert_same(on_wafer(op, image, grid, grid=(2, 3)), op(image, grid))


@pytest.mark.parametrize(
    "op", [ops.RoIAlign(7, 0.5, 2), ops.RoIAlign((3, 19), 0.5, -1, True), ops.RoIAlign(1)], ids=repr
)
@pytest.mark.parametrize("arch", ["wse2", "wse3"])
def test_roi_align(op, arch):
    features = floats(2, 21, 40, 50)
    assert_same(on_wafer(op, features, regions(), arch=arch), op(features, regions()))


@pytest.mark.parametrize(("count", "side"), [(0, 9), (1, 9), (131, 60), (1500, 400)])
@pytest.mark.parametrize("threshold", [0, 0.25, 0.7])
def test_nms(count, side, threshold):
    op, (boxes, scores) = ops.NMS(threshold), boxes_and_scores(count, side)
    assert_same(on_wafer(op, boxes, scores, grid=(2, 2)), op(boxes, scores))


def test_roi_align_reads_no_pixel_between_its_samples():
    features, op = floats(1, 1, 30, 30), ops.RoIAlign(2, 1, 2)
    features[0, 0, 6, 6] = np.nan
    region = np.float32([[0, 0, 0, 24, 24]])
    assert np.isfinite(op(features, region)).all()
    assert_same(on_wafer(op, features, region), op(features, region))


def test_nothing_to_do():
    features = floats(1, 2, 5, 5)
    assert on_wafer(ops.RoIAlign(2), features, floats(0, 5)).shape == (0, 2, 2, 2)
    assert on_wafer(ops.GridSample(), features, floats(1, 0, 3, 2)).shape == (1, 2, 0, 3)


def test_bad_inputs_are_refused_as_on_the_cpu():
    features = floats(1, 2, 5, 5)
    with pytest.raises(ValidationError, match="the grid holds nan"):
        on_wafer(ops.GridSample(), features, floats(1, 2, 2, 2) * np.nan)
    with pytest.raises(ValidationError, match="batch index 3"):
        on_wafer(ops.RoIAlign(2), features, np.array([[3, 0, 0, 1, 1]], np.float32))
    with pytest.raises(ValidationError, match="scores has the shape"):
        on_wafer(ops.NMS(), floats(3, 4), floats(2))


@pytest.mark.parametrize(
    ("op", "inputs"),
    [
        (ops.GridSample("bicubic"), (floats(2, 2, 60, 60), floats(2, 5, 6, 2, low=-1))),
        (ops.RoIAlign(9, 0.5), (floats(2, 3, 40, 50), regions())),
        (ops.NMS(0.3), boxes_and_scores(200, 60)),
    ],
    ids=["grid_sample", "roi_align", "nms"],
)
def test_a_saved_call(op, inputs, tmp_path):
    cerebras.compile(op, inputs[0].shape, grid=(2, 2)).save(tmp_path / "op", *inputs)
    assert_same(result_of_folder(tmp_path / "op"), op(*inputs))


def test_an_op_saved_without_inputs_has_no_job(tmp_path):
    cerebras.compile(ops.NMS(), (10, 4)).save(tmp_path / "op")
    assert "saved with its inputs" in run_folder(tmp_path / "op").stderr
