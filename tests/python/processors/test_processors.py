"""Each family against transformers' own class, and what a server needs beyond that."""

import contextlib
import copy
import gc
import io
import json
import pickle
import random
import types

import huggingface_hub
import numpy as np
import pyarrow
import pytest
import tokenizers
import torch
import transformers
from PIL import Image, ImageOps
from support import ROOT, encoded, photo, run_python

import pyflame_vision
from pyflame_vision import DecodeError, ValidationError
from pyflame_vision.io import decode_image, open_image
from pyflame_vision.processors import ImageProcessor, _sizes

SIZES = [(500, 375), (333, 500), (301, 200), (200, 303), (40, 31), (900, 130), (224, 224)]
FILES = [encoded(photo("chelsea").resize(size)) for size in SIZES]
LLAVA = {
    "size": {"shortest_edge": 48},
    "crop_size": 48,
    "image_grid_pinpoints": [[48, 96], [96, 48], [96, 96], [48, 144]],
}
CONFIGS = [
    *((name, {}) for name in ("ViT", "DeiT", "ConvNext", "Bit", "CLIP", "Siglip", "Qwen2VL")),
    ("ConvNext", {"size": 224, "crop_pct": 0.875}),
    (
        "CLIP",
        {"size": 61, "crop_size": 64, "do_rescale": False, "image_mean": 120, "image_std": 60},
    ),
    ("Detr", {"size": {"shortest_edge": 200, "longest_edge": 333}}),
    ("Detr", {"size": 90, "max_size": 150, "pad_size": {"height": 160, "width": 170}}),
    ("Detr", {"size": {"max_height": 100, "max_width": 120}, "do_normalize": False}),
    ("Detr", {"size": {"height": 50, "width": 60}, "do_pad": False}),
    ("Detr", {"do_resize": False}),
    ("LlavaNext", LLAVA),
    ("LlavaNext", LLAVA | {"size": {"shortest_edge": 40}, "crop_size": 36, "resample": 2}),
    ("Qwen2VL", {"min_pixels": 9000, "max_pixels": 40000}),
    ("Qwen2VL", {"patch_size": 16, "merge_size": 3, "temporal_patch_size": 1}),
    ("Qwen2VL", {"default_to_square": True, "vision_token_id": 7}),  # as transformers 4 saved it
    ("Detr", {"size": 90, "max_size": 150, "default_to_square": False}),
]


def pictures():
    return [Image.open(io.BytesIO(data)) for data in FILES]


def pair(name, settings=(), **options):
    theirs = getattr(transformers, f"{name}ImageProcessor")(**copy.deepcopy(dict(settings)))
    config = {"image_processor_type": f"{name}ImageProcessor", **dict(settings)}
    return ImageProcessor(config, **options), theirs


def assert_same(got, want):
    assert list(got) == list(want)
    torch.testing.assert_close(dict(got), dict(want), rtol=0, atol=1e-5)


@pytest.mark.parametrize(("name", "settings"), CONFIGS)
def test_each_family_from_bytes_and_from_a_saved_config(name, settings, tmp_path):
    ours, theirs = pair(name, settings)
    want = theirs(pictures(), return_tensors="pt")
    assert_same(ours(FILES, return_tensors="pt"), want)
    theirs.save_pretrained(tmp_path)
    saved = pickle.loads(pickle.dumps(ImageProcessor.from_pretrained(tmp_path)))
    assert_same(saved([picture.copy() for picture in pictures()], return_tensors="pt"), want)
    for shown in ("model_input_names", "do_resize", "do_rescale", "do_normalize"):
        assert getattr(saved, shown) == getattr(theirs, shown)


@pytest.mark.parametrize("name", ["Detr", "LlavaNext"])
def test_the_large_defaults(name):
    ours, theirs = pair(name)
    assert_same(ours(FILES[:2], return_tensors="pt"), theirs(pictures()[:2], return_tensors="pt"))


def test_the_rules_for_sizes_are_transformers_own():
    from transformers.image_processing_utils import get_patch_output_size, select_best_resolution
    from transformers.image_transforms import get_size_with_aspect_ratio
    from transformers.models.qwen2_vl.image_processing_qwen2_vl import smart_resize

    rng, canvases = random.Random(0), [(336, 672), (672, 336), (672, 672), (1008, 336), (336, 1008)]
    for _ in range(20000):
        size = tuple(
            rng.choice([14 * rng.randint(2, 99), 800, rng.randint(25, 4200)]) for _ in "hw"
        )
        assert _sizes.between_edges(size, 800, 1333) == get_size_with_aspect_ratio(size, 800, 1333)
        assert _sizes.in_multiples(size, 28, 3136, 1003520) == smart_resize(*size)
        canvas = select_best_resolution(size, canvases)
        assert _sizes.best_canvas(size, canvases) == canvas
        image = np.broadcast_to(0, (3, *size))
        assert _sizes.touching(size, canvas) == get_patch_output_size(
            image, canvas, "channels_first"
        )


