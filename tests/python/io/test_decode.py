import io
import json
import os
import struct
import zlib

import numpy as np
import pytest
import torch
import torchvision.io
import torchvision.transforms.v2
from hypothesis import given
from hypothesis import strategies as st
from image_files import by_pillow, half, planes
from PIL import Image, ImageOps
from support import SHARED, assert_close, encoded, needs_shared, photo, picture, run_python

import pyflame_vision
from pyflame_vision import DecodeError
from pyflame_vision.io import decode_image, open_image, read_image
from pyflame_vision.transforms import v2

F = v2.functional


JPEGS = {
    "4:2:0": ("RGB", {"subsampling": 2}),
    "4:2:2": ("RGB", {"subsampling": 1}),
    "4:4:4": ("RGB", {"subsampling": 0}),
    "progressive": ("RGB", {"progressive": True}),
    "restarts": ("RGB", {"restart_marker_blocks": 3}),
    "gray": ("L", {}),
    "cmyk": ("CMYK", {}),
}

KINDS = {
    **JPEGS,
    "png": ("RGBA", {"format": "PNG"}),
    "palette png": ("P", {"format": "PNG"}),
    "webp": ("RGB", {"format": "WEBP", "quality": 40}),
    "webp with alpha": ("RGBA", {"format": "WEBP"}),
    "lossless webp": ("RGBA", {"format": "WEBP", "lossless": True}),
    "bmp": ("RGB", {"format": "BMP"}),
    "gray tiff": ("L", {"format": "TIFF"}),
}


@st.composite
def size_and_crop(draw):
    height, width = draw(st.integers(1, 90)), draw(st.integers(1, 90))
    top, left = draw(st.integers(0, height - 1)), draw(st.integers(0, width - 1))
    crop = (top, left, draw(st.integers(1, height - top)), draw(st.integers(1, width - left)))
    return (height, width), crop


@pytest.mark.parametrize("kind", KINDS)
@given(size_and_crop())
def test_a_cropped_decode_has_the_pixels_of_pillows_full_one(kind, case):
    size, crop = case
    mode, options = KINDS[kind]
    data = encoded(picture(*size, mode), **options)
    want = by_pillow(data)
    assert_close(decode_image(data, "RGB"), want)
    assert_close(F.crop(open_image(data), *crop).eval(), F.crop(want, *crop))


@pytest.mark.parametrize("mode", ["UNCHANGED", "GRAY", "GRAY_ALPHA", "RGB", "RGB_ALPHA"])
@pytest.mark.parametrize("stored", ["L", "LA", "RGB", "RGBA"])
def test_png_modes_match_torchvision(mode, stored):
    data = torch.frombuffer(bytearray(encoded(picture(9, 13, stored), "PNG")), dtype=torch.uint8)
    assert_close(decode_image(data, mode), torchvision.io.decode_image(data, mode))


@pytest.mark.parametrize("mode", ["UNCHANGED", "GRAY", "RGB"])
@pytest.mark.parametrize("stored", ["L", "RGB"])
def test_jpeg_modes_match_torchvision(mode, stored):
    data = torch.frombuffer(bytearray(encoded(picture(19, 23, stored))), dtype=torch.uint8)
    their_mode = torchvision.io.ImageReadMode[mode]
    assert_close(decode_image(data, their_mode), torchvision.io.decode_image(data, their_mode))


@pytest.mark.parametrize("stored", ["L", "RGB", "CMYK"])
def test_jpeg_modes_with_alpha(stored):
    data = encoded(picture(19, 23, stored))
    for plain, with_alpha in (("GRAY", "GRAY_ALPHA"), ("RGB", "RGB_ALPHA")):
        image = decode_image(data, with_alpha)
        assert_close(image[:-1], decode_image(data, plain))
        assert (image[-1] == 255).all()


def test_sixteen_bits_are_kept_or_scaled():
    levels = np.arange(0, 65536, 257, dtype=np.uint16).reshape(16, 16)
    for format in ("PNG", "TIFF"):
        data = encoded(Image.fromarray(levels), format)
        assert np.array_equal(decode_image(data).numpy()[0], levels)
        assert np.array_equal(decode_image(data, "RGB").numpy()[1], levels >> 8)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encoded(picture(21, 34), format, exif=exif)
    want = by_pillow(data, upright=True)
    assert_close(decode_image(data, "RGB", apply_exif_orientation=True), want)
    assert_close(decode_image(data, "RGB"), by_pillow(encoded(picture(21, 34), format)))
    chain = v2.Compose([v2.RandomVerticalFlip(1), v2.Resize(15), v2.CenterCrop(11)])
    assert_close(chain(open_image(data, apply_exif_orientation=True)), chain(want))


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("size", [(9, 11), (70, 12), (13, 140), (150, 160)])
def test_a_turn_that_waits_for_the_resize_gives_the_same_pixels(orientation, size):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encoded(picture(83, 131), exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))

    def chain(T):
        return T.Compose(
            [T.CenterCrop(80), T.Resize(size, Image.BICUBIC), T.RandomHorizontalFlip(1)]
        )

    opened = open_image(data, apply_exif_orientation=True)
    assert_close(chain(v2)(opened), chain(torchvision.transforms.v2)(planes(upright)))
    assert_close(
        chain(pyflame_vision.transforms)(opened), planes(chain(torchvision.transforms)(upright))
    )
    assert_close(decode_image(data, "RGB", apply_exif_orientation=True), planes(upright))


