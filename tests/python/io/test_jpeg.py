"""Our decoder against Pillow's libjpeg, and decoding at a reduced size."""

import io
import re

import numpy as np
import pytest
from image_files import by_pillow, jpeg_segment, planes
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


def sampled(factors):
    """150x131, with random levels and one wave in each block. Pillow writes few samplings."""
    rng = np.random.default_rng(0)
    across, down = max(f >> 4 for f in factors), max(f & 15 for f in factors)
    units = -(-150 // (8 * across)) * -(-131 // (8 * down))
    blocks = units * sum((f >> 4) * (f & 15) for f in factors)
    # A DC step of 3 bits, an AC value of 3 bits, and the end of the block.
    bits = "".join(f"0{dc:03b}10{ac:03b}0" for dc, ac in rng.integers(8, size=(blocks, 2)))
    bits += "1" * (-len(bits) % 8)
    scan = int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\0")
    components = b"".join(bytes([index + 1, f, 0]) for index, f in enumerate(factors))
    segments = {
        0xDB: b"\0" + b"\x08" * 64,
        0xC0: bytes([8, 0, 131, 0, 150, 3]) + components,
        0xC4: b"\0\1" + bytes(15) + b"\3" + b"\x10\1\1" + bytes(14) + b"\0\3",
        0xDA: bytes([3, 1, 0, 2, 0, 3, 0, 0, 63, 0]),
    }
    return b"\xff\xd8" + b"".join(jpeg_segment(*s) for s in segments.items()) + scan + b"\xff\xd9"


SAMPLINGS = [
    *(f"{luma}1111" for luma in (11, 12, 13, 14, 21, 22, 23, 24, 31, 32, 41, 42)),
    *("222111", "221211", "222112", "221221", "112211", "111122", "412111", "141212", "212121"),
]


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_any_part_at_any_size_and_sampling(sampling):
    data = sampled(bytes.fromhex(sampling))
    for reduction in (1, 2, 4, 8):
        draft = Image.open(io.BytesIO(data))
        draft.draft("RGB", (150 // reduction, 131 // reduction))
        assert_every_part_is(planes(draft), data, reduce_to=131 // reduction)


def test_only_a_jpeg_is_reduced_and_only_to_a_length():
    data = encoded(picture(40, 40), "PNG")
    assert open_image(data, reduce_to=5).shape == (3, 40, 40)
    with pytest.raises(ValidationError, match="reduce_to is 0"):
        open_image(data, reduce_to=0)
    with pytest.raises(TypeError, match=r"got \(5, 5\)"):
        open_image(data, reduce_to=(5, 5))