@pytest.mark.parametrize("name", ["CLIP", "Qwen2VL"])
def test_every_form_of_input(name, tmp_path):
    ours, theirs = pair(name)
    array, path = np.array(pictures()[0]), tmp_path / "a.jpg"
    path.write_bytes(FILES[0])
    planes, used = torch.from_numpy(array).permute(2, 0, 1), io.BytesIO(FILES[0])
    used.read()
    forms = [path, str(path), used, bytearray(FILES[0]), pyarrow.py_buffer(FILES[0]), array]
    forms += [
        planes,
        planes[None],
        [[pictures()[0]]],
        open_image(path),
        np.array(FILES[:1], object),
    ]
    forms += [{"bytes": FILES[0], "path": "gone.jpg"}, {"bytes": None, "path": str(path)}]
    forms += [[planes[None][:0], path]]
    forms += [torch.frombuffer(bytearray(FILES[0]), dtype=torch.uint8)]
    want = theirs(pictures()[0], return_tensors="pt")
    for form in forms:
        assert_same(ours(form, return_tensors="pt"), want)
        assert_same(ours(ours.fetch_images(form), return_tensors="pt"), want)
    floats = {"images": planes / 255, "do_rescale": False, "return_tensors": "pt"}
    assert_same(ours(**floats), theirs(**floats))


def test_other_modes_and_transparency():
    ours, theirs = pair("CLIP")
    clear = photo().convert("RGBA")
    clear.putalpha(photo("coffee").convert("L").resize(clear.size))
    files = [encoded(clear.convert(mode), "PNG") for mode in ("RGBA", "LA", "P", "L", "1")]
    files += [encoded(photo(), "PNG", transparency=(0, 0, 0)), encoded(clear.convert("CMYK"))]
    want = theirs([Image.open(io.BytesIO(data)) for data in files], return_tensors="pt")
    assert_same(ours(files, return_tensors="pt"), want)
    assert_same(ours([Image.open(io.BytesIO(data)) for data in files], return_tensors="pt"), want)
    dropping, _ = pair("CLIP", background=None)
    assert_same(dropping(files[0], return_tensors="pt"), theirs(photo(), return_tensors="pt"))


def test_a_background_is_pillows_for_every_level_and_alpha():
    levels, alphas = np.indices((256, 256), np.uint8)
    clear = Image.fromarray(np.dstack([levels, levels, levels, alphas]))
    want = Image.alpha_composite(Image.new("RGBA", clear.size, (0, 77, 255)), clear).convert("RGB")
    got = open_image(encoded(clear, "PNG"), background=(0, 77, 255)).numpy()
    assert np.array_equal(got.transpose(1, 2, 0), want)
    with pytest.raises(ValidationError, match="three levels"):
        open_image(FILES[0], background="white")


def test_a_file_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    data, (ours, theirs) = encoded(photo("chelsea"), exif=exif), pair("Qwen2VL")
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    assert_same(ours(data, return_tensors="pt"), theirs(upright, return_tensors="pt"))


@pytest.mark.parametrize(("name", "settings"), [CONFIGS[i] for i in (4, 6, 9, 14)])
def test_half_floats_are_the_floats_rounded(name, settings, vector_target):
    ours, _ = pair(name, settings)
    want = ours(FILES[:3], return_tensors="pt")
    for dtype in (torch.float16, torch.bfloat16):
        got = ours(FILES[:3], return_tensors="pt", dtype=dtype)
        assert torch.equal(got.pixel_values, want.pixel_values.to(dtype))


@pytest.mark.parametrize(("name", "settings"), [CONFIGS[i] for i in (4, 6, 9, 14)])
def test_a_bad_image_is_named_and_the_rest_go_on(name, settings, tmp_path):
    ours, _ = pair(name, settings)
    cut = FILES[1][:-3000]
    uploads = [
        FILES[0],
        cut,
        b"<html>",
        FILES[2],
        tmp_path / "none.jpg",
        Image.open(io.BytesIO(cut)),
        7,
    ]
    batch = ours(uploads, return_tensors="pt", on_error="skip")
    assert_same(batch, ours([FILES[0], FILES[2]], return_tensors="pt"))
    assert batch.kept == [0, 3]
    kinds = [DecodeError, DecodeError, FileNotFoundError, DecodeError, TypeError]
    assert [(i, type(e)) for i, e in batch.errors.items()] == list(
        zip([1, 2, 4, 5, 6], kinds, strict=True)
    )
    with pytest.raises(DecodeError, match=r"image 1 of the batch.*bad JPEG") as caught:
        ours(uploads[:2])
    assert caught.value.index == 1
    assert len(ours([cut], on_error="skip").pixel_values) == 0


