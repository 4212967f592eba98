"""Which formats may be opened, and what is not blamed on the file."""

import errno
import subprocess

import PIL.Image
import pytest
from PIL.GifImagePlugin import GifImageFile
from support import encoded, picture, run_python

from pyflame_vision import DecodeError, ValidationError, datasets
from pyflame_vision.io import decode_gif, decode_image, open_image
from pyflame_vision.io._formats import decodable_extensions
from pyflame_vision.transforms import v2

FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "PPM", "GIF", "TGA", "AVIF"]


def iptc_around(data):
    def field(record, tag, body):
        return bytes([0x1C, record, tag]) + len(body).to_bytes(2) + body

    header = [(3, 60, b"\1\0"), (3, 20, b"\0\x08"), (3, 30, b"\0\x08"), (3, 120, b"\5")]
    return b"".join(field(*each) for each in (*header, (8, 10, data)))


def test_no_program_is_started(monkeypatch):
    started = []
    monkeypatch.setattr(subprocess, "Popen", lambda *command, **_: started.append(command))
    eps = encoded(picture(8, 8), "EPS")
    for data, cause in ((eps, "PostScript"), (iptc_around(eps), "any known format")):
        with pytest.raises(DecodeError, match=cause):
            decode_image(data)
    with pytest.raises(ValidationError, match="'EPS' in formats"):
        decode_image(eps, formats=["EPS"])
    assert not started


@pytest.mark.parametrize("format", FORMATS)
def test_formats_allows_only_some_and_the_result_names_its_own(format):
    data = encoded(picture(8, 9), format)
    assert open_image(data).format == format
    assert v2.CenterCrop(4)(open_image(data, formats=("jpg", format.lower()))).format == format
    with pytest.raises(DecodeError, match="formats allowed"):
        decode_image(data, formats=set(FORMATS) - {format})


def test_formats_is_a_list_of_names():
    data = encoded(picture(8, 9))
    with pytest.raises(TypeError, match="list of names"):
        decode_image(data, formats="JPEG")
    with pytest.raises(ValidationError, match="empty"):
        decode_image(data, formats=[])


def test_the_endings_that_can_be_decoded():
    assert {".gif", ".avif", ".jfif", ".tif", ".heic", ".heif"} <= set(decodable_extensions())
    assert not {".eps", ".ps", ".pdf", ".h5", ".mpg", ".wmf"} & set(decodable_extensions())


def test_heic_says_what_to_install():
    code = r"""
        import sys
        sys.modules["pillow_heif"] = None
        from pyflame_vision import DecodeError, io
        try:
            io.decode_image(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(99))
        except DecodeError as error:
            print(error)
    """
    assert "pip install pillow-heif" in run_python(code)


def test_heic_opens_with_pillow_heif(tmp_path):
    heif = pytest.importorskip("pillow_heif", reason="pillow-heif is not installed")
    path = tmp_path / "a.heic"
    heif.from_pillow(picture(64, 80)).save(path)
    code = """
        import sys
        from pyflame_vision import io
        image = io.open_image(sys.argv[1], formats=["heic"])
        print(image.format, image.numpy().tobytes().hex())
    """
    want = heif.open_heif(path).to_pillow().split()
    assert run_python(code, path).split() == ["HEIF", b"".join(x.tobytes() for x in want).hex()]


def test_orientation_in_xmp_through_pillow():
    xmp = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
    data = encoded(picture(20, 30), "AVIF", xmp=xmp)
    assert decode_image(data, apply_exif_orientation=True).shape == (3, 30, 20)
    assert decode_image(data).shape == (3, 20, 30)


@pytest.mark.parametrize(
    ("raised", "kind"),
    [
        (MemoryError(), MemoryError),
        (OSError("out of memory when reading image file"), MemoryError),
        (OSError(errno.EMFILE, "Too many open files"), OSError),
    ],
)
def test_exhaustion_in_pillow_is_not_a_bad_file(raised, kind, tmp_path, monkeypatch):
    data = encoded(picture(8, 8), "GIF")
    animation = encoded(picture(8, 8), "GIF", save_all=True, append_images=[picture(8, 8, seed=1)])
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "one.png").write_bytes(data)
    folder = datasets.ImageFolder(tmp_path, v2.ToImage())

    def load(self):
        raise raised

    monkeypatch.setattr(GifImageFile, "load", load)
    for call in (
        lambda: decode_image(data),
        lambda: decode_image(data, allow_truncated=True),
        lambda: decode_gif(animation),
        lambda: list(datasets.DataLoader(folder, on_error="skip")),
    ):
        with pytest.raises((kind, type(raised))) as caught:
            call()
        assert not isinstance(caught.value, DecodeError)


@pytest.mark.parametrize(
    "options",
    [
        {"format": "TIFF", "compression": "packbits"},
        {"format": "TIFF", "compression": "lzma", "strip_size": 1 << 30},
        {"format": "JPEG2000"},
    ],
    ids=str,
)
def test_a_sound_file_under_any_memory_limit(options, tmp_path):
    PIL.Image.new("L", (2000, 2000), 9).save(tmp_path / "file", **options)
    code = """
        import resource, sys
        from pyflame_vision import io
        from pyflame_vision.io._formats import pillow_formats
        pillow_formats()
        used = int(open("/proc/self/status").read().split("VmData:")[1].split()[0]) << 10
        for spare in range(2, 200, 2):
            resource.setrlimit(resource.RLIMIT_DATA, (used + (spare << 20), -1))
            try:
                print(io.open_image(sys.argv[1], allow_truncated=spare % 4 == 0).shape, spare > 2)
                break
            except MemoryError:
                pass
    """
    assert run_python(code, tmp_path / "file").strip() == "(3, 2000, 2000) True"
