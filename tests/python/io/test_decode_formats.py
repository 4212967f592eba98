"""Each format in each mode, and the decoders that take one format."""

import io
import struct
import warnings
import zlib

import numpy as np
import pytest
import torch
import torchvision.io
from image_files import (
    MODES,
    as_tensor,
    by_pillow,
    planes,
    png_chunk,
    png_file,
    riff_chunk,
    tiff_file,
    webp_canvas,
    webp_file,
)
from PIL import Image
from PIL.TiffImagePlugin import TiffImageFile
from support import SHARED, assert_close, encoded, needs_shared, noise, picture

import pyflame_vision.io as ours
from pyflame_vision import DecodeError, ValidationError, limits, set_tensor_type
from pyflame_vision.io import decode_image, open_image
from pyflame_vision.transforms import v2

FILES = {
    "WEBP": ["RGB", "RGBA"],
    "GIF": ["P", "L"],
    "BMP": ["1", "L", "P", "RGB", "RGBA"],
    "PPM": ["1", "L", "RGB"],
    "TIFF": ["1", "L", "LA", "P", "PA", "RGB", "RGBA", "CMYK"],
    "TGA": ["LA", "P", "RGBA"],
}


@pytest.mark.parametrize(
    ("format", "stored"), [(format, mode) for format, modes in FILES.items() for mode in modes]
)
def test_every_mode_has_pillows_pixels(format, stored):
    source = picture(19, 23, "P").convert("PA") if stored == "PA" else picture(19, 23, stored)
    files = [encoded(source, format)]
    if format == "TIFF":
        files += [encoded(source, format, compression="tiff_lzw")]
        files += [encoded(source, format, tiffinfo={278: 4})]
    if format == "WEBP":
        files += [encoded(source, format, lossless=True)]
    for data in files:
        for mode, pillow_mode in MODES.items():
            colours = Image.open(io.BytesIO(data)).convert("RGBA")
            assert_close(decode_image(data, mode), planes(colours.convert(pillow_mode)))
        unchanged = Image.open(io.BytesIO(data))
        as_mode = "RGB" if format == "GIF" else "L" if stored == "1" else unchanged.mode
        assert_close(decode_image(data), planes(unchanged.convert(as_mode)))


