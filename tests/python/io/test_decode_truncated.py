"""Files that end too soon, or claim more than they hold."""

import re
import struct
import zlib

import PIL.ImageFile
import pytest
from image_files import (
    by_pillow,
    half,
    jpeg_claiming,
    png_file,
    riff_chunk,
    tiff_file,
    webp_canvas,
    webp_file,
)
from support import assert_close, encoded, noise, photo, picture, run_python

from pyflame_vision import DecodeError
from pyflame_vision.io import decode_image, open_image, read_image

SOURCE = photo().resize((96, 128))
SOURCE.info.clear()  # A file that loses only its colour profile is no error.
KINDS = {
    "jpeg": {"format": "JPEG", "quality": 95},
    "restarts": {"format": "JPEG", "restart_marker_rows": 1},
    "progressive": {"format": "JPEG", "progressive": True},
    "png": {"format": "PNG"},
    "webp": {"format": "WEBP", "quality": 95},
    "lossless webp": {"format": "WEBP", "lossless": True},
    "gif": {"format": "GIF", "interlace": False},
    "bmp": {"format": "BMP"},
    "ppm": {"format": "PPM"},
    "tiff": {"format": "TIFF"},
    "tga": {"format": "TGA", "compression": "tga_rle"},
    "lzw tiff": {"format": "TIFF", "compression": "tiff_lzw"},
}