def test_a_pipe_names_its_bad_image():
    opened = [open_image(data) for data in (FILES[0], FILES[0], FILES[0][:-3000])]
    with pytest.raises(DecodeError, match="image 2 of the batch"):
        pyflame_vision.pipe(opened).resize((9, 9)).run()


def test_files_and_buffers_are_checked(tmp_path):
    (tmp_path / "a.txt").write_text("text")
    with open(tmp_path / "a.txt") as file, pytest.raises(TypeError, match="must give bytes"):
        decode_image(file)
    pyflame_vision.limits.max_file_size = 100
    with pytest.raises(ValidationError, match="max_file_size"):
        decode_image(io.BytesIO(FILES[0]))


def test_settings_change_for_a_call_or_for_good():
    ours, theirs = pair("ViT")
    small = theirs(pictures(), size={"height": 30, "width": 224}, return_tensors="pt")
    assert_same(ours(FILES, size=(30, 224), return_tensors="pt"), small)
    assert ours.size == {"height": 224, "width": 224}
    ours.size["height"] = 30
    assert_same(ours(FILES, return_tensors="pt"), small)
    ours.resample = Image.Resampling.BICUBIC
    assert ours.to_dict()["resample"] == 3 and ours.size["height"] == 30


@pytest.mark.parametrize(
    ("name", "call", "named"),
    [
        ("Beit", {}, "BeitImageProcessor"),
        ("ViT", {"do_flip": True}, "do_flip"),
        ("ViT", {"size": {"shortest_edge": 30}}, "different sizes"),
        ("ViT", {"dtype": "uint8"}, "dtype is uint8"),
        ("ViT", {"return_tensors": "tf"}, "'tf'"),
        ("ViT", {"return_tensors": "np", "dtype": "bfloat16"}, "no bfloat16"),
        ("ViT", {"images": "https://localhost/a.jpg"}, "URL"),
        ("ViT", {"background": None}, "set background on the processor"),
        ("Detr", {"annotations": [{}]}, "annotations"),
        ("Detr", {"pad_size": 50}, "image 0 .* pad_size"),
        ("Qwen2VL", {"images": Image.new("RGB", (999, 2))}, "200 times"),
        ("Qwen2VL", {"do_resize": False}, "multiples of 28"),
        ("Qwen2VL", {"size": 224}, "size is 224"),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name(name, call, named):
    with pytest.raises(ValidationError, match=named):
        ImageProcessor({"image_processor_type": f"{name}ImageProcessor"})(
            **{"images": FILES} | call
        )


@pytest.mark.parametrize("name", ["CLIP", "LlavaNext", "Qwen2VL"])
def test_it_drops_into_a_processor(name, tmp_path):
    special = ["<image>", "<|image_pad|>", "<|video_pad|>", "<pad>"]
    words = tokenizers.models.WordLevel({word: i for i, word in enumerate(["?", *special])}, "?")
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer(words),
        pad_token="<pad>",
        extra_special_tokens=special,
    )
    others = {
        "CLIP": {},
        "LlavaNext": {"patch_size": 16},
        "Qwen2VL": {"video_processor": transformers.Qwen2VLVideoProcessor()},
    }[name]
    ours, theirs = (
        getattr(transformers, f"{name}Processor")(
            image_processor=part, tokenizer=tokenizer, **others
        )
        for part in pair(name, LLAVA if name == "LlavaNext" else {})
    )
    text = [special[name == "Qwen2VL"]] * 2
    want = theirs(images=pictures()[:2], text=text, return_tensors="pt", padding=True)
    for images in (FILES[:2], pictures()[:2]):
        assert_same(ours(images=images, text=text, return_tensors="pt", padding=True), want)
    if name != "CLIP":
        for asked in ({}, {"size": {"shortest_edge": 40, "longest_edge": 9000}})[
            : 1 + (name == "Qwen2VL")
        ]:
            counts = [p._get_num_multimodal_tokens(SIZES, **asked) for p in (ours, theirs)]
            assert counts[0] == counts[1]
    ours.save_pretrained(tmp_path)
    again = transformers.AutoImageProcessor.from_pretrained(tmp_path)
    assert torch.equal(again(pictures()[:2], return_tensors="pt").pixel_values, want.pixel_values)


def test_numpy_results_need_no_torch(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "qwen2_vl"}))
    (tmp_path / "preprocessor_config.json").write_text("{}")
    (tmp_path / "a.jpg").write_bytes(FILES[0])
    printed = run_python(
        """
        import sys
        from pyflame_vision.processors import ImageProcessor
        processor = ImageProcessor.from_pretrained(sys.argv[1])
        (saved,) = processor.save_pretrained(sys.argv[1] + "/saved")
        batch = ImageProcessor.from_json_file(saved)(sys.argv[1] + "/a.jpg", return_tensors="np")
        print(batch.image_grid_thw.tolist(), batch.pixel_values.dtype, "torch" in sys.modules)
        """,
        tmp_path,
    )
    assert printed == "[[1, 26, 36]] float32 False\n"


