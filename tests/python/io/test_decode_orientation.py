"""Every place where a JPEG, PNG or WebP may hold its orientation, against Pillow."""

import zlib

import pytest
from image_files import by_pillow, jpeg_segment, png_chunk
from PIL import Image
from support import assert_close, encoded, picture

from pyflame_vision.io import decode_image

SOURCE = picture(20, 30)
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'


def exif_with(tag, value):
    exif = Image.Exif()
    exif[tag] = value
    return exif.tobytes()


def assert_turned_as_by_pillow(data, shape=None):
    upright = decode_image(data, "RGB", apply_exif_orientation=True)
    assert_close(upright, by_pillow(data, upright=True))
    assert shape in (None, upright.shape)
    assert_close(decode_image(data, "RGB"), by_pillow(data))


def file_with(format, xmp, **options):
    if format != "PNG":
        return encoded(SOURCE, format, xmp=xmp, **options)
    data = encoded(SOURCE, format, **options)
    return data[:33] + png_chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + xmp) + data[33:]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_xmp_counts_where_exif_has_no_orientation(format):
    for value in range(10):
        for form in (b'<a tiff:Orientation="%d"/>', b"<tiff:Orientation>%d</tiff:Orientation>"):
            assert_turned_as_by_pillow(file_with(format, form % value))
    assert_turned_as_by_pillow(file_with(format, XMP, exif=exif_with(271, "make")), (3, 30, 20))
    for value in (0, 1, 3):
        assert_turned_as_by_pillow(file_with(format, XMP, exif=exif_with(274, value)), (3, 20, 30))
    for cut in range(20, len(XMP) - 10):
        assert_turned_as_by_pillow(file_with(format, XMP[:cut]))


EXIF = exif_with(274, 8)
PROFILE = b"\nexif\n%8d\n%s\n" % (len(EXIF), EXIF.hex("\n", -9).encode())
TEXT_FORMS = [
    lambda key, text: png_chunk(b"tEXt", key + b"\0" + text),
    lambda key, text: png_chunk(b"zTXt", key + b"\0\0" + zlib.compress(text)),
    lambda key, text: png_chunk(b"iTXt", key + b"\0\0\0en\0name\0" + text),
    lambda key, text: png_chunk(b"iTXt", key + b"\0\1\0\0\0" + zlib.compress(text)),
]


@pytest.mark.parametrize("at", [33, -12], ids=["before the pixels", "after them"])
def test_a_pngs_text_chunks(at):
    data = encoded(SOURCE, "PNG")
    texts = {b"XML:com.adobe.xmp": XMP, b"Raw profile type exif": PROFILE}
    chunks = [form(*text) for form in TEXT_FORMS for text in texts.items()]
    for chunk in [*chunks, TEXT_FORMS[0](b"exif", EXIF)]:
        assert_turned_as_by_pillow(data[:at] + chunk + data[at:], (3, 30, 20))
    for chunk in (TEXT_FORMS[0](b"Comment", XMP), png_chunk(b"zTXt", b"XML:com.adobe.xmp\0\0bad")):
        assert_turned_as_by_pillow(data[:at] + chunk + data[at:], (3, 20, 30))


def test_exif_spread_over_two_segments():
    data = encoded(SOURCE)
    segments = jpeg_segment(0xE1, EXIF[:15]) + jpeg_segment(0xE1, EXIF[:6] + EXIF[15:])
    assert_turned_as_by_pillow(data[:2] + segments + data[2:], (3, 30, 20))
