import math
import pickle

import numpy as np
import pytest
import torch
from ops_support import assert_near, both_precisions, every_target, rand, scattered
from support import run_python
from torchvision import ops as oracle

import pyflame_vision
from pyflame_vision import ValidationError, ops

LAYOUTS = {
    "planar": lambda x: x,
    "channels last": lambda x: x.contiguous(memory_format=torch.channels_last),
    "transposed": lambda x: x.transpose(2, 3),
}


def regions(count, dtype=torch.float32):
    """Some leave the image, some are inverted, and some have whole or equal corners."""
    boxes = scattered(count, 90, 50, seed=count, dtype=dtype)
    boxes[1::5] = boxes[1::5].round()
    boxes[2::7] = boxes[2::7].roll(2, 1)
    boxes[3::11, 2:] = boxes[3::11, :2]
    return torch.cat([(torch.arange(count) % 2)[:, None], boxes], 1)


@every_target
@both_precisions
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("channels", [1, 7, 32, 41])
def test_against_torchvision(channels, layout, dtype):
    features = LAYOUTS[layout](rand(2, channels, 29, 37, dtype=dtype) - 0.5)
    for count, size in ((0, 3), (1, 1), (3, (2, 5)), (60, 7)):
        rois = regions(count, dtype)
        for ratio, aligned in ((-1, False), (-1, True), (2, False), (3, True)):
            arguments = (features, rois, size, 0.5, ratio, aligned)
            assert_near(ops.roi_align(*arguments), oracle.roi_align(*arguments))
        assert_near(
            ops.roi_pool(features, rois, size, 0.5), oracle.roi_pool(features, rois, size, 0.5), 0
        )


def test_a_region_far_larger_than_the_image():
    features, rois = rand(1, 2, 3, 4) * 1e5, torch.tensor([[0, -700.5, -900, 800, 650.25]])
    assert_near(ops.roi_align(features, rois, 2), oracle.roi_align(features, rois, 2))
    huge = ops.roi_align(torch.ones(1, 1, 3, 4), torch.tensor([[0, -1e6, -1e6, 1e6, 1e6]]), 1)
    assert huge.item() == pytest.approx(4 * 5 / 4e12, rel=0.6)


def test_a_batch_of_more_than_two_billion_values():
    features = np.zeros((2050, 1, 1024, 1024), np.float32)  # Untouched pages take no memory.
    features[-1] = 7
    for pool in (ops.roi_align, ops.roi_pool):
        assert pool(features, [ops.ROI(2049, 1, 1, 9, 9)], 1).item() == 7


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_half_precision_is_computed_in_float32(dtype):
    features, rois = rand(2, 3, 20, 20).to(dtype), regions(9)
    assert ops.roi_align(features, rois, 3).equal(
        ops.roi_align(features.float(), rois, 3).to(dtype)
    )


def test_lists_modules_and_threads():
    features, boxes = rand(3, 70, 30, 30), [scattered(40), scattered(0), scattered(9, seed=1)]
    for name, arguments in (("RoIAlign", (7, 0.5, 2)), ("RoIPool", ((7, 3), 0.5))):
        ours, theirs = getattr(ops, name)(*arguments), getattr(oracle, name)(*arguments)
        assert isinstance(ours, torch.nn.Module)
        assert repr(pickle.loads(pickle.dumps(ours))) == repr(theirs)
        want = theirs(features, boxes)
        assert ours.get_output_shape(features, 49) == want.shape
        for threads in (1, 3):
            pyflame_vision.set_num_threads(threads)
            assert_near(ours(features, boxes), want)


@pytest.mark.parametrize("pool", [ops.roi_align, ops.roi_pool])
@pytest.mark.parametrize(
    ("roi", "options", "message"),
    [
        ([2, 0, 0, 1, 1], {}, "box 1 has the batch index 2, but there are 2"),
        ([-1, 0, 0, 1, 1], {}, "box 1 has the batch index -1"),
        ([0.5, 0, 0, 1, 1], {}, "box 1 has the batch index 0.5; it must be a whole number"),
        ([math.nan, 0, 0, 1, 1], {}, "box 1 has the batch index nan"),
        ([0, 0, math.nan, 1, 1], {}, "box 1 has the coordinate nan"),
        ([0, 0, 0, -math.inf, 1], {}, "box 1 has the coordinate -inf"),
        ([0, 0, 0, 1e9, 1], {}, "max_grid_coordinate"),
        ([0] * 5, {"output_size": 257}, "max_roi_output_size"),
        ([0] * 5, {"output_size": (0, 2)}, "must be positive"),
        ([0] * 5, {"spatial_scale": math.nan}, "spatial_scale is nan"),
        ([0] * 5, {"boxes": torch.zeros(10_001, 5)}, "max_rois"),
        ([0] * 5, {"boxes": torch.zeros(3, 4)}, r"\[K, 5\]"),
        ([0] * 5, {"boxes": [torch.zeros(3, 5)]}, r"image 0 must be \[L, 4\]"),
        ([0] * 5, {"input": torch.zeros(3, 4, 4)}, r"\[N, C, H, W\]"),
        ([0] * 5, {"input": torch.zeros(1, 1, 0, 4)}, "0x4"),
        ([0] * 5, {"input": torch.zeros(1, 1, 4, 4, requires_grad=True)}, "gradient"),
    ],
)
def test_bad_input(pool, roi, options, message):
    usual = {"input": rand(2, 1, 4, 4), "boxes": torch.tensor([[0.0] * 5, roi]), "output_size": 2}
    with pytest.raises(ValidationError, match=message):
        pool(**{**usual, **options})


def test_many_long_regions_take_little_memory():
    code = """
        import resource, numpy as np
        from pyflame_vision import ops
        ramp = np.arange(65_536, dtype="f").reshape(1, 1, 1, -1)
        rois = [ops.ROI(0, 0, 0, 65_535 - i, 0) for i in range(500)]
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        assert ops.roi_pool(ramp, rois, 1).ravel().tolist() == [roi.x2 for roi in rois]
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    """
    assert int(run_python(code)) < 100_000  # In kilobytes. All their taps together are 260 MB.


@pytest.mark.parametrize("kind", [ops.RoIAlign, ops.RoIPool])
def test_the_output_shape_of_each_way_to_give_regions(kind):
    as_lists = [scattered(1), scattered(2)], [ops.ROI(0, 0, 0, 1, 1)] * 3
    for rois in (*as_lists, regions(3), (3, 5), 3, np.int64(3)):
        assert kind(2).get_output_shape((2, 7, 9, 9), rois) == (3, 7, 2, 2)


def test_bad_settings_are_refused_at_once():
    with pytest.raises(ValidationError, match="sampling_ratio is 257"):
        ops.RoIAlign(2, sampling_ratio=257)
    for kind in (ops.RoIAlign, ops.RoIPool):
        with pytest.raises(ValidationError, match="spatial_scale is inf"):
            kind(2, math.inf)
