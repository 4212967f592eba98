import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import MEAN, STD, assert_close, assert_matches, both_apis, noise, picture

import pyflame_vision.transforms as T
from pyflame_vision import ValidationError
from pyflame_vision.transforms import v2

pytestmark = pytest.mark.filterwarnings("ignore:.*ToTensor.*deprecated")
MODES = ["1", "L", "P", "LA", "RGB", "RGBA", "CMYK", "YCbCr", "HSV", "I", "F", "I;16"]
ALL_LEVELS = np.arange(256, dtype=np.uint8).reshape(16, 16, 1).repeat(3, 2)


@both_apis
@pytest.mark.parametrize("name", ["ToTensor", "PILToTensor"])
@pytest.mark.parametrize("mode", MODES)
def test_pictures_to_tensors(api, name, mode):
    image = picture(9, 37, "L").convert(mode) if mode == "I;16" else picture(9, 37, mode)
    assert_matches(api, lambda T: getattr(T, name)(), image)


@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 1), (5, 7, 3), (5, 7, 6)])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.int32, torch.float64])
def test_arrays_to_tensors(shape, dtype):
    array = noise(*shape, dtype=dtype).numpy()
    assert_matches("v1", lambda T: T.ToTensor(), array)
    assert_matches("v2", lambda T: T.ToImage(), array)


def test_pictures_that_pillow_cannot_lend():
    pixels = noise(30, 40, 4).numpy()
    mapped = Image.frombuffer("RGBA", (40, 30), pixels, "raw", "RGBA", 0, 1)
    assert mapped.readonly
    assert_matches("v1", lambda T: T.PILToTensor(), mapped)
    assert_matches("v1", lambda T: T.PILToTensor(), picture(2100, 2100))


def test_a_tensor_does_not_alias_its_picture():
    image = picture(4, 4, "L")
    before = image.tobytes()
    T.PILToTensor()(image).zero_()
    assert image.tobytes() == before


@both_apis
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_to_pil_image(api, channels, dtype):
    tensor = noise(channels, 11, 45, dtype=dtype)
    assert_matches(api, lambda T: T.ToPILImage(), tensor)
    assert_matches(api, lambda T: T.ToPILImage(), tensor.permute(1, 2, 0).numpy())


@pytest.mark.parametrize(
    ("mode", "channels", "dtype"),
    [
        ("F", 1, torch.float32),
        ("I", 1, torch.int32),
        (None, 1, torch.int16),
        ("HSV", 3, torch.uint8),
    ],
)
def test_to_pil_image_modes(mode, channels, dtype):
    assert_matches("v1", lambda T: T.ToPILImage(mode), noise(channels, 5, 6, dtype=dtype))


DTYPES = [torch.uint8, torch.int16, torch.int32, torch.float32, torch.float64]


@pytest.mark.parametrize(("source", "target"), list(itertools.product(DTYPES, repeat=2)))
def test_scaled_conversion(source, target):
    image = noise(3, 40, 41, dtype=source)
    if (source, target) == (torch.float32, torch.int32):
        with pytest.raises(ValidationError, match="too few digits"):
            v2.ToDtype(target, scale=True)(image)
        return
    assert_matches("v1", lambda T: T.ConvertImageDtype(target), image)
    assert_matches("v2", lambda T: T.ToDtype(target, scale=True), image)


@pytest.mark.parametrize("source", [torch.uint8, torch.uint16, torch.float32])
@pytest.mark.parametrize("target", [torch.float16, torch.bfloat16, torch.uint16, torch.uint8])
@pytest.mark.parametrize("scale", [False, True])
def test_narrow_dtypes(source, target, scale):
    image = noise(3, 40, 41, dtype=source)
    if (source, target) == (torch.uint16, torch.float16):
        image = (image.int() // 2).to(source)  # Keeps clear of float16's infinity.
    assert_matches("v2", lambda T: T.ToDtype(target, scale=scale), image)


@given(
    st.lists(st.floats(-2, 2), min_size=3, max_size=3),
    st.lists(st.floats(0.01, 300), min_size=3, max_size=3),
)
def test_the_folded_table_is_exact_on_every_level(mean, std):
    assert_matches("v1", lambda T: T.Compose([T.ToTensor(), T.Normalize(mean, std)]), ALL_LEVELS)

    def make(T):
        return T.Compose([T.ToImage(), T.ToDtype(torch.float32, True), T.Normalize(mean, std)])

    assert_matches("v2", make, ALL_LEVELS)


@both_apis
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
def test_normalize(api, dtype):
    assert_matches(api, lambda T: T.Normalize(MEAN, STD), noise(2, 3, 9, 35, dtype=dtype))
    assert_matches(api, lambda T: T.Normalize([0.5], [0.2]), noise(4, 9, 35, dtype=dtype))


@pytest.mark.parametrize("module", [T, v2])
def test_normalize_in_place(module):
    image = noise(3, 8, 9, dtype=torch.float32)
    want = module.Normalize(MEAN, STD)(image)
    assert module.Normalize(MEAN, STD, inplace=True)(image) is image
    assert_close(image, want)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: T.Normalize(MEAN, STD)(noise(3, 4, 4)), TypeError, "got a uint8 tensor"),
        (lambda: T.Normalize(MEAN, STD)(picture(4, 4)), TypeError, "PIL image"),
        (lambda: T.Normalize(MEAN, STD)(torch.rand(4, 5, 5)), ValidationError, "has 4 channels"),
        (lambda: T.Normalize(MEAN, (1, 0, 1)), ValidationError, "std holds 0"),
        (lambda: T.Normalize("mean", STD), TypeError, "'mean'"),
        (lambda: T.ToTensor()(noise(3, 4, 4)), TypeError, "got a tensor"),
        (lambda: T.ToTensor()("cat.jpg"), TypeError, "got str"),
        (lambda: T.ToTensor()(np.zeros(5)), ValidationError, r"shape \[5\]"),
        (lambda: T.ToTensor()(np.zeros((0, 5, 3))), ValidationError, "0x5 is empty"),
        (lambda: T.ToTensor()(Image.new("RGB", (0, 3))), ValidationError, "3x0 is empty"),
        (lambda: T.ToTensor()(np.zeros((4, 4), complex)), TypeError, "dtype is not supported"),
        (lambda: T.ToPILImage()(noise(5, 4, 4)), ValidationError, "at most 4 channels"),
        (lambda: T.ToPILImage("L")(noise(3, 4, 4)), ValidationError, "mode 'L'"),
        (lambda: T.Resize(2)(torch.rand(3, 4, 4, requires_grad=True)), ValidationError, "gradient"),
        (lambda: v2.ToDtype("complex64"), TypeError, "complex64"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
