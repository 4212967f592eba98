"""TIFF, against tifffile for the stored values and Pillow for the picture."""

import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
from image_files import MODES, by_pillow, planes, tiff_file, written_tiff
from PIL import Image
from support import assert_close, encoded, photo, picture

from pyflame_vision import DecodeError, limits
from pyflame_vision.io import decode_image, open_image
from pyflame_vision.transforms import Compose
from pyflame_vision.transforms import functional as F

LAYOUTS = [
    {},
    {"rowsperstrip": 5, "byteorder": ">"},
    {"tile": (16, 32), "bigtiff": True},
    {"compression": "zlib", "rowsperstrip": 7, "byteorder": ">", "bigtiff": True},
    {"compression": "lzma", "tile": (16, 16), "byteorder": ">"},
]


def samples(dtype, *shape):
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    if dtype.kind == "f":
        return rng.normal(0, 100, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, min(np.iinfo(dtype).max, 2**63 - 1), shape, dtype)


def bands_last(data, *options):
    return np.asarray(decode_image(data, *options)).transpose(1, 2, 0)


@pytest.mark.parametrize("bands", [1, 2, 3, 4, 13])
@pytest.mark.parametrize(
    "dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
)
def test_every_type_and_layout_gives_the_stored_values(dtype, bands):
    want = samples(dtype, 19, 37, bands)
    predicted = [{"compression": "zlib", "predictor": True}] if dtype[0] != "f" else []
    for layout in LAYOUTS + (predicted if want.itemsize < 8 else []):
        for planar, stored in (("contig", want), ("separate", want.transpose(2, 0, 1))):
            options = {"planarconfig": planar} if bands > 1 else {}
            data = written_tiff(stored.squeeze(), photometric="minisblack", **options, **layout)
            got = bands_last(data)
            assert got.dtype == (np.int64 if dtype in ("u4", "u8") else want.dtype)
            assert np.array_equal(got, want), (planar, layout)
    part = F.crop(open_image(data, "UNCHANGED"), 3, 4, 9, 20).numpy()
    assert np.array_equal(part.transpose(1, 2, 0), want[3:12, 4:24])


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("dtype", "part"), [("c8", "f4"), ("c16", "f8")])
def test_a_complex_sample_is_two_bands(dtype, part, order):
    want = samples(part, 5, 6, 2)
    assert np.array_equal(bands_last(written_tiff(want.view(dtype)[..., 0], byteorder=order)), want)


@pytest.mark.parametrize("bits", [10, 12, 14, 17, 31])
@pytest.mark.parametrize("is_signed", [False, True])
def test_packed_samples(bits, is_signed):
    codes = samples("u4", 3, 5) >> (32 - bits)
    digits = (codes[..., None] >> np.arange(bits)[::-1] & 1).reshape(3, -1)
    data = tiff_file(5, 3, np.packbits(digits, axis=1).tobytes(), bits, t339=1 + is_signed)
    want = codes.astype("i8") - (is_signed * (codes >> (bits - 1)).astype("i8") << bits)
    assert np.array_equal(bands_last(data)[..., 0], want)


def test_samples_of_three_bytes():
    stored = bytes.fromhex("00003f 0080c0 000000")
    assert decode_image(tiff_file(3, 1, stored, 24, t339=3)).tolist() == [[[1, -3, 0]]]
    assert decode_image(tiff_file(3, 1, stored, 24)).tolist() == [[[0x3F0000, 0xC08000, 0]]]


