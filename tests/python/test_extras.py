"""What torchvision does not have: own generators, logs of draws, options and extension points."""

import colorsys
import pickle
from unittest import mock

import numpy as np
import pytest
import torch
from PIL import Image
from support import (
    APIS,
    assert_close,
    assert_matches,
    both_apis,
    noise,
    photo,
    picture,
    seeded,
    values,
)

import pyflame_vision.transforms as T
from pyflame_vision import Generator, ValidationError, lazy, tv_tensors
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


def test_a_patched_class_is_honoured():
    with mock.patch.object(T.RandomCrop, "get_params", return_value=(0, 0, 2, 2)):
        assert T.Compose([T.RandomCrop(5)])(noise(1, 9, 9)).shape == (1, 2, 2)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "box", "hamming", "lanczos"])
@pytest.mark.parametrize("size", [(31, 77), (200, 33), (5, 300)])
def test_pillow_exact(mode, size):
    image, resize = picture(97, 120), T.Resize(size, T.InterpolationMode(mode))
    want = image.resize(size[::-1], Image.Resampling[mode.upper()])
    assert_close(T.Compose([resize], pillow_exact=True)(image), want)
    assert_close(T.Compose([resize], pillow_exact=True)(np.array(image)), np.array(want))


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_pictures_with_alpha_resize_exactly(mode):
    assert_matches("v1", lambda M: M.Resize((22, 70)), picture(12, 10, mode))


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


def test_a_custom_kernel_fuses():
    triangle = T.InterpolationKernel(lambda x: 1 - x, 1)
    image = noise(3, 50, 70)
    chain = v2.Compose([v2.RandomResizedCrop(31, interpolation=triangle), v2.Resize(40, triangle)])
    want = seeded(2, v2.Compose([v2.RandomResizedCrop(31), v2.Resize(40)]), image)[0]
    assert_close(seeded(2, pickle.loads(pickle.dumps(chain)), image)[0], want, (1, 0.01))
    assert "custom kernel" in chain(lazy(image)).explain()
    with pytest.raises(ValidationError, match="weights of 'custom kernel"):
        T.Resize(9, T.InterpolationKernel(lambda x: 0, 1))(image)


def test_custom_colour_transforms_fuse():
    image = noise(3, 9, 40)
    matrix = [[0.5, 0.25, 0], [0, -1, 2]]
    chain = v2.Compose([T.ToneCurve(lambda x: 255 - x), T.MixChannels(matrix, 0.2)])
    want = np.clip(np.tensordot(matrix, 255 - values(image), 1) + 51, 0, 255)
    assert np.abs(values(chain(image)) - want).max() <= 0.5
    assert "stage 2" not in chain(lazy(image)).explain()


def test_colour_spaces():
    rgb = noise(6, 7, 3, dtype=torch.float32).numpy()
    hsv = T.ConvertColor("RGB", "HSV")(rgb)
    assert np.allclose(
        hsv, [[colorsys.rgb_to_hsv(*pixel) for pixel in row] for row in rgb], atol=1e-6
    )
    assert np.allclose(T.ConvertColor("HSV", "BGR")(hsv), rgb[..., ::-1], atol=1e-6)
    assert_close(T.ConvertColor("BGR", "GRAY")(rgb[..., ::-1]), v2.Grayscale()(rgb))
    assert T.ConvertColor("GRAY", "RGB")(rgb[..., 0]).shape == rgb.shape


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA", "CMYK"])
def test_any_picture_becomes_rgb_or_gray(mode):
    image = picture(9, 40, mode)
    assert_close(v2.RGB()(image), image.convert("RGB"))
    assert_close(v2.Grayscale()(image), image.convert("L"))


@pytest.mark.parametrize("name", ["brightness", "contrast", "saturation", "sharpness"])
def test_alpha_is_kept(name):
    image = picture(9, 40, "RGBA")
    assert_matches(
        "v1", lambda M: lambda x: getattr(M.functional, f"adjust_{name}")(x, 1.6), image, (1, 1)
    )


@pytest.mark.parametrize(
    "transform",
    [
        v2.RandomRotation(30, "bilinear"),
        v2.GaussianBlur(5),
        v2.ColorJitter(0.3, 0.3, 0.3, 0.1),
        v2.RandomAdjustSharpness(2, 1),
        v2.RandomAutocontrast(1),
    ],
    ids=repr,
)
def test_uint16_follows_float(transform):
    image = noise(3, 20, 20, dtype=torch.uint16)
    got, want = (seeded(3, transform, x)[0] for x in (image, image.float() / 65535))
    assert got.dtype == torch.uint16
    assert np.abs(values(got) - values(want) * 65535).max() < 8


def test_many_channels_move_alike():
    image, chain = (
        noise(7, 30, 30),
        v2.Compose(
            [
                v2.RandomAffine(30, interpolation="bilinear"),
                v2.GaussianBlur(5),
                v2.RandomEqualize(1),
            ]
        ),
    )
    assert_close(
        seeded(0, chain, image)[0], torch.cat([seeded(0, chain, plane[None])[0] for plane in image])
    )