def test_options_are_attributes_too():
    ours, theirs = pair("ViT")
    clear = photo().convert("RGBA")
    clear.putalpha(0)
    ours.background, ours.formats = None, ["PNG"]
    batch = ours([encoded(clear, "PNG"), FILES[0]], return_tensors="pt", on_error="skip")
    assert_same(batch, theirs(photo(), return_tensors="pt"))
    assert ours.background is None
    assert type(batch)(dict(batch)).keys() == batch.keys()  # as accelerate rebuilds it


def test_an_image_that_its_resize_would_swell_costs_only_its_place():
    ours, _ = pair("CLIP", {"do_center_crop": False})
    batch = ours([FILES[0], encoded(Image.new("L", (60000, 1)), "PNG")], on_error="skip")
    assert batch.kept == [0] and "limits.max_image_width" in str(batch.errors[1])


def test_a_failed_batch_is_freed_at_once():
    ours, _ = pair("ViT")
    gc.collect()
    gc.disable()
    try:
        with contextlib.suppress(DecodeError):
            ours([FILES[0], FILES[0][:-3000]])
        assert not any(
            type(each) is types.TracebackType and each.tb_frame.f_locals.get("self") is ours
            for each in gc.get_objects()
        )
    finally:
        gc.enable()


def test_transformers_keywords_of_from_pretrained(tmp_path, monkeypatch):
    ours, _ = pair("ViT", {"size": 30})
    (saved,) = ours.save_pretrained(tmp_path / "part")
    asked = []
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda *_, **how: asked.append(how) or saved
    )
    download = {"revision": "v2", "cache_dir": tmp_path, "token": "t", "local_files_only": True}
    got = ImageProcessor.from_pretrained("a/b", use_fast=True, trust_remote_code=True, **download)
    assert got.to_dict() == ours.to_dict()
    assert asked and all(download.items() <= how.items() for how in asked)
    assert ImageProcessor.from_pretrained(tmp_path, subfolder="part").size.height == 30
    for refused in ({"use_fast": False}, {"revision": "v2"}):
        with pytest.raises(ValidationError, match=min(refused)):
            ImageProcessor.from_pretrained("a/b@v1", **refused)


class Doubling(ImageProcessor):
    def __init__(self, config):
        self.times = 2
        super().__init__(config)
        self.note, self.max_pixels = "mine", 4000

    def preprocess(self, images, **options):
        return super().preprocess([images] * self.times, **options)


def test_a_subclass_keeps_its_attributes_and_its_preprocess():
    copied = copy.deepcopy(Doubling({"image_processor_type": "Qwen2_5_VLImageProcessor"}))
    assert copied.note == "mine"
    assert copied(FILES[0]).image_grid_thw.tolist() == [[1, 2, 4]] * 2


def test_transformers_reads_a_detectors_output():
    found = types.SimpleNamespace(logits=torch.eye(3)[None] * 9, pred_boxes=torch.rand(1, 3, 4))
    torch.testing.assert_close(*(p.post_process_object_detection(found) for p in pair("Detr")))


def test_a_stored_pickle_opens():
    stored = pickle.loads((ROOT / "tests/data/image_processor_v1.pickle").read_bytes())
    want = pair("Qwen2VL", {"max_pixels": 40000})[1](pictures()[0], return_tensors="pt")
    assert torch.equal(stored(FILES[0]).image_grid_thw, want.image_grid_thw)
    assert stored(FILES[0]).pixel_values.dtype is torch.float16
