"""Same input, same seed, same bits: pictures get Pillow's arithmetic, and float64 stays float64."""

import numpy as np
import pytest
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import APIS, MEAN, STD, assert_matches, both_apis, noise, photo, picture, seeded

import pyflame_vision.transforms as T
from pyflame_vision import ValidationError, io, tv_tensors
from pyflame_vision.transforms import v2

FILTERS = ("bilinear", "bicubic", "box", "hamming", "lanczos")


def in_mode(name):
    image = photo("chelsea").resize((131, 90))
    if name in ("RGB", "L"):
        return image.convert(name)
    image.putalpha(image.getchannel(1).rotate(180))
    return Image.frombytes("CMYK", image.size, image.tobytes()) if name == "CMYK" else image


def warps(T, mode):
    how = {"interpolation": T.InterpolationMode(mode)}
    return [
        T.RandomRotation(40, fill=7, **how),
        T.RandomRotation(180, expand=True, **how),
        T.RandomAffine(20, (0.1, 0.1), (0.7, 1.3), 10, **how),
        T.RandomAffine(0, (0.1, 0.1), (0.7, 1.3), **how),
        T.RandomPerspective(0.5, 1, **how),
    ]


def colours(T):
    return [
        *(T.ColorJitter(*(0.45 * (np.arange(4) == which)).tolist()) for which in range(4)),
        T.Grayscale(3),
        T.RandomAdjustSharpness(1.7, 1),
        lambda image: T.functional.adjust_gamma(image, 0.7, 1.1),
    ]


@given(
    st.tuples(*[st.integers(1, 300)] * 2),
    st.tuples(*[st.integers(1, 150)] * 2),
    st.sampled_from(FILTERS),
    st.sampled_from(["RGB", "L", "RGBA", "LA"]),
)
def test_any_resize_of_a_picture_is_pillows(before, after, mode, colour_mode):
    image = picture(*before, colour_mode)
    assert_matches("v1", lambda T: T.Resize(after, T.InterpolationMode(mode)), image)


@pytest.mark.parametrize("mode", FILTERS[:4])
@pytest.mark.parametrize("dtype", [np.uint16, np.int32, np.float32])
def test_a_resize_of_a_deep_picture_is_pillows(mode, dtype):
    image = Image.fromarray(np.asarray(in_mode("L")).astype(dtype) * dtype(3) + dtype(500))
    make = lambda T: T.RandomResizedCrop(50, interpolation=T.InterpolationMode(mode))  # noqa: E731
    assert_matches("v1", make, image, seeds=range(3))


@both_apis
@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize("colour_mode", ["RGB", "L", "RGBA"])
def test_a_warp_of_a_picture_is_pillows(api, mode, colour_mode, vector_target):
    for which in range(5):
        make = lambda T: warps(T, mode)[which]  # noqa: B023, E731
        assert_matches(api, make, in_mode(colour_mode), seeds=range(3))


@both_apis
@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
def test_a_rotation_by_whole_degrees_is_pillows(api, mode):
    """Pillow rounds the sine to 15 places, and such angles put pixels on the edge of a level."""
    image = in_mode("RGB")
    for angle in range(-180, 180, 15):
        make = lambda T: T.RandomRotation((angle, angle), T.InterpolationMode(mode), True)  # noqa: B023, E731
        assert_matches(api, make, image)