@both_apis
def test_linear_transformation_is_a_named_barrier(api):
    matrix, mean = noise(48, 48, dtype=torch.float32), noise(48, dtype=torch.float32)
    batch = noise(2, 3, 4, 4, dtype=torch.float32)
    assert_matches(api, lambda M: M.LinearTransformation(matrix, mean), batch, (1e-5, 1e-5))
    assert "barrier" in APIS[api][0].LinearTransformation(matrix, mean)(lazy(batch)).explain()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: v2.GaussianBlur(23)(noise(3, 8, 8)),
            ValidationError,
            "23x23 is too large for image 8x8",
        ),
        (lambda: v2.GaussianBlur(4), ValidationError, "size is 4"),
        (lambda: v2.ColorJitter(hue=0.6), ValidationError, "hue is -0.6"),
        (lambda: v2.ColorJitter(-1), ValidationError, "brightness is -1"),
        (lambda: v2.ColorJitter(saturation=1)(noise(5, 4, 4)), TypeError, "1 or 3 channels"),
        (lambda: v2.ColorJitter(1)(picture(4, 4, "P")), ValidationError, "mode P"),
        (lambda: v2.RandomRotation(float("nan")), ValidationError, "nan"),
        (lambda: v2.RandomRotation(9, "lanczos"), ValidationError, "'lanczos'"),
        (lambda: v2.RandomAffine(0, scale=(0, 1)), ValidationError, "scale is 0"),
        (
            lambda: v2.functional.perspective(noise(1, 4, 4), [[0, 0]] * 4, [[1, 1]] * 4),
            ValidationError,
            "on a line",
        ),
        (
            lambda: v2.functional.elastic(noise(1, 4, 4), torch.zeros(1, 5, 4, 2)),
            ValidationError,
            "for 5x4",
        ),
        (lambda: v2.RandAugment(magnitude=31), ValidationError, "magnitude is 31"),
        (lambda: v2.RandAugment()(picture(4, 4), picture(4, 4)), TypeError, "holds 2"),
        (lambda: v2.RandomErasing(1, value=(1, 2))(noise(3, 9, 9)), ValidationError, "2 entries"),
        (lambda: v2.RandomChoice([v2.RGB()], [0]), ValidationError, "no transform has a weight"),
        (lambda: v2.JPEG(0), ValidationError, "quality is 0"),
        (lambda: v2.RandomInvert("a"), TypeError, "p must be a number"),
        (lambda: v2.FiveCrop(9)(noise(3, 8, 8)), ValidationError, "larger than the image"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_wild_displacements_read_nothing_outside():
    field = torch.tensor([float("nan"), float("inf"), -1e30, 1e30]).repeat(8).reshape(1, 4, 4, 2)
    for mode in ("nearest", "bilinear", "bicubic"):
        assert not v2.functional.elastic(noise(3, 4, 4), field, mode).any()


def test_uint16_keeps_its_highest_bits():
    image = noise(3, 9, 9, dtype=torch.uint16)
    assert np.array_equal(v2.functional.posterize(image, 3).numpy(), image.numpy() & 0xE000)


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


def test_an_array_does_not_displace_the_image():
    sample = {"boxes": np.array([[1.0, 2, 3, 4]]), "image": noise(3, 4, 5)}
    for flip in (v2.RandomHorizontalFlip, type("Mine", (v2.RandomHorizontalFlip,), {})):
        flipped = flip(1)(sample)
        assert flipped["boxes"] is sample["boxes"]
        assert_close(flipped["image"], sample["image"].flip(-1))


def test_geometry_that_changes_nothing_still_copies():
    image, tensor = picture(6, 8), noise(3, 6, 8)
    assert T.CenterCrop((6, 8))(image) is not image
    assert T.functional.rotate(image, 0) is not image
    for copy in (T.Pad(0)(tensor), v2.functional.rotate(tensor, 0)):
        assert copy.equal(tensor)
        assert copy.data_ptr() != tensor.data_ptr()


def test_warps_do_not_merge_beside_a_mask():
    steps = [v2.RandomRotation((angle, angle)) for angle in (45, -45)]
    sample = noise(3, 20, 20), tv_tensors.Mask(noise(20, 20))
    for pair in zip(
        v2.Compose(steps, merge_resamples=True)(*sample), v2.Compose(steps)(*sample), strict=True
    ):
        assert_close(*pair)


def test_a_replaced_policy_is_refused_not_ignored():
    with pytest.raises(TypeError, match="policies cannot be replaced"):
        T.autoaugment.AutoAugment().policies = []
    with pytest.raises(TypeError, match="_augmentation_space"):
        type("Mine", (T.RandAugment,), {"_augmentation_space": None})


def test_a_replay_on_a_mask_skips_what_only_images_get():
    image = noise(3, 30, 30)
    chain = v2.Compose([v2.RandomErasing(1), v2.RandomChannelPermutation(), v2.RandomCrop(9)])
    _, record = v2.record(chain, image)
    want = v2.functional.crop(image[0], *chain.transforms[2].last_crop)
    assert record.replay(tv_tensors.Mask(image[0])).equal(want)
