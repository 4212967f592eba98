import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import APIS, assert_matches, both_apis, noise, photo, picture, seeded

from pyflame_vision import ValidationError
from pyflame_vision.transforms import v2

sizes = st.tuples(st.integers(1, 70), st.integers(1, 70))
INPUTS = {
    "uint8": lambda h, w: noise(3, h, w),
    "channels last": lambda h, w: noise(h, w, 3).permute(2, 0, 1),
    "float batch": lambda h, w: noise(2, 3, h, w, dtype=torch.float32),
    "int16": lambda h, w: noise(1, h, w, dtype=torch.int16),
    "float64": lambda h, w: noise(2, h, w, dtype=torch.float64),
    "RGB": picture,
    "LA": lambda h, w: picture(h, w, "LA"),
    "P": lambda h, w: picture(h, w, "P"),
}
inputs = st.sampled_from(list(INPUTS)).map(INPUTS.get)


@both_apis
@given(inputs, sizes, sizes)
def test_center_crop(api, make_input, before, after):
    assert_matches(api, lambda T: T.CenterCrop(after), make_input(*before))


@both_apis
@given(inputs, sizes, st.integers(-9, 29), st.integers(-9, 29))
def test_crop_may_leave_the_image(api, make_input, size, top, left):
    size = (size[0] + 10, size[1] + 10)
    assert_matches(
        api, lambda T: lambda x: T.functional.crop(x, top, left, *size), make_input(30, 30)
    )


@both_apis
@given(inputs, sizes, st.sampled_from(["RandomHorizontalFlip", "RandomVerticalFlip"]))
def test_flips(api, make_input, size, name):
    assert_matches(api, lambda T: getattr(T, name)(), make_input(*size), seeds=range(4))


@both_apis
@given(
    inputs,
    st.lists(st.integers(0, 9), min_size=4, max_size=4),
    st.sampled_from([1, 2, 4]),
    st.sampled_from(["constant", "edge", "reflect", "symmetric"]),
)
def test_pad(api, make_input, padding, count, mode):
    fill = 7 if mode == "constant" else 0
    assert_matches(api, lambda T: T.Pad(padding[:count], fill, mode), make_input(20, 33))


@both_apis
@given(
    inputs,
    st.tuples(st.integers(16, 26), st.integers(16, 26)),
    st.sampled_from([None, 2, (1, 3), (0, 1, 2, 3)]),
    st.sampled_from(["constant", "edge", "reflect", "symmetric"]),
)
def test_random_crop(api, make_input, size, padding, mode):
    def make(T):
        return T.RandomCrop(size, padding, pad_if_needed=True, padding_mode=mode)

    assert_matches(api, make, make_input(20, 22), seeds=range(3))


@both_apis
@pytest.mark.parametrize("as_picture", [False, True])
@pytest.mark.parametrize("options", [{}, {"scale": (0.9, 3)}, {"ratio": (5, 9), "scale": (0.5, 1)}])
def test_random_resized_crop(api, as_picture, options):
    image = photo("chelsea") if as_picture else noise(3, 75, 100)
    make = lambda T: T.RandomResizedCrop((40, 56), **options)  # noqa: E731
    assert_matches(api, make, image, seeds=range(30))


def test_a_long_run_of_draws_follows_torch():
    image = noise(1, 375, 500)

    def draw(T):
        return [
            T.RandomResizedCrop.get_params(image, (0.08, 1), (0.75, 4 / 3)) for _ in range(3000)
        ]

    (got, our_state), (want, their_state) = (seeded(5, draw, T) for T in APIS["v1"])
    assert got == want
    assert torch.equal(our_state, their_state)


def test_a_crop_of_a_tensor_is_a_view():
    image = noise(3, 10, 10)
    assert v2.CenterCrop(4)(image).data_ptr() == image[:, 3:, 3:].data_ptr()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: v2.RandomCrop(11), "crop 11x11 is larger than the image 10x10"),
        (lambda: v2.CenterCrop(0), "0x0 is empty"),
        (lambda: v2.RandomHorizontalFlip(1.5), "p is 1.5"),
        (lambda: v2.RandomResizedCrop(4, ratio=(0, 1)), r"ratio is \(0, 1\)"),
        (lambda: v2.RandomResizedCrop(4, scale=(float("nan"), 1)), "scale is"),
        (lambda: v2.Pad(1, fill=(1, 2)), "fill has 2 values"),
        (lambda: v2.Pad(1, fill=300), "300 does not fit in uint8"),
        (lambda: v2.Pad(-5), "0x0 is empty"),
        (lambda: v2.Pad(2**30), "1073741824"),
        (lambda: v2.Pad(1, padding_mode="wrap"), "'wrap'"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises(ValidationError, match=message):
        make()(noise(3, 10, 10))


def test_draws_follow_torchs_through_several_twists_of_its_generator():
    def make(T):
        flip = T.RandomHorizontalFlip()
        return lambda image: torch.stack([flip(image) for _ in range(1300)])

    assert_matches("v2", make, noise(1, 1, 2))
