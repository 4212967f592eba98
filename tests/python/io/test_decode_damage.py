"""Which flaws of a JPEG, PNG or WebP are errors, whatever part of it is asked for."""

import re
import struct
import zlib

import numpy as np
import pytest
from image_files import by_pillow, jpeg_segment, png_chunk, png_file, riff_chunk, webp_file
from PIL import Image
from support import assert_close, encoded, noise, photo, picture, run_python

from pyflame_vision import DecodeError
from pyflame_vision.io import decode_image, open_image
from pyflame_vision.transforms.v2 import functional as F

SOURCE = photo().resize((200, 300))
SOURCE.info.clear()
END = b"\xff\xd9"
CROPS = [(0, 0, 4, 4), (100, 50, 40, 60), (290, 190, 10, 10), (0, 0, 300, 200)]
JPEGS = {
    "plain": {},
    "full chroma": {"subsampling": 0, "optimize": True},
    "restarts": {"restart_marker_blocks": 3},
    "progressive": {"progressive": True},
}
KINDS = {
    **JPEGS,
    "png": {"format": "PNG"},
    "webp": {"format": "WEBP"},
    "lossless webp": {"format": "WEBP", "lossless": True},
}


def file_of(kind):
    return encoded(SOURCE, quality=90, **KINDS[kind])


def assert_always_refused(data):
    with pytest.raises(DecodeError):
        decode_image(data)
    for crop in CROPS:
        with pytest.raises(DecodeError):
            F.crop(open_image(data), *crop).eval()