def test_paths_of_any_spelling(tmp_path):
    data = encoded(picture(5, 6), "PNG")
    for name in ("猫 фото.jpg", os.fsdecode(b"latin\xe9.jpg")):
        (tmp_path / name).write_bytes(data)
        assert_close(read_image(tmp_path / name), by_pillow(data))
        assert_close(decode_image(str(tmp_path / name)), by_pillow(data))


def png_claiming(width, height):
    data = bytearray(encoded(picture(4, 4), "PNG"))
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


BAD_FILES = {
    "empty": (lambda: b"", "is empty"),
    "html": (lambda: b"<html>404</html>", "not an image"),
    "half a jpeg": (lambda: half(encoded(photo())), "(?i)premature end"),
    "half a jpeg and an end": (lambda: half(encoded(photo())) + b"\xff\xd9", "premature end"),
    "half a png": (lambda: half(encoded(photo(), "PNG")), "ends before"),
    "half a bmp": (lambda: half(encoded(photo(), "BMP")), "truncated"),
    "huge": (lambda: png_claiming(60000, 60000), "max_image_pixels"),
    "wide": (lambda: png_claiming(2**31 - 1, 1), "max_image_width"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_by_name(tmp_path, name):
    make, cause = BAD_FILES[name]
    path = tmp_path / os.fsdecode(b"bad\xff.jpg")
    path.write_bytes(make())
    with pytest.raises(DecodeError, match=cause) as caught:
        read_image(path)
    assert f"{tmp_path}/bad\\udcff.jpg" in str(caught.value)


def test_what_is_not_a_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"gone\.jpg"):
        read_image(tmp_path / "gone.jpg")
    with pytest.raises(IsADirectoryError):
        read_image(tmp_path)
    os.mkfifo(tmp_path / "pipe.jpg")
    with pytest.raises(ValueError, match="not a regular file"):
        read_image(tmp_path / "pipe.jpg")
    with pytest.raises(TypeError, match="1-D uint8"):
        decode_image(torch.zeros(3, 4, 4))
    with pytest.raises(TypeError, match="got int"):
        decode_image(3)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "PPM", "TIFF"])
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 255)), min_size=1, max_size=4))
def test_damaged_bytes_decode_or_raise(format, edits):
    pyflame_vision.limits.max_image_pixels = 1 << 22
    data = bytearray(encoded(picture(24, 24), format))
    for where, value in edits:
        data[int(where * (len(data) - 1))] = value
    try:
        assert decode_image(data, "RGB", apply_exif_orientation=True).shape[0] == 3
    except DecodeError as error:
        assert "the encoded data" in str(error)


def test_an_opened_buffer_is_copied():
    data = bytearray(encoded(picture(8, 8)))
    opened, want = open_image(data), decode_image(data)
    data[:] = bytes(len(data))
    assert_close(opened.eval(), want)


def test_a_fused_run_holds_rows_not_the_image(tmp_path):
    photo().resize((6000, 4000), Image.NEAREST).save(tmp_path / "large.jpg")
    code = """
        import os, sys
        import pyflame_vision.transforms as T
        from pyflame_vision.io import open_image
        def memory(field):
            return int(open("/proc/self/status").read().split(field)[1].split()[0]) << 10
        chain = T.Compose([T.Resize((224, 224)), T.RandomVerticalFlip(1), T.ToTensor()])
        before = memory("VmRSS:")
        assert chain(open_image(sys.argv[1])).shape == (3, 224, 224)
        print(memory("VmHWM:") - before - os.path.getsize(sys.argv[1]))
    """
    assert int(run_python(code, tmp_path / "large.jpg")) < 10 << 20


@needs_shared
def test_the_awkward_files():
    folder = SHARED / "images" / "awkward"
    for case in json.loads((folder / "cases.json").read_text()):
        path = folder / case["file"]
        if case["expected"] == "error":
            with pytest.raises(DecodeError, match=case["file"]):
                read_image(path, "RGB")
            continue
        got = read_image(path, "RGB", apply_exif_orientation=True)
        tolerance = (case["tolerance"]["max"], case["tolerance"]["mean"])
        assert_close(got.numpy(), np.load(folder / case["expected"]), tolerance)
        crop = (got.shape[1] // 3, got.shape[2] // 2, max(got.shape[1] // 2, 1), 1)
        opened = open_image(path, apply_exif_orientation=True)
        assert_close(F.crop(opened, *crop).eval(), F.crop(got, *crop))