@pytest.mark.parametrize(
    ("stored", "compression"),
    [
        *((mode, "jpeg") for mode in ("L", "RGB", "YCbCr", "CMYK")),
        *(("1", codec) for codec in ("group3", "group4", "tiff_ccitt", "packbits")),
        *(("RGB", codec) for codec in ("packbits", "lzma", "zstd")),
        ("YCbCr", "tiff_lzw"),
        ("YCbCr", "raw"),
        ("LAB", "raw"),
    ],
)
def test_codecs_and_colour_spaces(stored, compression):
    source = photo().resize((261, 243)).convert(stored)
    source.info.clear()
    data = encoded(source, "TIFF", compression=compression, strip_size=20000)
    assert_close(decode_image(data, "RGB"), by_pillow(data))


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
@pytest.mark.parametrize("photometric", [0, 1])
@pytest.mark.parametrize("fill_order", [1, 2])
def test_few_bits_and_white_is_zero(bits, photometric, fill_order):
    strip = zlib.compress(samples("u1", 6, (13 * bits + 7) // 8).tobytes())
    if fill_order == 2:
        strip = np.packbits(np.unpackbits(np.frombuffer(strip, "u1")), bitorder="little").tobytes()
    data = tiff_file(13, 6, strip, bits, t259=8, t262=photometric, t266=fill_order)
    assert_close(decode_image(data), by_pillow(data, "L"))
    assert_close(decode_image(data, "RGB"), by_pillow(data))


def test_deep_white_is_zero():
    stored = samples("u2", 5, 6, 1)
    data = written_tiff(stored[..., 0], photometric="miniswhite")
    assert np.array_equal(bands_last(data), stored)
    assert np.array_equal(bands_last(data, "GRAY"), 255 - (stored >> 8))


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_palettes(dtype):
    indices = samples(dtype, 9, 11)
    colours = samples("u2", 3, np.iinfo(dtype).max + 1)
    data = written_tiff(indices, photometric="palette", colormap=colours)
    assert np.array_equal(decode_image(data)[0], indices)
    assert np.array_equal(decode_image(data, "RGB"), colours[:, indices] >> 8)


@pytest.mark.parametrize("extras", [[0], [1], [2], [1, 0], [2, 0, 0]])
@pytest.mark.parametrize("planar", [False, True])
def test_alpha_and_other_extra_bands(extras, planar):
    stored = samples("u1", 9, 11, 3 + len(extras))
    reference = written_tiff(stored, photometric="rgb", extrasamples=extras)
    options = {"planarconfig": "separate"} if planar else {}
    stored = stored.transpose(2, 0, 1) if planar else stored
    data = written_tiff(stored, photometric="rgb", extrasamples=extras, **options)
    assert decode_image(data).shape == (3 + len(extras), 9, 11)
    for mode, pillow_mode in MODES.items():
        assert_close(decode_image(data, mode), by_pillow(reference, pillow_mode))


def test_alpha_after_another_band_or_undeclared():
    stored = samples("u2", 4, 5, 5)
    data = written_tiff(stored, photometric="rgb", extrasamples=[0, 2], planarconfig="contig")
    assert np.array_equal(bands_last(data, "RGBA"), stored[..., [0, 1, 2, 4]] >> 8)
    data = tiff_file(5, 4, picture(4, 5, "RGBA").tobytes(), 8, channels=4, t262=2)
    assert_close(decode_image(data, "RGBA"), by_pillow(data, "RGBA"))


def test_gray_with_an_unnamed_band_is_pillows():
    stored = samples("u1", 4, 5, 2)
    data = written_tiff(stored, photometric="minisblack", planarconfig="contig")
    assert_close(decode_image(data, "RGB"), by_pillow(data))
    assert np.array_equal(decode_image(data).permute(1, 2, 0), stored)


def test_no_band_is_lost_to_a_mode():
    def gray_bands(count):
        stored = samples("u1", 4, 5, count)
        return stored, written_tiff(stored, photometric="minisblack", planarconfig="contig")

    stored, data = gray_bands(3)
    assert np.array_equal(bands_last(data, "RGB"), stored)
    with pytest.raises(DecodeError, match=r"13 bands.*UNCHANGED"):
        decode_image(gray_bands(13)[1], "RGB")


@pytest.mark.parametrize("stored", ["RGB", "YCbCr", "LAB"])
@pytest.mark.parametrize("turn", range(1, 9))
def test_orientation(stored, turn):
    source = picture(9, 12).convert(stored)
    xmp = b'<x:xmpmeta><rdf:Description tiff:Orientation="%d"/></x:xmpmeta>' % turn
    unturned = by_pillow(encoded(source, "TIFF", compression="tiff_lzw"))
    for tags in ({274: turn}, {700: xmp}):
        data = encoded(source, "TIFF", compression="tiff_lzw", tiffinfo=tags)
        assert_close(decode_image(data, "RGB", True), by_pillow(data, upright=True))
        assert_close(decode_image(data, "RGB"), unturned)


def test_tiles_that_were_left_out():
    tile = samples("i2", 16, 16)
    options = {"shape": (16, 32), "dtype": "i2", "tile": (16, 16), "compression": "zlib"}
    for tags in ([], [(42113, "s", 0, "-9999")]):
        data = written_tiff(iter([tile, None]), extratags=tags, **options)
        assert np.array_equal(decode_image(data)[0], tifffile.imread(io.BytesIO(data)))


@pytest.mark.parametrize("layout", [{}, {"compression": "zlib", "predictor": True}, *LAYOUTS[1:]])
def test_a_cut_file_is_refused_or_gives_its_first_rows(layout, capfd):
    want = samples("u2", 96, 32)
    data = written_tiff(want, **layout)
    cut = data[: len(data) * 3 // 4]
    with pytest.raises(DecodeError, match="truncated"):
        decode_image(cut)
    got = decode_image(cut, allow_truncated=True)[0].numpy()
    assert np.array_equal(got[:60], want[:60])
    assert ((got == want) | (got == 0)).all()
    assert not got[-1].any()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("stored", "compression"), [("RGB", "jpeg"), ("1", "group4")])
def test_a_strip_that_ends_early(stored, compression):
    data = encoded(picture(64, 64, stored), "TIFF", compression=compression)
    (length,) = Image.open(io.BytesIO(data)).tag_v2[279]
    entry = struct.Struct("<HHII")
    cut = data.replace(entry.pack(279, 4, 1, length), entry.pack(279, 4, 1, length // 2))
    with pytest.raises(DecodeError, match="damaged or truncated"):
        decode_image(cut)
    got = decode_image(cut, "RGB", allow_truncated=True)
    assert_close(got[:, :16], by_pillow(data)[:, :16])


@pytest.mark.parametrize(("dtype", "bands"), [("u2", 3), ("u1", 13)])
def test_samples_that_no_pil_image_holds_are_not_forced_into_one(dtype, bands):
    data = written_tiff(samples(dtype, 4, 5, bands), photometric="rgb", planarconfig="contig")
    with pytest.raises(TypeError, match="no PIL image holds"):
        Compose([lambda image: image])(open_image(data, "UNCHANGED"))


def test_what_cannot_be_read_is_named():
    for data, message in (
        (tiff_file(2, 2, bytes(4), 8, t259=34712), "compression, 34712"),
        (tiff_file(2, 2, bytes(4), 8, t339=3), "8 bits in format 3"),
        (written_tiff(np.full((2, 2), 2**63, "u8")), r"2\*\*63"),
        (tiff_file(2, 2, bytes(99), 8, t322=1 << 20, t323=16), r"limits\.max_image_width"),
    ):
        with pytest.raises(DecodeError, match=message):
            decode_image(data)
    limits.max_image_channels = 4
    with pytest.raises(DecodeError, match=r"limits\.max_image_channels"):
        decode_image(tiff_file(2, 2, bytes(20), 8, channels=5))


def test_pillows_own_libtiff_is_left_alone(capfd):
    data = tiff_file(8, 8, zlib.compress(bytes(range(64)))[:20], 8, t259=8)
    with pytest.raises(DecodeError):
        decode_image(data)
    assert capfd.readouterr().err == ""
    with pytest.raises(OSError, match="decoder error"):
        planes(Image.open(io.BytesIO(data)).convert("L"))
    assert "ZIPDecode" in capfd.readouterr().err
