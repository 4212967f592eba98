"""Old torch, torchvision and transformers, on old NumPy and Pillow. test_floor.py runs this."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
import transformers
from accelerator_support import MEAN, STD, assert_same, attempt, jpeg
from PIL import Image, ImageDraw
from support import assert_matches, both_apis, encoded, photo
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2

import pyflame_vision.transforms as T
from pyflame_vision import datasets, models
from pyflame_vision.processors import ImageProcessor

pytest_plugins = ["floor_fixtures"]

FILES = [jpeg(), jpeg("L"), jpeg(subsampling=0), jpeg(progressive=True)] * 3


def training(module):
    moves = [module.RandomResizedCrop(64), module.RandomHorizontalFlip()]
    return module.Compose([*moves, module.ToTensor(), module.Normalize(MEAN, STD)])


def pictures():
    return [Image.open(io.BytesIO(data)).convert("RGB") for data in FILES]


def test_this_is_the_floor():
    versions = [library.__version__ for library in (torch, transformers, np, Image)]
    assert [one.rpartition(".")[0] for one in versions] == ["2.4", "4.57", "1.26", "10.1"]


@both_apis
def test_the_main_job_gives_that_torchvisions_pixels_and_draws(api):
    assert_matches(api, training, photo(), seeds=range(5))


@pytest.mark.parametrize("loader", [datasets.DataLoader, torch.utils.data.DataLoader])
def test_an_epoch_is_that_torchs(photos, loader):
    def epoch(make_loader, dataset):
        torch.manual_seed(0)
        return list(make_loader(dataset, 3, shuffle=True))

    theirs, ours = (m.Compose([m.Resize(40), m.CenterCrop(32), m.ToTensor()]) for m in (v1, T))
    want = epoch(torch.utils.data.DataLoader, torchvision.datasets.ImageFolder(photos, theirs))
    got = epoch(loader, datasets.ImageFolder(photos, ours))
    torch.testing.assert_close(got, want, rtol=0, atol=0)


@pytest.mark.parametrize("worker_type", ["thread", "process"])
def test_workers(photos, worker_type):
    def epoch(**options):
        folder = datasets.ImageFolder(photos, training(T))
        loader = datasets.DataLoader(folder, 3, shuffle=True, seed=1, **options)
        assert isinstance(loader, torch.utils.data.DataLoader)
        return list(loader)

    got = epoch(num_workers=2, worker_type=worker_type)
    torch.testing.assert_close(got, epoch(), rtol=0, atol=0)


@pytest.mark.parametrize("family", ["ViT", "CLIP", "ConvNext", "Siglip", "Detr"])
def test_a_processor_that_transformers_saved(family, tmp_path, monkeypatch):
    # With AVX-512, this torchvision resizes bytes through floats. Later ones do not.
    monkeypatch.setattr("torch.backends.cpu.get_cpu_capability", lambda: "AVX2")
    getattr(transformers, f"{family}ImageProcessor")().save_pretrained(tmp_path)
    theirs = transformers.AutoImageProcessor.from_pretrained(tmp_path, use_fast=True)
    ours = ImageProcessor.from_pretrained(tmp_path)
    assert isinstance(ours, transformers.ImageProcessingMixin)
    got, want = ours(FILES[:3], return_tensors="pt"), theirs(pictures()[:3], return_tensors="pt")
    torch.testing.assert_close(dict(got), dict(want), rtol=0, atol=1e-5)


def test_a_processor_inside_one_of_transformers(tmp_path):
    (tmp_path / "vocab.json").write_text('{"<|startoftext|>": 0, "<|endoftext|>": 1, "a</w>": 2}')
    (tmp_path / "merges.txt").write_text("#version: 0.2\n")
    tokenizer = transformers.CLIPTokenizer(tmp_path / "vocab.json", tmp_path / "merges.txt")
    processor = transformers.CLIPProcessor(transformers.CLIPImageProcessorFast(), tokenizer)
    want = processor(images=pictures()[:1], text="a", return_tensors="pt")
    processor.image_processor = ImageProcessor({"image_processor_type": "CLIPImageProcessor"})
    got = processor(images=FILES[:1], text="a", return_tensors="pt")
    torch.testing.assert_close(dict(got), dict(want), rtol=0, atol=1e-5)


def test_weights_from_a_folder_that_transformers_saved(tmp_path):
    sizes = {"hidden_sizes": [64, 128, 256, 512], "depths": [2] * 4, "layer_type": "basic"}
    theirs = transformers.ResNetForImageClassification(transformers.ResNetConfig(**sizes)).eval()
    theirs.save_pretrained(tmp_path)
    transformers.ConvNextImageProcessor().save_pretrained(tmp_path)
    images = torch.rand(2, 3, 64, 64)
    with torch.no_grad():
        got, want = models.get_model(str(tmp_path))(images), theirs(images).logits
    torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-4)


def test_weights_that_torch_saved_inside_a_torch_module(tmp_path):
    theirs, images = torchvision.models.resnet18().eval(), torch.rand(2, 3, 64, 64)
    torch.save(theirs.state_dict(), tmp_path / "model.pth")
    parent = torch.nn.Sequential(models.resnet18(weights=tmp_path / "model.pth")).eval()
    assert list(parent.state_dict()) == [f"0.{key}" for key in theirs.state_dict()]
    with torch.no_grad():
        torch.testing.assert_close(parent(images), theirs(images), rtol=1e-4, atol=1e-4)


FLOATS = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
CHAINS = {
    "v1": training(v1),
    "v2": v2.Compose([v2.RandomResizedCrop(64), v2.ColorJitter(0.4, 0.4), v2.ToImage(), *FLOATS]),
    "tensors": v2.Compose([v2.ToImage(), v2.RandomResizedCrop(64), *FLOATS]),
    "preset": torchvision.models.ResNet50_Weights.DEFAULT.transforms(),
    "jitter": v1.Compose([v1.ColorJitter(0.4, 0.4, 0.4, 0.2), v1.RandomGrayscale(), v1.ToTensor()]),
    "policy": v1.Compose([v1.RandAugment(4), v1.RandomRotation(20, Image.BICUBIC), v1.ToTensor()]),
    "floats": v2.Compose([v2.ToImage(), *FLOATS, v2.Resize(100), v2.Resize(170, Image.BICUBIC)]),
    "bytes": v2.Compose([v2.ToImage(), v2.ColorJitter(0.4, 0.4, 0.4, 0.2), v2.Resize(99)]),
}


@pytest.mark.parametrize("name", CHAINS)
def test_the_accelerator_keeps_the_bits_of_a_chain(name):
    calls = assert_same(lambda: [CHAINS[name](one) for one in pictures() * 2], may_differ=True)
    assert calls.taken["load"]
    assert calls.fused or name not in ("v1", "v2", "preset")


def test_an_image_that_needs_no_resizing_does_not_vouch_for_the_resize():
    chain = v2.Compose([v2.ToImage(), v2.Resize((150, 190)), *FLOATS])
    others = [one.crop((0, 0, 170, 140)) for one in pictures()]
    assert_same(lambda: [chain(one) for one in pictures() + others], may_differ=True)


def test_the_accelerator_keeps_the_bits_of_detection():
    chain = v2.Compose([v2.ToImage(), v2.Resize(120), v2.RandomHorizontalFlip(), *FLOATS])

    def program():
        corners = torch.rand(300, 2) * 100
        rows = torch.cat([corners, corners + 30], 1)
        boxes = tv_tensors.BoundingBoxes(rows, format="XYXY", canvas_size=(150, 190))
        kept = torchvision.ops.nms(rows, torch.rand(300), 0.5)
        contents = [torch.frombuffer(bytearray(data), dtype=torch.uint8) for data in FILES]
        decoded = [torchvision.io.decode_image(one) for one in contents]
        return kept, decoded, [chain(one, boxes) for one in pictures()]

    assert assert_same(program, may_differ=True).taken["nms"]


def test_one_jpeg_that_agrees_does_not_vouch_for_another_sampling():
    """That torchvision has an old libjpeg, which upsamples 4:4:0 in another way."""
    halved_across = encoded(photo().resize((160, 160)), subsampling=1)
    halved_down = halved_across.replace(b"\x03\x01\x21\x00", b"\x03\x01\x12\x00", 1)
    assert halved_down != halved_across
    files = [torch.frombuffer(bytearray(f), dtype=torch.uint8) for f in (*FILES, halved_down)]
    calls = assert_same(lambda: [torchvision.io.decode_image(f) for f in files], may_differ=True)
    assert calls.taken["decode_image"] and calls.differences


def test_what_only_a_later_torchvision_takes_is_still_refused(tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(FILES[0])
    data, modes = torchvision.io.read_file(path), torchvision.io.ImageReadMode
    calls = [(data, modes.RGB), (data, modes.RGB), (data, "RGB"), (path, modes.RGB)]
    decode = torchvision.io.decode_image
    assert assert_same(lambda: [attempt(decode, *one) for one in calls]).taken["decode_image"] == 2


def test_the_accelerator_keeps_the_bits_of_pillow_alone():
    def program():
        results = []
        for picture in pictures():
            crop = picture.crop((5, 5, 180, 140))
            ImageDraw.Draw(picture).line((0, 0, 90, 90), "red")
            turned = crop.rotate(10, Image.BILINEAR).transpose(Image.ROTATE_90)
            results += [picture, turned, np.array(crop.resize((60, 50))), crop.getpixel((1, 1))]
        return results

    assert assert_same(program).taken["resize"]


@pytest.mark.parametrize("name", ["CLIPImageProcessor", "CLIPImageProcessorFast"])
def test_the_accelerator_keeps_the_bits_of_transformers(name):
    processor = getattr(transformers, name)()
    calls = assert_same(lambda: processor(pictures(), return_tensors="pt").data, may_differ=True)
    assert calls.taken["load"]


def test_the_accelerator_reaches_the_workers_of_an_unchanged_program(tmp_path):
    photo().save(tmp_path / "photo.jpg")
    program = Path(__file__).parents[2] / "python/programs/unaware.py"
    command = [sys.executable, "-m", "pyflame_vision", "run", "--verify", "--report", program]
    result = subprocess.run([*command, tmp_path / "photo.jpg", "fork"], capture_output=True)
    assert result.stdout == b"same\n", result.stderr
    assert b"2 processes" in result.stderr and b"Ran here: nothing" not in result.stderr
