"""Generators of a transform's own, draws for each sample, and the log of draws."""

import pickle

import pytest
import torch
from support import (
    APIS,
    assert_close,
    both_apis,
    noise,
    seeded,
)

import pyflame_vision.transforms as T
from pyflame_vision import Generator, ValidationError, tv_tensors
from pyflame_vision.transforms import v2


def crop_and_jitter(**options):
    return v2.Compose([v2.RandomCrop(9), v2.ColorJitter(0.5, 0.5)], **options)


@pytest.mark.parametrize("make", [Generator, lambda seed: torch.Generator().manual_seed(seed)])
def test_a_given_generator_replaces_the_global_one(make):
    image = noise(3, 30, 30)
    want, _ = seeded(5, crop_and_jitter(), image)
    for call in (
        lambda: crop_and_jitter()(image, generator=make(5)),
        lambda: crop_and_jitter(generator=make(5))(image),
        lambda: v2.Compose([crop_and_jitter().set_seed(5)])(image),
        lambda: pickle.loads(pickle.dumps(crop_and_jitter(generator=make(5))))(image),
    ):
        got, state = seeded(0, call)
        assert_close(got, want)
        assert torch.equal(state, seeded(0, int)[1])


def test_per_sample_equals_a_loop():
    batch, chain = noise(5, 3, 20, 20), crop_and_jitter()
    want, _ = seeded(1, lambda: torch.stack([chain(image) for image in batch]))
    assert_close(seeded(1, lambda: chain(batch, per_sample=True))[0], want)
    with pytest.raises(ValidationError, match="do not stack"):
        v2.RandomResize(2, 19)(batch, per_sample=True, generator=Generator(0))
    with pytest.raises(ValidationError, match="takes a batch"):
        chain(batch[0], per_sample=True)


@both_apis
def test_the_last_draws_reproduce_the_result(api):
    M, image = APIS[api][0], noise(3, 30, 30)
    crop, flip, turn, jitter = (
        M.RandomCrop(9),
        M.RandomHorizontalFlip(1),
        M.RandomRotation(40),
        M.ColorJitter(0.5),
    )
    assert turn.last_angle is None
    got = M.Compose([crop, flip, M.RandomApply([turn], 1), jitter])(image)
    F = M.functional
    turned = F.rotate(F.hflip(F.crop(image, *crop.last_crop)), turn.last_angle, fill=0)
    assert_close(got, F.adjust_brightness(turned, jitter.last_brightness))
    assert (flip.last_applied, jitter.last_hue) == (True, None)
    policy = M.RandAugment(3)
    policy(image)
    assert len(policy.last_ops) == len(policy.last_magnitudes) == 3


def test_get_output_shape_leaves_no_trace():
    crop = T.RandomCrop(224).set_seed(1)
    chain = T.Compose([T.Resize(256), crop, T.Grayscale(), T.ToTensor(), T.Normalize([0], [1])])
    assert chain.get_output_shape((8, 3, 375, 500)) == (8, 1, 224, 224)
    assert T.Normalize([0], [1]).get_output_shape((3, 4, 5)) == (3, 4, 5)
    assert crop.last_crop is None
    assert crop._generator.get_state() == Generator(1).get_state()


def test_per_sample_moves_masks_along_and_leaves_labels():
    images, labels = noise(4, 3, 20, 20), torch.arange(4)
    moved, masks, same = v2.RandomCrop(5)(
        images, tv_tensors.Mask(images[:, 0]), labels, per_sample=True, generator=Generator(1)
    )
    assert_close(moved, v2.RandomCrop(5)(images, per_sample=True, generator=Generator(1)))
    assert isinstance(masks, tv_tensors.Mask)
    assert masks.equal(moved[:, 0])
    assert same is labels


def test_a_subclass_takes_a_generator():
    subclass, image = type("Mine", (v2.RandomCrop,), {}), noise(3, 30, 30)
    assert_close(*(kind(5)(image, generator=Generator(2)) for kind in (subclass, v2.RandomCrop)))


def test_an_own_generator_differs_between_torchs_workers_and_epochs():
    crop, grid = v2.RandomCrop(1).set_seed(1), torch.arange(10**6).reshape(1, 1000, 1000)
    loader = torch.utils.data.DataLoader(
        [grid] * 4, num_workers=2, collate_fn=lambda b: crop(b[0]).item()
    )
    assert len(set(seeded(0, lambda: [*loader, *loader])[0])) == 8


def test_a_replay_on_a_mask_skips_what_only_images_get():
    image = noise(3, 30, 30)
    chain = v2.Compose([v2.RandomErasing(1), v2.RandomChannelPermutation(), v2.RandomCrop(9)])
    _, record = v2.record(chain, image)
    want = v2.functional.crop(image[0], *chain.transforms[2].last_crop)
    assert record.replay(tv_tensors.Mask(image[0])).equal(want)
