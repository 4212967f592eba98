import numpy as np
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image
from support import APIS, assert_close, assert_matches, both_apis, noise, photo, picture

from pyflame_vision import ValidationError, with_layout
from pyflame_vision.transforms import v2

sides = st.one_of(st.sampled_from([1, 2, 3, 7, 31, 32, 33, 97, 211]), st.integers(1, 260))
sizes = st.tuples(sides, sides)
channels = st.sampled_from([1, 2, 3, 4, 5, 9])


def resize(size, mode, **options):
    return lambda T: T.Resize(size, T.InterpolationMode(mode), **options)


def oracle_is_sound(before, after):
    """torch repeats the first row at width 1, for floats and for more than four channels."""
    return after[1] > 1 or before[0] == after[0]


@given(sizes, sizes, channels, st.sampled_from(["bilinear", "bicubic", "lanczos"]), st.booleans())
def test_v2_uint8_is_exact(before, after, count, mode, antialias):
    assume(count <= 4 or oracle_is_sound(before, after))
    make = resize(after, mode, antialias=antialias or mode == "lanczos")
    assert_matches("v2", make, noise(count, *before))


@given(sizes, sizes, channels, st.sampled_from(["bilinear", "bicubic"]), st.booleans())
def test_overshoots_are_clamped_before_normalising(before, after, count, mode, flips):
    steps = [v2.Resize(after, v2.InterpolationMode(mode)), v2.RandomVerticalFlip(flips)]
    steps += [v2.ToDtype(torch.float32, True), v2.Normalize([0.4], [0.2])]
    image = apart = (noise(count, *before) > 127).to(torch.uint8) * 255
    for step in steps:
        apart = step(apart)
    assert torch.equal(v2.Compose(steps)(image), apart)


@given(sizes, sizes, channels, st.sampled_from(["bilinear", "bicubic"]))
def test_v1_uint8_antialiased_is_exact(before, after, count, mode):
    assume(oracle_is_sound(before, after))
    assert_matches("v1", resize(after, mode), noise(count, *before))


@given(sizes, sizes, channels, st.sampled_from(["bilinear", "bicubic"]))
def test_v1_uint8_plain_differs_only_on_ties(before, after, count, mode):
    assert_matches("v1", resize(after, mode, antialias=False), noise(count, *before), (1, 0.3))


@both_apis
@given(sizes, sizes, channels, st.sampled_from(["bilinear", "bicubic"]), st.booleans())
def test_float32(api, before, after, count, mode, antialias):
    assume(oracle_is_sound(before, after))
    image = noise(count, *before, dtype=torch.float32)
    tolerance = (0, 0) if antialias else (1.6e-6, 1.6e-6)
    assert_matches(api, resize(after, mode, antialias=antialias), image, tolerance)


@both_apis
@given(sizes, sizes, st.sampled_from(["nearest", "nearest-exact"]), st.booleans())
def test_nearest_is_exact(api, before, after, mode, as_picture):
    assert_matches(api, resize(after, mode), picture(*before) if as_picture else noise(3, *before))


@both_apis
@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "box", "hamming", "lanczos"])
@given(sizes, sizes, st.sampled_from(["RGB", "L", "CMYK", "YCbCr"]))
def test_pictures(api, mode, before, after, colours):
    assume(after[0] * after[1] > 20)  # A mean needs some values.
    assert_matches(api, resize(after, mode), picture(*before, colours))


@both_apis
@pytest.mark.parametrize("mode", ["P", "1"])
def test_indexed_pictures_use_nearest_and_keep_their_palette(api, mode):
    image = picture(40, 50, mode)
    got, want = (T.Resize((17, 90))(image) for T in APIS[api])
    assert_close(got, want)
    assert_close(got.convert("RGB"), want.convert("RGB"))


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_colours_are_weighed_by_alpha(mode):
    # Halving has weights that both fixed-point formats hold exactly, away from the border.
    image = picture(64, 64, mode)
    assert_matches("v1", lambda T: T.Compose([T.Resize(32), T.CenterCrop(30)]), image)


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("int32", 1), ("float32", 1e-5 * 20 * 255), ("uint16", 1)]
)
def test_deep_pictures(dtype, tolerance):
    image = Image.fromarray(np.asarray(photo().convert("L")).astype(dtype) * 20)
    assert_matches("v1", resize((100, 77), "bilinear"), image, (tolerance, tolerance))


