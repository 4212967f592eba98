"""Alpha, deep and many channels, and input that is refused."""

import numpy as np
import pytest
import torch
from support import (
    APIS,
    assert_close,
    assert_matches,
    both_apis,
    noise,
    picture,
    seeded,
    values,
)

import pyflame_vision.transforms as T
from pyflame_vision import ValidationError, lazy
from pyflame_vision.transforms import v2


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_pictures_with_alpha_resize_exactly(mode):
    assert_matches("v1", lambda M: M.Resize((22, 70)), picture(12, 10, mode))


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