@both_apis
@pytest.mark.parametrize("colour_mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("which", range(7))
def test_a_colour_adjustment_of_a_picture_is_pillows(api, colour_mode, which):
    assert_matches(api, lambda T: colours(T)[which], in_mode(colour_mode), seeds=range(3))


@both_apis
def test_the_sharpness_of_a_tensor_is_torchs_up_to_the_border(api):
    for factor in np.random.default_rng(0).uniform(0, 2, 20).tolist():
        make = lambda T: T.RandomAdjustSharpness(factor, 1)  # noqa: B023, E731
        assert_matches(api, make, noise(2, 3, 20, 30))


@both_apis
@pytest.mark.parametrize("policy", ["RandAugment", "TrivialAugmentWide", "AutoAugment"])
@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
def test_a_training_chain_is_torchvisions(api, policy, mode):
    def make(T):
        how = {"interpolation": T.InterpolationMode(mode)}
        steps = [T.RandomResizedCrop(64, **how), getattr(T, policy)(**how), T.PILToTensor()]
        return T.Compose([*steps, T.ConvertImageDtype(torch.float32), T.Normalize(MEAN, STD)])

    assert_matches(api, make, in_mode("RGB"), seeds=range(25))


@both_apis
def test_the_weights_of_augmix_are_torchs(api):
    """Where the mixed images agree, the weights' last bits decide the level."""
    image = Image.fromarray(np.arange(256, dtype=np.uint8).reshape(16, 16))
    make = lambda T: T.AugMix(severity=1, mixture_width=2)  # noqa: E731
    assert_matches(api, make, image, seeds=range(60))


def test_a_file_that_is_read_as_a_picture_gets_the_same(tmp_path):
    photo().save(tmp_path / "a.jpg")
    ours, theirs = (
        M.Compose([M.RandomResizedCrop(99), M.RandomRotation(9, 2), M.ToTensor()])
        for M in APIS["v1"]
    )
    got, want = io.open_image(tmp_path / "a.jpg"), Image.open(tmp_path / "a.jpg")
    assert seeded(0, ours, got)[0].equal(seeded(0, theirs, want)[0])


def test_the_jpeg_of_a_cmyk_picture_is_pillows():
    assert_matches("v2", lambda T: T.JPEG((20, 90)), in_mode("CMYK"), seeds=range(3))


@both_apis
@pytest.mark.parametrize("dtype", [np.uint16, np.int32, np.float32])
def test_the_gray_of_a_deep_picture_is_pillows(api, dtype):
    image = Image.fromarray((np.asarray(in_mode("L")) * 1.7).astype(dtype))
    assert_matches(api, lambda T: T.Grayscale(), image)


@both_apis
@pytest.mark.parametrize("fill", [-1, 300, -1000, 70000])
@pytest.mark.parametrize("colour_mode", ["RGB", "L", "P"])
def test_a_fill_is_clipped_to_a_pictures_range(api, fill, colour_mode):
    image = in_mode("RGB").convert(colour_mode)
    assert_matches(api, lambda T: T.Pad(2, fill=fill), image)
    assert_matches(api, lambda T: T.RandomRotation(30, fill=fill), image)


@pytest.mark.parametrize("fill", [-3, 300, (300, -4, 7)])
def test_so_is_that_of_a_file_that_is_read_as_a_picture(fill):
    image = in_mode("RGB")
    for make in (lambda T: T.Pad(2, fill), lambda T: T.RandomAffine((30, 30), fill=fill)):
        got = make(T)(io.open_image(io.encode_png(T.PILToTensor()(image)))).eval()
        assert got.equal(T.PILToTensor()(make(torchvision.transforms)(image)))


@pytest.mark.parametrize("colour_mode", ["YCbCr", "HSV", "LAB"])
def test_gamma_refuses_channels_that_are_not_colours(colour_mode):
    with pytest.raises(ValidationError, match=f"{colour_mode} is not RGB"):
        T.functional.adjust_gamma(Image.new(colour_mode, (4, 4)), 2)


def test_a_fill_may_have_a_value_for_each_mask():
    def make(T):
        return T.RandomAffine((90, 90), fill=(1, 0, 2))

    masks = noise(3, 8, 14)
    want = make(torchvision.transforms.v2)(torchvision.tv_tensors.Mask(masks))
    got = v2.Compose([make(v2), v2.RandomVerticalFlip(1)])(tv_tensors.Mask(masks))
    assert isinstance(got, tv_tensors.Mask)
    assert got.flip(-2).equal(want)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
@pytest.mark.parametrize("shape", [(3, 4, 3), (4, 3), (1, 4, 1), (3, 1, 1), (1, 3)])
def test_a_mean_for_each_pixel(dtype, shape):
    mean, std = noise(*shape, dtype=dtype), noise(*shape, dtype=dtype, seed=1) + 0.5
    image = noise(2, 3, 4, 3, dtype=dtype, seed=2)
    assert_matches("v1", lambda T: T.Normalize(mean, std), image)
    assert_matches("v1", lambda T: T.Normalize(mean.tolist(), [0.5, 0.25, 2]), image)
    with pytest.raises(ValidationError, match="does not fit the image"):
        T.Normalize(torch.ones(5, 5), [1])(image)


def float64_steps(T):
    matrix, mean = noise(1, 600, dtype=torch.float64), noise(600, dtype=torch.float64)
    return [
        *warps(T, "nearest")[:1],
        *warps(T, "bilinear"),
        *colours(T),
        *(T.Resize((13, 31), m, antialias=a) for m in (2, 3) for a in (False, True)),
        T.GaussianBlur(9, (0.3, 2)),
        T.RandomAutocontrast(1),
        T.LinearTransformation(matrix.T @ matrix / 600, mean),
    ]


@both_apis
@pytest.mark.parametrize("which", range(20))
def test_float64_is_computed_in_float64(api, which):
    """One float32 on the way would be off by 1e-8."""
    image = noise(3, 10, 20, dtype=torch.float64)
    assert_matches(api, lambda T: float64_steps(T)[which], image, (1e-12, 1e-12), range(2))


@both_apis
@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
@pytest.mark.parametrize("side", [46, 82, 94, 190, 301])
def test_nearest_finds_the_pixels_of_float64_in_float64(api, mode, side):
    for width in range(2, 170, 3):
        image = noise(3, 2, width, dtype=torch.float64)
        assert_matches(api, lambda T: T.Resize((3, side), T.InterpolationMode(mode)), image)


def test_float64_keeps_large_values_apart():
    levels = 1e8 + np.arange(4.0).reshape(2, 2, 1)
    np.testing.assert_allclose(v2.functional.autocontrast(levels).ravel(), np.arange(4) / 3)
    assert v2.functional.resize(levels, [1, 1]).item() == 1e8 + 1.5
    assert T.MixChannels([[0.1]])(levels).ravel().tolist() == (levels * 0.1).ravel().tolist()
