"""Samples of more than 8 bits, reduced to uint8, and floats that are written."""

import io
import struct
import zlib

import numpy as np
import pytest
import torch
from image_files import by_pillow, png_chunk, png_file, written_tiff
from PIL import Image
from support import assert_close, encoded

from pyflame_vision import DecodeError, ValidationError, datasets, utils
from pyflame_vision.io import decode_image, encode_image, open_image
from pyflame_vision.transforms import functional as F

RAMP = np.tile(np.arange(256), (4, 1))


def deep_png(levels, chunks=b""):
    levels = np.atleast_3d(levels).astype(">u2")
    height, width, channels = levels.shape
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in levels))
    return png_file(width, height, rows, [0, 4, 2, 6][channels - 1], bits=16, chunks=chunks)


@pytest.mark.parametrize(
    ("format", "dtype"),
    [("PNG", "u2"), ("PPM", "u2"), ("PPM", "f4"), ("JPEG2000", "u2")]
    + [("TIFF", dtype) for dtype in ("u2", "i4", "f4")],
)
def test_levels_within_255_are_pillows(format, dtype, tmp_path):
    levels = RAMP * 0.999 if dtype == "f4" else RAMP
    data = encoded(Image.fromarray(levels.astype(dtype)), format)
    want = by_pillow(data)
    assert want.max() >= 254
    assert_close(decode_image(data, "RGB"), want)
    assert_close(F.crop(open_image(data), 1, 9, 2, 30).eval(), want[:, 1:3, 9:39])
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "deep.png").write_bytes(data)
    assert np.array_equal(datasets.ImageFolder(tmp_path)[0][0], want.permute(1, 2, 0))


@pytest.mark.parametrize("opaque", [255, 65535])
def test_deep_colour_within_255_is_not_black(opaque):
    levels = np.stack([RAMP, 255 - RAMP, RAMP // 2, np.full_like(RAMP, opaque)], -1).astype("u2")
    ppm = b"P6 256 4 65535\n" + levels[..., :3].astype(">u2").tobytes()
    for data in (deep_png(levels), written_tiff(levels, photometric="rgb"), ppm):
        assert np.array_equal(decode_image(data, "RGBA").permute(1, 2, 0), levels.clip(0, 255))


def test_the_whole_image_decides_whatever_the_crop():
    levels = RAMP.copy()
    levels[-1, -1] = 60000
    for data in (deep_png(levels), written_tiff(levels.astype("u2"))):
        assert np.array_equal(decode_image(data, "GRAY")[0], levels >> 8)
        assert not F.crop(open_image(data), 0, 0, 2, 99).eval().any()


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("mode", ["GRAY", "GRAY_ALPHA", "RGB", "RGBA"])
def test_a_dark_top_does_not_change_how_a_png_is_reduced(channels, mode):
    levels = np.random.default_rng(0).integers(0, 65536, (32, 9, channels))
    levels[:16] %= 256
    upside_down = decode_image(deep_png(levels[::-1]), mode)
    assert torch.equal(decode_image(deep_png(levels), mode), upside_down.flip(1))


def test_a_transparent_level_of_a_deep_png():
    data = deep_png(RAMP, png_chunk(b"tRNS", struct.pack(">H", 7)))
    assert np.array_equal(decode_image(data, "GRAY_ALPHA"), [RAMP, 255 * (RAMP != 7)])


@pytest.mark.parametrize(
    ("dtype", "gain"),
    [("u2", 257), ("i2", 128), ("i4", 257), ("i4", 2**23), ("u4", 2**24), ("i8", 2**55)]
    + [(dtype, 1 / 255) for dtype in ("f2", "f4", "f8")],
)
def test_other_levels_are_scaled(dtype, gain):
    assert np.array_equal(decode_image(written_tiff((RAMP * gain).astype(dtype)), "GRAY")[0], RAMP)


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [("f4", -1, 1), ("f4", 0, 3), ("f8", 0, 5000), ("i2", -1000, 3080), ("i4", 0, 255000)],
)
def test_any_other_range_has_to_be_stated(dtype, low, high):
    values = (low + RAMP * (high - low) / 255).astype(dtype)
    files = [written_tiff(values)]
    files += [encoded(Image.fromarray(values), "PPM")] if dtype == "f4" else []
    for data in files:
        with pytest.raises(DecodeError, match=f"encoded data: .*from {low} to {high}.*value_range"):
            decode_image(data, "RGB")
        assert np.array_equal(decode_image(data, "GRAY", value_range=(low, high))[0], RAMP)


def test_a_stated_range_is_for_deep_samples():
    assert np.array_equal(open_image(deep_png(RAMP * 16), value_range=(0, 4080)).numpy()[0], RAMP)
    plain = encoded(Image.fromarray(RAMP.astype("u1")), "PNG")
    assert np.array_equal(decode_image(plain, "GRAY", value_range=(0, 4080))[0], RAMP)
    for mode, stated in (("RGB", (1, 1)), ("RGB", (0, np.nan)), ("UNCHANGED", (0, 1))):
        with pytest.raises(ValidationError, match="value_range"):
            decode_image(plain, mode, value_range=stated)
    with pytest.raises(TypeError, match="two numbers"):
        decode_image(plain, "RGB", value_range=255)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_floats_far_outside_0_to_1_are_not_written(dtype):
    levels = torch.from_numpy(RAMP).to(dtype)
    for format in ("PNG", "BMP"):
        with pytest.raises(ValidationError, match="from 0 to 255"):
            encode_image(levels, format)
    with pytest.raises(ValidationError, match="from -1 to 1"):
        encode_image(levels / 127.5 - 1)
    with pytest.raises(ValidationError, match="from 0 to 255"):
        utils.save_image(levels, io.BytesIO(), "PNG")
    overshot = torch.tensor([[-0.2, 0.5, 1.2]], dtype=dtype)
    assert decode_image(encode_image(overshot)).tolist() == [[[0, 128, 255]]]
