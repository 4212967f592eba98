"""Our Huffman decoding against libjpeg's own, and decoding at a reduced size."""

import io
import re

import numpy as np
import pytest
from image_files import by_pillow, planes
from PIL import Image, ImageFile
from support import assert_close, encoded, photo, picture

from pyflame_vision import DecodeError, ValidationError
from pyflame_vision.io import decode_image, open_image
from pyflame_vision.transforms.v2 import functional as F

OPTIONS = {
    "full blocks, long codes": {"quality": 100, "subsampling": 0},
    "long runs of zeros": {"quality": 30},
    "its own tables": {"quality": 97, "optimize": True, "subsampling": 1},
    "restarts in rows": {"quality": 90, "restart_marker_blocks": 2},
    "restarts by rows": {"quality": 90, "restart_marker_rows": 1},
    "restarts across rows": {"quality": 90, "restart_marker_blocks": 31},
}


@pytest.fixture(autouse=True)
def room_for_noise(monkeypatch):
    monkeypatch.setattr(ImageFile, "MAXBLOCK", 1 << 20)


def assert_every_part_is(want, data, **options):
    rng = np.random.default_rng(0)
    assert_close(open_image(data, **options).eval(), want)
    for _ in range(12):
        top, left = (int(rng.integers(side)) for side in want.shape[1:])
        size = (
            int(rng.integers(side - at)) + 1
            for side, at in zip(want.shape[1:], (top, left), strict=True)
        )
        crop = (top, left, *size)
        assert_close(F.crop(open_image(data, **options), *crop).eval(), F.crop(want, *crop))


@pytest.mark.parametrize("name", OPTIONS)
@pytest.mark.parametrize("content", ["photo", "noise", "gray"])
def test_any_part_has_pillows_pixels(name, content):
    image = photo().resize((301, 203)) if content == "photo" else picture(203, 301)
    data = encoded(image.convert("L") if content == "gray" else image, **OPTIONS[name])
    assert_every_part_is(by_pillow(data), data)


def with_restarts():
    data = encoded(photo(), quality=90, restart_marker_rows=1)
    return data, [found.start() for found in re.finditer(rb"\xff[\xd0-\xd7]", data)]


FAULTS = {
    "a wrong marker": lambda data, at: data[: at + 1] + bytes([data[at + 1] ^ 1]) + data[at + 2 :],
    "a lost marker": lambda data, at: data[:at] + data[at + 2 :],
    "a short interval": lambda data, at: data[: at - 200] + data[at:],
    "a code that the table lacks": lambda data, at: data[: at + 2] + b"\xff\0" * 8 + data[at + 2 :],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_libjpeg_takes_over_at_a_fault(fault):
    whole, markers = with_restarts()
    data = FAULTS[fault](whole, markers[9])
    with pytest.raises(DecodeError, match="Corrupt JPEG data"):
        decode_image(data)
    assert_close(decode_image(data, allow_truncated=True), by_pillow(data))


def test_an_interval_above_the_crop_is_not_decoded():
    whole, markers = with_restarts()
    data = FAULTS["a short interval"](whole, markers[3])
    assert_close(F.crop(open_image(data), 99, 0, 50, 512).eval(), by_pillow(whole)[:, 99:149])


@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize(("side", "reduction"), [(102, 1), (101, 2), (50, 4), (25, 8), (1, 8)])
def test_a_reduced_decode_is_pillows_draft(side, reduction, subsampling):
    data = encoded(picture(203, 301), subsampling=subsampling, restart_marker_blocks=5)
    draft = Image.open(io.BytesIO(data))
    draft.draft("RGB", (301 // reduction, 203 // reduction))
    assert draft.height == -(-203 // reduction)
    assert_every_part_is(planes(draft), data, reduce_to=side)


def test_only_a_jpeg_is_reduced_and_only_to_a_length():
    data = encoded(picture(40, 40), "PNG")
    assert open_image(data, reduce_to=5).shape == (3, 40, 40)
    with pytest.raises(ValidationError, match="reduce_to is 0"):
        open_image(data, reduce_to=0)
    with pytest.raises(TypeError, match=r"got \(5, 5\)"):
        open_image(data, reduce_to=(5, 5))