def assert_always_gives(want, data, **options):
    assert_close(decode_image(data, "RGB", **options), want)
    for crop in CROPS:
        assert_close(F.crop(open_image(data, **options), *crop).eval(), F.crop(want, *crop))


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_or_a_tail_of_zeros_is_refused_by_every_crop(kind):
    data = file_of(kind)
    for length in [*range(len(data) // 4, len(data) - 99, len(data) // 12), len(data) - 99]:
        assert_always_refused(data[:length])
        assert_always_refused(data[:length].ljust(len(data), b"\0"))


@pytest.mark.parametrize("kind", KINDS)
def test_opting_in_takes_a_tail_of_zeros_for_a_cut(kind):
    data = file_of(kind)
    cut = data[: len(data) * 3 // 4].rstrip(b"\0\xff")
    want = decode_image(cut, "RGB", allow_truncated=True)
    assert_always_gives(want, cut.ljust(len(data), b"\0"), allow_truncated=True)


@pytest.mark.parametrize("kind", [*JPEGS, "png"])
def test_the_end_marker_is_not_needed(kind):
    data = file_of(kind)
    bare = data[: -12 if kind == "png" else -2]
    for whole in (bare, bare + bytes(2), bare + bytes(999), data + bytes(999), data + b"more"):
        assert_always_gives(by_pillow(data), whole)


def test_another_images_end_is_not_the_files():
    data, small = file_of("plain"), encoded(picture(8, 8))
    cut = data[: len(data) // 2]
    assert_always_refused(cut[:2] + jpeg_segment(0xE1, b"Exif\0\0" + small) + cut[2:])
    assert_always_refused(cut + small)


@pytest.mark.parametrize(
    "options", [{}, JPEGS["full chroma"], {"restart_marker_rows": 10}], ids=str
)
def test_a_cut_with_an_end_marker_is_refused_by_a_crop_above_it(options):
    data = encoded(SOURCE, quality=90, **options)
    lengths = range(len(data) * 2 // 3, len(data) * 9 // 10, 23)
    refused = 0
    for length in lengths:
        try:
            F.crop(open_image(data[:length] + END), *CROPS[0]).eval()
        except DecodeError:
            refused += 1
    assert refused > 0.97 * len(lengths)  # A cut just after a unit looks like the scan's end.


@pytest.mark.parametrize("kind", JPEGS)
def test_stray_bytes_after_the_scan_are_no_cut(kind):
    data = file_of(kind)
    for stray in (b"\0", b"stray" * 9, b"\xff\0" * 400, b"\xff" * 5):
        assert_always_gives(by_pillow(data), data[:-2] + stray + END)


@pytest.mark.parametrize("format", ["AVIF", "QOI"])
def test_a_tail_of_zeros_is_a_cut_where_pillow_decodes_it(format):
    exif = Image.Exif()
    exif[274] = 1
    data = encoded(SOURCE, format, exif=exif)
    for length in range(len(data) // 4, len(data) - 99, len(data) // 8):
        with pytest.raises(DecodeError, match="only zeros"):
            decode_image(data[:length].ljust(len(data), b"\0"))
    assert_close(decode_image(data + bytes(999), "RGB"), by_pillow(data))


def test_missing_restart_markers_are_refused_by_every_crop():
    data = file_of("restarts")
    at = data.rindex(b"\xff\xd3", 0, len(data) * 3 // 4)
    assert_always_refused(data[:at] + END)
    assert_always_refused(data[:at] + data[at + 2 :])


@pytest.mark.parametrize("kind", JPEGS)
def test_a_scan_that_ends_in_its_last_row_has_pillows_pixels(kind):
    data = file_of(kind)
    for missing in (1, 2, 9, 40, 120):
        short = data[: -2 - missing] + END
        assert_always_gives(by_pillow(short), short)
    with pytest.raises(DecodeError):
        decode_image(data[:-2500] + END)


def test_a_whole_row_may_not_be_missing():
    by_rows, one_row = encoded(SOURCE, restart_marker_rows=1), encoded(picture(8, 64))
    last_restart = [*re.finditer(rb"\xff[\xd0-\xd7]", by_rows)][-1].start()
    for short in (by_rows[:last_restart], one_row[: one_row.index(b"\xff\xda") + 14]):
        with pytest.raises(DecodeError):
            decode_image(short + END)


@pytest.mark.parametrize("subsampling", [0, 2])
def test_a_progressive_file_may_omit_scans(subsampling):
    data = encoded(SOURCE, progressive=True, subsampling=subsampling)
    for scan in [*re.finditer(b"\xff\xda", data)][1:]:
        fewer = data[: scan.start()] + END
        assert_always_gives(by_pillow(fewer), fewer)
        reduced = open_image(fewer, reduce_to=100).eval()
        part = F.crop(open_image(fewer, reduce_to=100), 40, 40, 20, 20)
        assert_close(part.eval(), F.crop(reduced, 40, 40, 20, 20))
        assert_always_refused(data[: scan.start()])
        assert_always_refused(data[: scan.start() + 20] + END)


def test_a_lossless_jpeg_goes_to_pillow():
    start = b"\xff\xd8" + jpeg_segment(0xC3, struct.pack(">BHH", 8, 8, 8) + b"\1\1\x11\0")
    start += jpeg_segment(0xC4, b"\0\1" + bytes(15) + b"\1")
    start += jpeg_segment(0xDA, b"\1\1\0\1\0\0")
    data = start + b"\x55" * 16 + END
    try:
        want = by_pillow(data)
    except OSError:
        pytest.skip("this Pillow has no lossless JPEG")
    assert_close(decode_image(data, "RGB"), want)
    with pytest.raises(DecodeError, match="truncated"):
        decode_image(start + b"\x55" * 8 + bytes(99))


def flipped(data, at):
    data = bytearray(data)
    data[at] ^= 1
    return bytes(data)


def noise_stream(bits, width=200):
    rows = noise(300, width * 3 * bits // 8).numpy()
    return zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows), 0)


@pytest.mark.parametrize("bits", [8, 16])
def test_a_pngs_checksums_are_verified_for_every_crop(bits):
    data = png_file(200, 300, noise_stream(bits), bits=bits)
    for at in (100, len(data) // 2, -30, -18, -14):
        assert_always_refused(flipped(data, at))


@pytest.mark.parametrize("bits", [8, 16])
def test_a_small_pngs_stream_is_verified_for_every_crop(bits):
    data = png_file(40, 300, flipped(noise_stream(bits, 40), -20), bits=bits)
    for top in (0, 150, 296):
        with pytest.raises(DecodeError, match="incorrect data check"):
            F.crop(open_image(data), top, 0, 4, 4).eval()


@pytest.mark.parametrize("interlace", [0, 1])
@pytest.mark.parametrize("split", [0, 1, 4, 6])
def test_opting_in_loses_no_row_of_a_flat_picture_to_its_streams_checksum(interlace, split):
    """Its last few bytes hold many rows. With every byte 1, each row of any pass is a ramp."""
    rows = 300 if not interlace else 38 + 38 + 37 + 75 + 75 + 150 + 150
    stream = zlib.compress(b"\1" * (200 * 300 * 3 + rows), 9)
    want = by_pillow(png_file(200, 300, stream, interlace=interlace))
    flawed, at = flipped(stream, -1), len(stream) - split
    data = png_file(
        200, 300, flawed[at:], interlace=interlace, chunks=png_chunk(b"IDAT", flawed[:at])
    )
    assert_always_gives(want, data, allow_truncated=True)


@pytest.mark.parametrize("bits", [8, 16])
def test_opting_in_loses_no_row_to_a_checksum(bits):
    stream = noise_stream(bits)
    first = png_chunk(b"IDAT", stream[:1000])
    data = png_file(200, 300, stream[1000:], bits=bits, chunks=first)
    for flawed in (
        flipped(data, 30),
        flipped(data, 32 + len(first)),
        flipped(data, -14),
        png_file(200, 300, flipped(stream, -1), bits=bits),
        data[:-14],
    ):
        assert_always_gives(by_pillow(data), flawed, allow_truncated=True)


@pytest.mark.parametrize("lossless", [False, True])
def test_a_sound_webp_may_end_in_zeros(lossless):
    pixels = np.full((1600, 800, 3), 255, np.uint8)
    pixels[:300] = noise(300, 800, 3).numpy()
    data = encoded(Image.fromarray(pixels), "WEBP", lossless=lossless, method=3)
    assert lossless or data.endswith(bytes(20))
    assert_always_gives(by_pillow(data), data)
    data = file_of("lossless webp" if lossless else "webp")
    padded = webp_file(riff_chunk(data[12:16], data[20:] + bytes(100)))
    assert_always_gives(by_pillow(data), padded)


STARVE = """
import resource, sys
from pyflame_vision.io import open_image, read_file
from pyflame_vision.transforms.v2 import functional as F
data = read_file(sys.argv[1])
used = int(open("/proc/self/status").read().split("VmData:")[1].split()[0]) << 10
for spare in (4, 8, 12):
    for allow in (False, True):
        resource.setrlimit(resource.RLIMIT_DATA, (used + (spare << 20), -1))
        try:
            F.crop(open_image(data, "RGBA", allow_truncated=allow), 2990, 0, 4, 4).eval()
        except MemoryError:
            print("starved")
"""


@pytest.mark.parametrize("kind", ["progressive", "webp", "lossless webp"])
def test_running_out_of_memory_is_no_bad_file(kind, tmp_path):
    image = Image.linear_gradient("L").resize((3000, 3000), Image.NEAREST)
    image = Image.merge("RGBA", [image, image.rotate(90), image, image])
    if kind == "progressive":  # libjpeg reads ink, and holds every coefficient for any crop.
        image = image.convert("CMYK")
    (tmp_path / "large").write_bytes(encoded(image, quality=0, method=0, **KINDS[kind]))
    assert "starved" in run_python(STARVE, tmp_path / "large")


def test_a_progressive_file_takes_memory_for_the_crop_alone(tmp_path):
    image = Image.linear_gradient("L").resize((3000, 3000), Image.NEAREST).convert("RGB")
    (tmp_path / "large").write_bytes(encoded(image, progressive=True))
    assert run_python(STARVE, tmp_path / "large") == ""
