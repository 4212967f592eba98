"""The inputs that each fuzzer starts from. Its C++ file says what their last bytes mean."""

import base64
import contextlib
import io
import json
import struct
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from PIL import Image

sys.path.insert(0, str(Path(__file__).parent.parent / "python/support"))
sys.path.insert(0, str(Path(__file__).parent.parent / "python/cerebras"))
import csl_support
import test_csl_language
from image_files import png_chunk, tiff_file, written_tiff
from test_csl_machine import LINK, RECEIVE, ROUTES, SEND
from transform_table import CLASSES

import pyflame_vision.transforms.v2 as v2
from pyflame_vision import _core

PICTURE = Image.fromarray((np.arange(19 * 21 * 4) ** 2 // 97 % 256).astype("u1").reshape(19, 21, 4))


def encoded(mode, format, **options):
    file = io.BytesIO()
    PICTURE.convert("RGB" if mode == "P" else "RGBA").convert(mode).save(file, format, **options)
    return file.getvalue()


def png_of_rows(colour, bits, interlace=0, chunks=b""):
    channels = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[colour]
    rows = b"".join(bytes([y % 5, *[y % 4] * ((8 * channels * bits) // 8)]) for y in range(7))
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", 8, 7, bits, colour, 0, 0, interlace))
    body = png_chunk(b"ROWS", bytes(2 * len(rows)) if interlace else rows)
    return b"\x89PNG\r\n\x1a\n" + header + chunks + body + png_chunk(b"IEND")


def tiffs():
    codecs = {"1": "group4", "P": "packbits", "RGB": "jpeg", "YCbCr": "tiff_lzw", "CMYK": "raw"}
    yield from (encoded(mode, "TIFF", compression=codec) for mode, codec in codecs.items())
    yield tiff_file(4, 2, bytes(range(12)), 12, t262=0, t274=6)
    for dtype in ("u1", "i2", "u4", "f2", "f8"):
        bands = np.asarray(PICTURE).astype(dtype)
        yield written_tiff(bands, extrasamples=[1], tile=(16, 16), compression="zlib")
        planes = bands.transpose(2, 0, 1)
        options = {"planarconfig": "separate", "byteorder": ">", "bigtiff": True}
        yield written_tiff(planes, photometric="rgb", rowsperstrip=8, **options)


def image():
    exif = Image.Exif()
    exif[0x0112] = 6
    palette = png_chunk(b"PLTE", bytes(range(12))) + png_chunk(b"tRNS", b"\1\2")
    files = [encoded(mode, "JPEG", exif=exif) for mode in ("L", "RGB", "CMYK")]
    files += [encoded("RGB", "JPEG", quality=100, subsampling=n, optimize=n > 0) for n in (0, 1, 2)]
    files += [encoded("RGB", "JPEG", quality=100, restart_marker_blocks=2)]
    files += [encoded("RGB", "JPEG", progressive=True), encoded("P", "PNG", exif=exif)]
    files += [encoded("RGBA", "WEBP", lossless=flag, exif=exif) for flag in (False, True)]
    files += [encoded("RGB", "WEBP", save_all=True, append_images=[PICTURE.rotate(180)])]
    files += [encoded("RGB", "WEBP"), encoded("RGB", "BMP"), encoded("L", "PPM")]
    files += [png_of_rows(colour, bits) for colour in (0, 2, 4, 6) for bits in (8, 16)]
    files += [png_of_rows(3, bits, chunks=palette) for bits in (2, 8)]
    files += [png_of_rows(0, 1), png_of_rows(2, 8, interlace=1), b"P6 #\n2 1 255\nabcdef"]
    files += tiffs()
    for file in files:
        yield from (file + bytes([0x53, flags, 0]) for flags in (0, 1 + 64, 3, 3 + 8, 4 + 16))

    for order in "<>":
        exif.endian = order
        yield exif.tobytes() + b"E"


def jpeg():
    files = [encoded("L", "JPEG"), encoded("L", "JPEG", progressive=True)]
    for subsampling in (0, 1, 2):
        for options in ({"progressive": True}, {"optimize": True}, {"restart_marker_blocks": 2}):
            files.append(encoded("RGB", "JPEG", quality=95, subsampling=subsampling, **options))
    for number, file in enumerate(files):
        yield from (file + bytes([0x11, 0xEE, 17 * number + way, 0]) for way in range(4))
    for number in range(256):
        patches = bytes([number, 255 - number, 1 << number % 8] * (number % 3))
        yield patches + bytes([0, number, 0x21, 0xDC, number * 7 % 256, 1])


def stored_tensor(*shape):
    data = base64.b64encode(np.ones(shape, "f4").tobytes()).decode()
    return {"dtype": "float32", "shape": shape, "base64": data}


RECT = {"top": 1, "left": 2, "height": 5, "width": 6}
SIZE = {"height": 9, "width": 8}
RESIZE = {"step": "Resize", "api": "v2", "args": {"size": [9, 20]}}
# Those that the table of transforms does not reach.
OTHER_STEPS = {
    "Add": {"values": [1]},
    "Adjust": {"quality": "hue", "factor": 0.25},
    "AdjustGamma": {"gamma": 2},
    "Affine": {"angle": 10, "translate": [1, 2], "scale": 1.5, "shear": [3, 4]},
    "AutoAugmentPair": {},
    "BlendWithPrevious": {"share": 0.5},
    "Blur": {"kernel_size": [3, 5], "sigma": [1, 2]},
    "CastTo": {"dtype": "int16", "saturate": True},
    "ConvertColor": {"source": "rgb", "target": "hsv"},
    "Crop": {"rect": RECT},
    "Div": {"values": [1, 2, 3]},
    "Elastic": {"displacement": stored_tensor(1, 11, 14, 2)},
    "Erase": {"rect": RECT, "value": stored_tensor(3, 1, 1)},
    "Letterbox": {"size": SIZE},
    "LinearTransformation": {"matrix": stored_tensor(2, 2), "mean": stored_tensor(2)},
    "MixChannels": {"matrix": [[1, 2, 3]], "offset": [1]},
    "PasteFromPrevious": {"rect": RECT},
    "Patchify": {"patch_size": 1},
    "PermuteChannels": {"permutation": [2, 0, 1]},
    "Perspective": {"coefficients": [1, 0.1, 2, 0.1, 1, 3, 0.01, 0.02]},
    "RandomResize": {"min_size": 8, "max_size": 20},
    "RandomShortestSize": {"min_size": [8, 9], "max_size": 20},
    "RandomZoomOut": {"p": 1},
    "ResizedCrop": {"rect": RECT, "size": [9, 8]},
    "Rotate": {"angle": 30, "expand": True, "center": [1, 2]},
    "ScaleJitter": {"target_size": [9, 8]},
    "ToneCurve": {"levels": list(range(256))},
    "ToDtype": {},
    "ToPILImage": {},
    "ToTensor": {},
    "Normalize": {"mean": [0.5], "std": [0.25]},
    "RandomIoUCrop": {},
    "WithOptions": {"transforms": [RESIZE] * 2, "merge_resamples": True},
}


def pipelines():
    for case in CLASSES.values():
        with contextlib.suppress(TypeError, AttributeError):  # It is v1's, or runs Python code.
            yield json.loads(v2.Compose([case.make(v2)]).to_json())["transform"]
    for name, arguments in OTHER_STEPS.items():
        yield {"step": name, "api": "v2", "args": arguments}


def json_():
    for number, step in enumerate(pipelines()):
        document = {"format": "pyflame_vision.transform", "version": 1, "transform": step}
        # With the defaults written out.
        text = _core.to_json(_core.from_json(json.dumps(document).encode())).encode()
        yield text + bytes([number % 256])
        yield text.replace(b'"v2"', b'"v1"') + bytes([(number + 1) % 256])


def tar():
    for format in (tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
        archive = b""
        for name in ("a.jpg", "a.cls", f"{'b' * 99}/c.PNG", f"{'b' * 99}/c.cls"):
            member = tarfile.TarInfo(name)
            member.size = int(name == "a.jpg")
            member.pax_headers = {"size": "1"} if member.size else {}
            header = bytearray(member.tobuf(format))
            header[148:156] = header[-364:-356] = b" " * 8
            archive += header + bytes(512 * member.size)
        yield from (archive + bytes(512) + bytes([flag]) for flag in (0, 1))


def weights():
    base = torch.arange(6.0).reshape(2, 3)
    views = {"a": base, "b": base.T[1:], "c": torch.nn.Parameter(base.half()), "d": torch.tensor(1)}
    attention = "vit.encoder.layer.0.attention.attention"
    foreign = {f"{attention}.{part}.weight": base + 1 for part in ("query", "key", "value")}
    foreign["vit.embeddings.cls_token"] = base
    yield safetensors.torch.save({"a": base, "b": base.byte()}, {"format": "pt"})
    yield safetensors.torch.save(foreign)
    yield safetensors.torch.save({"resnet.embedder.embedder.convolution.weight": base})
    torch.serialization.set_crc32_options(False)
    for value in (views, {"epoch": 1, "lr": [0.1], "model": torch.nn.Linear(1, 2).state_dict()}):
        for is_zip, protocol in ((True, 2), (True, 5), (False, 2), (False, 4)):
            file = io.BytesIO()
            torch.save(value, file, pickle_protocol=protocol, _use_new_zipfile_serialization=is_zip)
            yield file.getvalue()


def cache():
    index = struct.pack("<24sq", b"pyflame_vision decoded\n", 1)
    for number in range(3):
        index += struct.pack("<2Qq2iq2Q", number, 0, 64 * number, 2, 3, 3, 0, 0)
        yield index + bytes(range(64 * number + 18)) + struct.pack("<H", len(index))


def csl_program(*parts, **options):
    with tempfile.TemporaryDirectory() as folder:
        csl_support.write(Path(folder), *parts, **options)
        return b"\f".join(Path(folder, name).read_bytes() for name in ("layout.csl", "pe.csl"))


TASKS = """
const id = @get_local_task_id(10);
task later() void { a[1] = 2.0; sys.unblock_cmd_stream(); }
comptime { @bind_local_task(later, id); }
"""


def csl():
    for test in vars(test_csl_language).values():
        for mark in getattr(test, "pytestmark", ()):
            if mark.args[0][:2] == ("declarations", "body"):
                yield from (csl_program(row[1], row[0]) + b"\2" for row in mark.args[1])
    for body in (SEND + RECEIVE, "@fmovs(out, all, .{ .async = true, .activate = id });" + RECEIVE):
        program = csl_program(body, LINK + TASKS, width=2, routes=ROUTES)
        yield from (program + bytes([choice]) for choice in (2, 3, 200))
    yield csl_program("@block(id); @activate(id); @unblock(id);", TASKS, done="") + b"\2"


SEEDS = {make.__name__.rstrip("_"): make for make in (cache, csl, image, jpeg, json_, tar, weights)}

if __name__ == "__main__":
    for target, make in SEEDS.items():
        folder = Path(sys.argv[1]) / target
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(make()):
            (folder / f"seed-{number}").write_bytes(seed)