def file_of(kind):
    return encoded(SOURCE, **KINDS[kind])


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_cut_anywhere_is_an_error(kind, capfd, monkeypatch):
    monkeypatch.setattr(PIL.ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    data = file_of(kind)
    for length in [*range(1, 60), *range(60, len(data) - 200, len(data) // 40)]:
        with pytest.raises(DecodeError, match="the encoded data"):
            decode_image(data[:length])
    assert capfd.readouterr() == ("", "")


def webp_with_half_its_data(kind, *later_chunks):
    data = file_of(kind)
    start = [webp_canvas(*SOURCE.size, flags=0x08)] if later_chunks else []
    return webp_file(*start, riff_chunk(data[12:16], half(data[20:])), *later_chunks)


def first_scans(count):
    data = file_of("progressive")
    return data[: [scan.start() for scan in re.finditer(b"\xff\xda", data)][count]] + b"\xff\xd9"


def one_scan_of_three():
    """A sequential JPEG with a scan for each component, made from a gray one."""
    data = encoded(SOURCE.convert("L"))
    at = data.index(b"\xff\xc0")
    components = b"\3\1\x11\0\2\x11\0\3\x11\0"
    return data[:at] + b"\xff\xc0\0\x11" + data[at + 4 : at + 9] + components + data[at + 13 :]


ROWS = b"".join(b"\0" + row.tobytes() for row in noise(128, 96 * 3).numpy())
EXIF = riff_chunk(b"EXIF", bytes(30000))
WELL_ENDED = {
    "jpeg": lambda: half(file_of("jpeg")) + b"\xff\xd9",
    "restarts": lambda: file_of("restarts").split(b"\xff\xd3")[0] + b"\xff\xd9",
    "progressive": lambda: half(file_of("progressive")) + b"\xff\xd9",
    "one component": one_scan_of_three,
    "png stream": lambda: png_file(96, 128, half(zlib.compress(ROWS))),
    "png rows": lambda: png_file(96, 128, zlib.compress(half(ROWS))),
    "interlaced png": lambda: png_file(96, 128, zlib.compress(bytes(9000)), interlace=1),
    "webp": lambda: webp_with_half_its_data("webp"),
    "webp, then exif": lambda: webp_with_half_its_data("webp", EXIF),
    "lossless webp": lambda: webp_with_half_its_data("lossless webp"),
    "lossless webp, then exif": lambda: webp_with_half_its_data("lossless webp", EXIF),
    "gif": lambda: half(file_of("gif")) + b"\0;",
    "tiff strip": lambda: tiff_file(96, 128, bytes(96 * 128 - 20), 8),
    "tiff strips": lambda: tiff_file(96, 128, bytes(96 * 128), 8, t278=64),
    "lzw tiff": lambda: tiff_file(96, 128, half(file_of("lzw tiff")[8:]), 8, channels=3, t259=5),
    "deflate tiff": lambda: tiff_file(96, 128, half(zlib.compress(ROWS[: 96 * 128])), 8, t259=8),
}


@pytest.mark.parametrize("kind", WELL_ENDED)
def test_an_end_marker_hides_nothing(kind, tmp_path, capfd):
    path = tmp_path / "cut.jpg"
    path.write_bytes(WELL_ENDED[kind]())
    with pytest.raises(
        DecodeError, match=r"cut\.jpg: .*(truncated|premature end|Not enough|0xd9 instead)"
    ):
        read_image(path)
    assert read_image(path, "RGB", allow_truncated=True).shape == (3, 128, 96)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "lzw tiff"])
def test_opting_in_gives_what_is_there(kind):
    data = file_of(kind)
    want = by_pillow(data)
    assert_close(decode_image(data, "RGB", allow_truncated=True), want)
    cut = data[: len(data) * 3 // 4]
    got = decode_image(cut, "RGB", allow_truncated=True)
    assert_close(open_image(cut, allow_truncated=True).eval(), got)
    if kind == "progressive":
        rough = decode_image(first_scans(3), allow_truncated=True)
        assert 0 < (got.float() - want).abs().mean() < (rough.float() - want).abs().mean()
        return
    if kind in ("bmp", "tga"):  # These start with the bottom row.
        got, want = got.flip(1), want.flip(1)
    assert_close(got[:, :32], want[:, :32])
    assert (got[:, -1] == got[:, -1, :1]).all()


def test_opting_in_survives_a_cut_between_scans():
    data, start = file_of("progressive"), len(first_scans(2))
    for length in range(start - 60, start + 20):
        assert decode_image(data[:length], allow_truncated=True).shape == (3, 128, 96)
        with pytest.raises(DecodeError):
            decode_image(data[:length])


def with_bytes_at(data, at, replacement):
    return data[:at] + replacement + data[at + len(replacement) :]


def small_files_claiming(side):
    small = picture(16, 16)
    frame = b"," + struct.pack("<4HB", 0, 0, side, side, 0) + b"\x08\x02\x00\x01\x00;"
    clear_and_transparent = b"!\xf9\x04\x09\0\0\x01\0"
    lossy, lossless = (encoded(small, "WEBP", lossless=flag) for flag in (False, True))
    fourteen_bits = min(side, 16383)
    return [
        jpeg_claiming(encoded(small), side, side),
        jpeg_claiming(encoded(small, progressive=True), side, side),
        png_file(side, side, zlib.compress(bytes(1 << 23)), interlace=1),
        with_bytes_at(lossy, 26, struct.pack("<HH", fourteen_bits, fourteen_bits)),
        with_bytes_at(lossless, 21, struct.pack("<I", (fourteen_bits - 1) * 16385)),
        b"GIF89a" + struct.pack("<HH3x", side, side) + clear_and_transparent + frame,
        with_bytes_at(encoded(small, "BMP"), 18, struct.pack("<ii", side, side)),
        with_bytes_at(encoded(small.convert("P"), "BMP"), 18, struct.pack("<ii", side, side)),
        b"P6 %d %d 255\n" % (side, side) + bytes(99),
        tiff_file(side, side, bytes(99), 8, channels=3),
        tiff_file(side, side, zlib.compress(bytes(99)), 8, channels=3, t259=8),
    ]


MEASURE = """
import pathlib, sys
from pyflame_vision import DecodeError
from pyflame_vision.io import read_image
def memory(field):
    return int(open("/proc/self/status").read().split(field)[1].split()[0]) << 10
def count_errors():
    errors = 0
    for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
        try:
            read_image(path, "RGB")
        except DecodeError:
            errors += 1
    return errors
"""


def write_all(folder, files):
    for index, data in enumerate(files):
        (folder / str(index)).write_bytes(data)


def test_a_huge_header_fails_with_little_memory(tmp_path):
    files = [
        *small_files_claiming(16000),
        *small_files_claiming(20000),
        *small_files_claiming(60000),
    ]
    write_all(tmp_path, files)
    code = "before = memory('VmRSS:'); print(count_errors(), memory('VmHWM:') - before)"
    errors, taken = map(int, run_python(MEASURE + code, tmp_path).split())
    assert errors == len(files)
    assert taken < 48 << 20


def test_memory_is_flat_in_a_loop(tmp_path):
    bad = [make() for make in WELL_ENDED.values()]
    write_all(tmp_path, [*map(file_of, KINDS), *bad])
    code = """
for _ in range(10): count_errors()
before = memory("VmRSS:")
print(sum(count_errors() for _ in range(100)), memory("VmRSS:") - before)
"""
    errors, growth = map(int, run_python(MEASURE + code, tmp_path).split())
    assert errors == 100 * len(bad)
    assert growth < 1 << 20