@pytest.mark.parametrize("format", ["AVIF", "DDS", "ICO", "JPEG2000", "PCX", "QOI", "SGI"])
def test_whatever_else_pillow_opens(format):
    data = encoded(picture(32, 32), format, sizes=[(32, 32)])
    assert_close(decode_image(data, "RGB", apply_exif_orientation=True), by_pillow(data))
    with pytest.raises(DecodeError, match="the encoded data"):
        decode_image(data[: len(data) * 3 // 4])


@pytest.mark.parametrize("format", ["PNG", "GIF"])
def test_a_palette_with_transparency(format):
    source = picture(11, 14, "P")
    data = encoded(source, format, transparency=source.getpixel((0, 0)))
    want = by_pillow(data, "RGBA")
    assert want[3, 0, 0] == 0
    assert_close(decode_image(data, "RGB_ALPHA"), want)
    assert_close(decode_image(data, "RGB"), want[:3])


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_a_palette_mask_gives_one_index_per_pixel(bits):
    indices = noise(7, 13).numpy() >> (8 - bits)
    mask = Image.fromarray(indices)
    mask.putpalette(noise(3 << bits).tolist())
    assert np.array_equal(decode_image(encoded(mask, "PNG", bits=bits))[0], indices)


@pytest.mark.parametrize(("colour", "channels"), [(0, 1), (4, 2), (2, 3), (6, 4)])
def test_every_png_filter(colour, channels):
    rows = noise(40, 1 + 37 * channels).numpy()
    rows[:, 0] %= 5
    data = png_file(37, 40, zlib.compress(rows.tobytes()), colour)
    assert_close(decode_image(data), planes(Image.open(io.BytesIO(data))))


def runs_and_noise(mode):
    """Long codes, a code table that fills and is cleared, and an odd height."""
    deep = mode == "I;16"
    image = (
        Image.fromarray(noise(203, 150, dtype=torch.uint16).numpy())
        if deep
        else picture(203, 150, mode)
    )
    image.paste(0, (0, 20, 150, 120))
    return image


@pytest.mark.parametrize("predictor", [1, 2])
@pytest.mark.parametrize("compression", ["tiff_lzw", "tiff_adobe_deflate"])
@pytest.mark.parametrize("stored", ["L", "RGB", "RGBA", "I;16"])
def test_compressed_tiff_strips(stored, compression, predictor, monkeypatch):
    source = runs_and_noise(stored)
    data = encoded(source, "TIFF", compression=compression, tiffinfo={317: predictor})
    monkeypatch.setattr(TiffImageFile, "load", None)  # The core reads it.
    assert_close(decode_image(data), planes(source))


def test_a_png_with_a_transparent_colour():
    source = picture(6, 7)
    data = encoded(source, "PNG", transparency=source.getpixel((2, 3)))
    assert_close(decode_image(data, "RGB_ALPHA"), by_pillow(data, "RGBA"))


@needs_shared
def test_pngsuite():
    paths = sorted((SHARED / "images" / "pngsuite").glob("*.png"))
    assert len(paths) > 150
    for path in paths:
        stored = Image.open(path)
        if stored.mode == "I;16":
            want = planes((np.asarray(stored) >> 8).astype(np.uint8)).expand(3, -1, -1)
        else:
            want = planes(stored.convert("RGBA"))[:3]
        assert_close(decode_image(path, "RGB"), want)
        assert_close(decode_image(path, "RGB_ALPHA")[:3], want)
        if stored.mode in ("P", "LA", "RGBA"):
            assert_close(decode_image(path, "RGB_ALPHA"), planes(stored.convert("RGBA")))
        if stored.mode == "P":
            assert_close(decode_image(path), planes(stored))
        elif int(path.stem[-2:]) >= 8:  # torchvision does not unpack smaller samples.
            assert_close(decode_image(path), torchvision.io.decode_image(str(path)))


def test_deep_colour_is_kept_or_scaled():
    levels = noise(5, 6, 3, dtype=torch.uint16).numpy()
    big_endian = levels.astype(">u2")
    rows = b"".join(b"\0" + row.tobytes() for row in big_endian)
    for data, want in (
        (png_file(6, 5, zlib.compress(rows), bits=16), levels),
        (b"P6 6 5 65535\n" + big_endian.tobytes(), levels),
        (b"P5 18 5 65535\n" + big_endian.tobytes(), levels.reshape(5, 18)),
        (tiff_file(6, 5, levels.tobytes(), 16, channels=3), levels),
        (tiff_file(6, 5, zlib.compress(levels.tobytes()), 16, channels=3, t259=8), levels),
    ):
        assert_close(decode_image(data), planes(want))
        assert_close(decode_image(data, "RGB"), planes((want >> 8).astype("u1")).expand(3, -1, -1))


@pytest.mark.parametrize(
    ("data", "want"),
    [
        (
            encoded(Image.fromarray(np.float32([[-0.1, np.nan, 0.5, 1.2]])), "TIFF"),
            [0, 0, 128, 255],
        ),
        (encoded(Image.fromarray(np.int32([[-1, 256, 32768, 65535]])), "TIFF"), [0, 1, 128, 255]),
        (
            tiff_file(4, 1, np.int16([-5, 128, 16384, 32767]).tobytes(), 16, t339=2),
            [0, 1, 128, 255],
        ),
        (tiff_file(4, 1, bytes.fromhex("000010800fff"), 12), [0, 1, 128, 255]),
        (b"P5 4 1 1023\n" + struct.pack(">4H", 0, 4, 512, 1023), [0, 1, 128, 255]),
        (b"P5\n# a comment\n4 1\n15\n\x00\x01\x08\x0f", [0, 17, 136, 255]),
    ],
    ids=["float", "int32", "int16", "12 bits", "10 bits", "4 bits"],
)
def test_other_depths_reach_white(data, want):
    assert decode_image(data, "GRAY_ALPHA").tolist() == [[want], [[255] * 4]]
    assert decode_image(data, "RGB").tolist() == [[want]] * 3


def test_a_bmp_stored_from_the_top():
    data = bytearray(encoded(picture(5, 7), "BMP"))
    data[22:26] = struct.pack("<i", -5)
    assert_close(decode_image(data), planes(picture(5, 7)).flip(1))


@pytest.mark.parametrize("format", ["BMP", "PPM", "TIFF"])
def test_a_result_does_not_share_the_files_bytes(format):
    data = encoded(picture(8, 8), format)
    opened = open_image(data)
    set_tensor_type("pyflame_vision")
    v2.Compose([v2.CenterCrop(4)])(opened)[:] = 0
    assert np.array_equal(opened.numpy(), planes(picture(8, 8)))


def animation(format, **options):
    frames = [picture(12, 18, "P", seed).convert("RGB") for seed in range(3)]
    data = encoded(frames[0], format, save_all=True, append_images=frames[1:], **options)
    return data, torch.stack([planes(frame) for frame in frames])


@pytest.mark.parametrize("format", ["GIF", "WEBP", "PNG", "TIFF"])
def test_an_animation_gives_its_first_frame(format):
    data, frames = animation(format, lossless=True)
    assert_close(decode_image(data, "RGB"), frames[0])


def test_a_webp_frame_within_a_larger_canvas():
    frame = encoded(picture(5, 7), "WEBP", lossless=True)[12:]
    place = b"".join(value.to_bytes(3, "little") for value in (2, 1, 6, 4, 100)) + b"\0"
    chunks = riff_chunk(b"ANIM", bytes(6)), riff_chunk(b"ANMF", place + frame)
    for size in ((11, 7), (20, 9)):
        data = webp_file(webp_canvas(*size, flags=0x12), *chunks)
        assert_close(decode_image(data), by_pillow(data, "RGBA"))
    with pytest.raises(DecodeError, match="leaves its canvas"):
        decode_image(webp_file(webp_canvas(10, 7, flags=0x12), *chunks))


def test_orientation_after_an_xmp_segment():
    exif = Image.Exif()
    exif[0x0112] = 3
    data = encoded(picture(9, 12), exif=exif)
    xmp = b"http://ns.adobe.com/xap/1.0/\0<x/>"
    data = data[:2] + b"\xff\xe1" + struct.pack(">H", len(xmp) + 2) + xmp + data[2:]
    assert_close(decode_image(data, apply_exif_orientation=True), by_pillow(data).flip(1, 2))


def test_a_tiffs_orientation_is_a_step_of_the_plan():
    data = encoded(picture(9, 12), "TIFF", compression="tiff_lzw", tiffinfo={0x0112: 6})
    opened = open_image(data, apply_exif_orientation=True)
    assert "transpose" in opened.explain()
    assert_close(opened.eval(), planes(picture(9, 12)).rot90(-1, (1, 2)))
    assert_close(decode_image(data), planes(picture(9, 12)))


def test_harmless_flaws_pass_in_silence(capfd):
    source = picture(16, 16)
    jpeg, png, gif = (encoded(source, format) for format in ("JPEG", "PNG", "GIF"))
    webp = encoded(source, "WEBP")
    tables = jpeg.index(b"\xff\xdb")
    bad_checksum = png_chunk(b"tEXt", b"a\0b")[:-1] + b"?"
    tiff = tiff_file(16, 16, source.tobytes(), 8, channels=3, t296=2)
    two_units = tiff.replace(struct.pack("<HHI", 296, 4, 1), struct.pack("<HHI", 296, 3, 2))
    for flawed, whole in (
        (jpeg[:tables] + b"stray" + jpeg[tables:], jpeg),
        (jpeg + b"trailing", jpeg),
        (jpeg[:-2], jpeg),
        (png[:33] + png_chunk(b"iCCP", b"bad\0\0profile") + bad_checksum + png[33:], png),
        (png[:-12], png),
        (webp + b"trailing", webp),
        (gif[:-1], gif),
        (two_units, tiff),
    ):
        with warnings.catch_warnings(action="error"):
            got = decode_image(flawed, "RGB", apply_exif_orientation=True)
        assert_close(got, by_pillow(whole))
    assert capfd.readouterr() == ("", "")


def test_our_limits_rule_and_pillow_keeps_its_own(monkeypatch):
    data = encoded(picture(20, 20), "GIF")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert decode_image(data).shape == (3, 20, 20)
    with pytest.raises(Image.DecompressionBombError):
        Image.open(io.BytesIO(data))
    limits.max_image_pixels = 399
    for format in ("JPEG", "PNG", "WEBP", "GIF", "BMP", "PPM", "TIFF"):
        with pytest.raises(DecodeError, match=r"is 400, over limits\.max_image_pixels"):
            open_image(encoded(picture(20, 20), format))


@pytest.mark.parametrize("format", ["jpeg", "png", "webp", "gif"])
def test_a_formats_decoder_matches_torchvision_and_refuses_others(format):
    decode, theirs = (getattr(module, f"decode_{format}") for module in (ours, torchvision.io))
    data = as_tensor(encoded(picture(17, 21), format))
    assert_close(decode(data), theirs(data))
    if format != "gif":
        assert decode(data, torchvision.io.ImageReadMode.GRAY).shape == (1, 17, 21)
    with pytest.raises(DecodeError, match=f"(?i)not a {format}"):
        decode(encoded(picture(4, 4), "BMP"))
    with pytest.raises(TypeError, match="1-D uint8"):
        decode(data.float())


def test_a_list_of_jpegs():
    files = [as_tensor(encoded(picture(9, width))) for width in (5, 8)]
    for got, want in zip(ours.decode_jpeg(files), torchvision.io.decode_jpeg(files), strict=True):
        assert_close(got, want)
    with pytest.raises(DecodeError, match="entry 2 of the list"):
        ours.decode_jpeg([*files, files[0][:-30]])
    with pytest.raises(ValidationError, match="empty"):
        ours.decode_jpeg([])
    with pytest.raises(ValidationError, match="got 'cuda'"):
        ours.decode_jpeg(files, device="cuda")


def test_decode_gif_gives_every_frame():
    data, frames = animation("GIF")
    assert_close(ours.decode_gif(data), frames)
    assert_close(ours.decode_gif(data), torchvision.io.decode_gif(as_tensor(data)))
    with pytest.raises(DecodeError, match="truncated"):
        ours.decode_gif(data[:-30])
    assert_close(ours.decode_gif(data[:-30], allow_truncated=True)[:2], frames[:2])
    limits.max_image_pixels = 2 * 12 * 18
    with pytest.raises(DecodeError, match="3 frames of 12x18"):
        ours.decode_gif(data)