def test_a_very_tall_picture_shrinks_vertically_first():
    assert_matches("v1", resize((50, 9), "bicubic"), picture(700, 3))


@both_apis
@given(sizes, st.integers(8, 64), st.one_of(st.none(), st.integers(65, 100)))
def test_shorter_edge_and_max_size(api, before, size, max_size):
    assume(max(before) < 8 * min(before))
    assert_matches(api, resize(size, "nearest", max_size=max_size), noise(1, *before))


def test_max_size_alone_sets_the_longer_edge():
    assert_matches("v2", lambda T: T.Resize(None, max_size=50), noise(3, 70, 31))


def test_a_thin_image_keeps_one_row():
    assert v2.Resize(8, max_size=16)(noise(3, 1, 500)).shape == (3, 1, 16)


@both_apis
@pytest.mark.parametrize("batch", [(1,), (5,), (0,)])
def test_batches(api, batch):
    assert_matches(api, resize((20, 31), "bilinear"), noise(*batch, 3, 45, 52))


def test_many_leading_axes():
    assert_matches("v2", resize((20, 31), "bicubic"), noise(2, 3, 3, 45, 52))


LAYOUTS = {
    "contiguous": lambda a: a,
    "bgr": lambda a: a[..., ::-1],
    "mirrored": lambda a: a[::-1, ::-1],
    "every other pixel": lambda a: a[::2, ::2],
    "some channels": lambda a: a[..., :-1] if a.shape[2] > 1 else a,
    "planar": lambda a: a.transpose(2, 0, 1).copy().transpose(1, 2, 0),
    "fortran": np.asfortranarray,
    "broadcast": lambda a: np.broadcast_to(a[..., :1], a.shape),
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@given(sizes, sizes, channels, st.sampled_from([torch.uint8, torch.float32]))
def test_arrays_with_any_strides(layout, before, after, count, dtype):
    assume(after[1] > 1 and before != after)
    array = LAYOUTS[layout](noise(*before, count, dtype=dtype).numpy())
    tensor = torch.from_numpy(array.astype(array.dtype.newbyteorder("="), order="C").copy())
    want = APIS["v2"][1].Resize(after)(tensor.permute(2, 0, 1)).permute(1, 2, 0).numpy()
    assert_close(v2.Resize(after)(with_layout(array, "HWC")), want)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("count", [1, 3, 4])
def test_rows_wider_than_the_kernels_piece(layout, count):
    array = LAYOUTS[layout](noise(45, 1203, count).numpy())
    tensor = torch.from_numpy(array.copy()).permute(2, 0, 1)
    for size, antialias in (((19, 700), True), ((50, 33), True), ((5, 290), False)):
        ours, theirs = (
            T.Compose([T.Resize(size, antialias=antialias), T.RandomHorizontalFlip(1)])
            for T in APIS["v2"]
        )
        assert_close(ours(array), theirs(tensor).permute(1, 2, 0).numpy())


def test_pillow_exact_gives_a_tensor_the_pictures_pixels():
    from_picture = v2.PILToTensor()(v2.Resize(100)(photo()))
    as_pillow = v2.Compose([v2.Resize(100)], pillow_exact=True)
    assert_close(from_picture, as_pillow(v2.PILToTensor()(photo())))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": 0}, "must be positive, got 0"),
        ({"size": (1, 2, 3)}, "3 values"),
        ({"size": 8, "max_size": 8}, "max_size = 8 must be greater than size = 8"),
        ({"size": (8, 8), "max_size": 20}, "max_size goes with a single size"),
        ({"size": None}, "max_size must be given"),
        ({"size": 8, "interpolation": "cubic"}, "'cubic' is not one of"),
        ({"size": 2**40}, "1099511627776"),
        ({"size": 60000}, "limits.max_image_pixels"),
        ({"size": 8, "interpolation": "lanczos", "antialias": False}, "needs antialias"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValidationError, match=message):
        v2.Resize(**arguments)(noise(3, 9, 9))
