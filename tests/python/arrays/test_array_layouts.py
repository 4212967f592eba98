"""Where a NumPy array's channels are taken to be."""

import numpy as np
import pytest
import torch
import torchvision.transforms as theirs

import pyflame_vision as pv
import pyflame_vision.transforms as T
from pyflame_vision import io, tv_tensors, utils
from pyflame_vision.transforms import v2

FLIP = v2.RandomHorizontalFlip(1)
STEPS = [
    FLIP,
    v2.Resize(9),
    v2.CenterCrop(3),
    v2.RandomRotation(30),
    v2.Grayscale(),
    v2.RandomErasing(1, inplace=True),
    v2.Patchify(4),
    v2.Compose([v2.CenterCrop(4), v2.Lambda(lambda x: x), FLIP]),
]


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("step", STEPS, ids=lambda step: type(step).__name__)
@pytest.mark.parametrize("shape", [(3, 12, 16), (2, 3, 12, 16), (1, 12, 16)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_a_channels_first_array_gives_what_its_tensor_gives(step, shape, dtype):
    image = noise(*shape).astype(dtype)
    torch.manual_seed(0)
    wanted = step(torch.tensor(image)).numpy()
    calls = (step, lambda x: step({"image": x})["image"], lambda x: step(pv.lazy(x)).numpy())
    for call in calls:
        torch.manual_seed(0)
        result = call(image.copy())
        assert type(result) is np.ndarray
        assert np.array_equal(result, wanted)


@pytest.mark.parametrize(
    ("shape", "axis"), [((4, 5, 5), 2), ((5, 5, 5), 1), ((3, 4, 9), 1), ((3, 9, 4), 1)]
)
def test_the_edges_of_the_rule(shape, axis):
    assert np.array_equal(FLIP(noise(*shape)), np.flip(noise(*shape), axis))


@pytest.mark.parametrize(
    ("layout", "shape", "axis"), [("HWC", (2, 3, 8, 9), -2), ("CHW", (2, 7, 8, 9), -1)]
)
def test_a_stated_layout_holds_for_slices_and_results(layout, shape, axis):
    batch = noise(*shape)
    stated = pv.with_layout(batch, layout)
    assert np.shares_memory(stated, batch)
    assert np.array_equal(FLIP(stated[1]), np.flip(batch[1], axis))
    assert np.array_equal(FLIP(FLIP(stated)), batch)
    assert np.array_equal(FLIP(stated, per_sample=True), np.flip(batch, axis))
    assert np.array_equal(FLIP(pv.lazy(stated)).numpy(), np.flip(batch, axis))
    planes = batch[0] if layout == "CHW" else np.moveaxis(batch[0], -1, 0)
    assert np.array_equal(v2.ToImage()(stated[0]), planes)


def test_a_result_that_looks_like_the_other_layout_is_not_misread():
    bands = noise(9, 9, 20)
    strip = v2.functional.crop(bands, 0, 0, 3, 9)
    assert np.array_equal(FLIP(strip), bands[:3, ::-1])


def test_conversions_keep_torchvisions_rule():
    image = noise(3, 12, 16)
    assert torch.equal(T.ToTensor()(image), theirs.ToTensor()(image))
    assert v2.ToImage()([image])[0].shape == v2.ToImage()(pv.lazy(image)).shape == (16, 3, 12)
    fused = T.Compose([T.RandomHorizontalFlip(1), T.ToTensor()])
    for _ in range(3):
        assert torch.equal(fused(image), theirs.ToTensor()(image[..., ::-1].copy()))
    with pytest.raises(pv.ValidationError, match="at most 4 channels"):
        T.ToPILImage()(image)
    with pytest.raises(pv.ValidationError, match="with_layout"):
        v2.RandomApply([v2.ToImage()], p=1)(image)


def test_boxes_files_and_grids_follow_the_rule():
    image = noise(3, 12, 16)
    boxes = tv_tensors.BoundingBoxes([[0, 0, 2, 2]], format="XYXY", canvas_size=(12, 16))
    assert v2.RandomCrop(8)(image, boxes)[0].shape == (3, 8, 8)
    assert v2.functional.get_dimensions(image) == [3, 12, 16]
    assert np.array_equal(io.decode_image(io.encode_png(image)), image)
    assert np.array_equal(utils.make_grid([image] * 2), utils.make_grid([torch.tensor(image)] * 2))


def test_with_layout_refuses_what_has_none():
    with pytest.raises(pv.ValidationError, match="'NCHW' is not"):
        pv.with_layout(noise(3, 4, 4), "NCHW")
    with pytest.raises(pv.ValidationError, match="no axis of channels"):
        pv.with_layout(noise(4, 4), "CHW")
    with pytest.raises(TypeError, match="NumPy array"):
        pv.with_layout(torch.ones(3, 4, 4), "HWC")
