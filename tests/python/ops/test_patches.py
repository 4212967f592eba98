"""`im2patch`, `patch2im` and `Patchify`, against torch's unfold and fold."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import MEAN, STD, noise, picture

import pyflame_vision as pfv
import pyflame_vision.transforms.v2 as T
from pyflame_vision import Tensor, ValidationError, tv_tensors
from pyflame_vision.datasets import DataLoader, ImageFolder
from pyflame_vision.ops import im2patch, patch2im
from pyflame_vision.transforms.v2._patchify import Patchify

DTYPES = [torch.uint8, torch.int16, torch.bfloat16, torch.float32, torch.float64, torch.int64]


def unfolded(images, side):
    tiles = images.unfold(-2, side, side).unfold(-2, side, side).movedim(-5, -3)
    return tiles.flatten(-3).flatten(-3, -2)


@given(
    batch=st.sampled_from([(), (0,), (3,), (2, 2), (2, 1, 1, 2)]),
    channels=st.integers(1, 5),
    side=st.integers(1, 5),
    extra=st.tuples(st.integers(0, 12), st.integers(0, 12)),
    dtype=st.sampled_from(DTYPES),
    order=st.sampled_from([-1, -2, -3]),
)
def test_there_and_back(batch, channels, side, extra, dtype, order):
    height, width = side + extra[0], side + extra[1]
    images = noise(*batch, channels, height, width).to(dtype)
    if dtype == torch.int64:
        images += 2**60  # More digits than a double has.
    images = images.movedim(-3, order).contiguous().movedim(order, -3)
    patches = im2patch(images, side)
    assert patches.dtype == dtype
    assert patches.equal(unfolded(images, side))

    images[..., height - height % side :, :] = 0
    images[..., width - width % side :] = 0
    assert patch2im(patches, (height, width), side).equal(images)
    assert patch2im(patches.mT.contiguous().mT, (channels, height, width), side).equal(images)


def test_patch2im_is_the_gradient():
    image = noise(1, 3, 9, 14, dtype=torch.float32).requires_grad_()
    patches = torch.nn.functional.unfold(image, 4, stride=4).mT
    assert im2patch(image.detach(), 4).equal(patches)
    upstream = noise(*patches.shape, dtype=torch.float32, seed=1)
    patches.backward(upstream)
    assert patch2im(upstream, (9, 14), 4).equal(image.grad)


def test_the_framework_is_kept_and_strips_agree():
    pfv.set_num_threads(3)
    image = noise(3, 700, 610)
    for source in (image.numpy()[:, ::-1], Tensor(image.flip(1))):
        patches = im2patch(source, 14)
        assert type(patches) is type(source)
        assert np.array_equal(patches, unfolded(image.flip(1), 14))


@pytest.mark.parametrize("side", [4, 8, 14, 16])
def test_the_usual_patch_sizes_into_any_strides(side):
    image = noise(3, 112, 112, dtype=torch.float32)
    want = unfolded(image, side)
    chain = pfv.pipe(image, layout="CHW").apply(Patchify(side))
    assert chain.run().equal(want)
    assert chain.run(out=torch.empty(want.shape[::-1]).T).equal(want)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: im2patch(noise(3, 4, 4), 0), "must be positive"),
        (lambda: im2patch(noise(3, 4, 9), 5), "larger than the image, 4x9"),
        (lambda: im2patch(noise(4), 1), "not an image"),
        (lambda: patch2im(noise(3, 12), (4, 4), 2), r"\[..., 4, C \* 4\], got \[3, 12\]"),
        (lambda: patch2im(noise(4, 13), (4, 4), 2), r"got \[4, 13\]"),
        (lambda: patch2im(noise(4, 12), (2, 4, 4), 2), "do not make images"),
        (lambda: patch2im(noise(4, 0), (4, 4), 2), "at least one channel"),
        (lambda: Patchify(-1), "must be positive"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValidationError, match=message):
        call()


def test_patchify_takes_every_kind():
    image = picture(8, 12)
    planes = T.PILToTensor()(image)
    for source in (image, np.asarray(image), planes, tv_tensors.Image(planes)):
        assert np.array_equal(Patchify(4)(source), unfolded(planes, 4))
    mask = tv_tensors.Mask(planes[0])
    patches, kept = Patchify(4)(tv_tensors.Image(planes), mask)
    assert type(patches) is torch.Tensor
    assert kept is mask
    assert pfv.pipe([np.asarray(image)] * 2).apply(Patchify(4)).run().shape == (2, 6, 48)


STEPS = [T.Resize((33, 40)), T.RandomVerticalFlip(1), T.ToTensor(), T.Normalize(MEAN, STD)]


def test_patchify_fuses_into_the_store():
    image = picture(50, 60)
    fused = T.Compose([*STEPS, Patchify(8)])
    assert fused(image).equal(unfolded(T.Compose(STEPS)(image), 8))
    assert "stored as patches of 8x8, [20, 192]" in fused.explain(image)
    assert fused(pfv.lazy(image)).shape == (20, 192)


@pytest.mark.parametrize(
    "after",
    [T.CenterCrop(4), T.RandomHorizontalFlip(0), T.RandomVerticalFlip(1), Patchify(2), abs],
    ids=["crop", "skipped", "flip", "again", "callable"],
)
@pytest.mark.parametrize("shape", [(1, 4, 4), (2, 3, 8, 6)])
def test_a_later_step_sees_the_patches(after, shape):
    images = noise(*shape)
    assert T.Compose([Patchify(2), after])(images).equal(after(unfolded(images, 2)))


def test_the_loader_stores_patches(image_folder):
    def first_batch(steps):
        return next(iter(DataLoader(ImageFolder(image_folder, T.Compose(steps)), batch_size=8)))[0]

    assert first_batch([*STEPS, Patchify(8)]).equal(unfolded(first_batch(STEPS), 8))
