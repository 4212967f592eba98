import io
import os
import stat
import threading

import numpy as np
import pytest
import torch
import torchvision.io
from image_files import by_pillow, planes
from PIL import Image
from support import assert_close, noise, photo

import pyflame_vision.io as ours
from pyflame_vision import ValidationError
from pyflame_vision.io import decode_image, encode_image, read_image, write_file, write_image


@pytest.mark.parametrize("channels", [1, 3])
def test_jpeg_has_torchvisions_bytes(channels, tmp_path):
    images = [noise(channels, 21, 34), noise(9, 12, channels).permute(2, 0, 1)]
    for quality in (1, 75, 100):
        wanted = torchvision.io.encode_jpeg(images, quality)
        for got, want in zip(ours.encode_jpeg(images, quality), wanted, strict=True):
            assert_close(got, want)
    ours.write_jpeg(images[0], tmp_path / "a.jpg")
    assert_close(ours.read_file(tmp_path / "a.jpg"), torchvision.io.encode_jpeg(images[0]))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_keeps_every_value(channels, dtype, tmp_path):
    image = noise(channels, 13, 34, dtype=dtype)[..., ::2]
    assert_close(torchvision.io.decode_png(ours.encode_png(image)), image)
    ours.write_png(image, str(tmp_path / "a.png"), compression_level=0)
    assert_close(read_image(tmp_path / "a.png"), image)


def test_a_setting_changes_the_size():
    image = planes(photo().resize((64, 64)))
    assert len(ours.encode_png(image, 0)) > len(ours.encode_png(image, 9))
    for format in ("JPEG", "webp"):
        rough, fine = (encode_image(image, format, quality) for quality in (10, 95))
        assert len(rough) < len(fine)
        assert (by_pillow(fine.numpy().tobytes()).float() - image).abs().mean() < 6


@pytest.mark.parametrize("mode", ["GRAY", "GRAY_ALPHA", "RGB", "RGB_ALPHA"])
def test_webp_at_full_quality_is_lossless(mode):
    image = noise(ours.ImageReadMode[mode].value, 20, 30)
    assert_close(decode_image(encode_image(image, "WEBP", 100), mode), image)


@pytest.mark.parametrize(
    ("ending", "format"),
    [("PNG", "PNG"), ("webp", "WEBP"), ("bmp", "BMP"), ("tif", "TIFF"), ("ppm", "PPM")],
)
def test_the_ending_names_the_format(ending, format, tmp_path):
    path, image = tmp_path / f"猫.{ending}", noise(3, 7, 9)
    write_image(image, path, quality=100)
    with Image.open(path) as written:
        assert written.format == format
        assert_close(planes(written), image)
    write_image(image, path, "jpg")
    assert path.read_bytes().startswith(b"\xff\xd8")


def test_other_inputs():
    image = noise(3, 7, 9)
    for given in (image / 255, image.permute(1, 2, 0).numpy()):
        assert_close(decode_image(encode_image(given)), image)
    assert_close(decode_image(encode_image(image[0], "TIFF")), image[:1])
    deep = noise(1, 7, 9, dtype=torch.uint16)
    assert np.array_equal(Image.open(io.BytesIO(encode_image(deep, "TIFF").numpy())), deep[0])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ours.encode_jpeg(noise(3, 4, 4), 0), ValidationError, "quality.*got 0"),
        (lambda: ours.encode_jpeg(noise(4, 4, 4)), ValidationError, "no alpha"),
        (lambda: ours.encode_jpeg(noise(4, 4)), ValidationError, r"shape \[4, 4\]"),
        (lambda: ours.encode_jpeg(noise(1, 1, 65501)), ValidationError, "65500"),
        (lambda: ours.encode_jpeg([]), ValidationError, "empty"),
        (lambda: ours.encode_png(noise(3, 4, 4), 10), ValidationError, "level.*got 10"),
        (lambda: ours.encode_png(torch.zeros(3, 4, 4)), TypeError, "got float32"),
        (lambda: ours.encode_png(noise(3, 0, 4)), ValidationError, "empty"),
        (lambda: encode_image(noise(5, 4, 4)), ValidationError, "1 to 4 channels"),
        (lambda: encode_image(noise(3, 4, 4).long()), TypeError, "got int64"),
        (lambda: encode_image(noise(3, 4, 4), "txt"), ValidationError, "'txt' names no format"),
        (lambda: encode_image(noise(3, 4, 4), "BMP", 101), ValidationError, "got 101"),
        (lambda: encode_image(noise(2, 4, 4), "BMP"), ValidationError, "BMP cannot hold"),
        (lambda: encode_image(noise(1, 4, 4).to(torch.uint16), "GIF"), ValidationError, "uint16"),
        (lambda: encode_image(noise(3, 1, 16384), "WEBP"), ValidationError, "at most 16383"),
        (lambda: write_image(noise(3, 4, 4), "a.txt"), ValidationError, "ending of 'a.txt'"),
        (lambda: write_file("a", noise(2, 2)), TypeError, "1-D uint8"),
        (lambda: write_file("a", "text"), TypeError, "got str"),
        (lambda: write_file("a\0b", b"x"), ValidationError, "null byte"),
        (lambda: write_file("absent/a", b"x"), FileNotFoundError, "absent/a"),
        (lambda: write_file("", b"x"), FileNotFoundError, "No such file"),
        (lambda: write_file(".", b"x"), IsADirectoryError, "directory"),
    ],
)
def test_bad_arguments_write_nothing(call, error, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=message):
        call()
    assert not list(tmp_path.iterdir())


def test_a_write_follows_links_and_keeps_permissions(tmp_path):
    link, target = tmp_path / "link", tmp_path / "target"
    link.symlink_to("target")
    write_file(link, b"")
    target.chmod(0o660)
    with target.open("rb") as old:
        write_file(link, torch.arange(6, dtype=torch.uint8)[::2])
        assert old.read() == b""  # A reader of the old file never sees the new one's bytes.
    assert target.read_bytes() == b"\0\2\4"
    assert stat.S_IMODE(target.stat().st_mode) == 0o660
    assert link.is_symlink()
    assert sorted(tmp_path.iterdir()) == [link, target]


def test_a_pipe_is_written_through(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=write_file, args=(tmp_path / "pipe", bytes(200_000)))
    writer.start()
    assert (tmp_path / "pipe").read_bytes() == bytes(200_000)
    writer.join()
