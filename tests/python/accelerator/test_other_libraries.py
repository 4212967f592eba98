"""Libraries that build on Pillow and torchvision themselves."""

import io
import textwrap

import datasets
import pytest
import timm.data
import torch
import transformers
import webdataset
from accelerator_support import MEAN, STD, assert_same, jpeg
from PIL import Image
from torchvision import transforms as T

FILES = [jpeg(), jpeg("L"), jpeg(subsampling=0)] * 4
CHAIN = T.Compose([T.RandomResizedCrop(96), T.ToTensor(), T.Normalize(MEAN, STD)])


def pictures():
    return [Image.open(io.BytesIO(data)) for data in FILES]


@pytest.mark.parametrize("augment", [None, "rand-m9-n4-mstd0.5-inc1", "augmix-m3-w3", "original"])
def test_timm(augment):
    chain = timm.data.create_transform(
        160, is_training=bool(augment), auto_augment=augment, re_prob=0.25, interpolation="bicubic"
    )
    calls = assert_same(lambda: [chain(picture.convert("RGB")) for picture in pictures()])
    assert calls.taken["resize"] == calls.taken["to_tensor"] == len(FILES)


@pytest.mark.parametrize("name", ["CLIPImageProcessor", "ViTImageProcessor", "DetrImageProcessor"])
def test_transformers(name):
    processor = getattr(transformers, name)(do_convert_rgb=True)
    calls = assert_same(lambda: processor(pictures()[:3], return_tensors="pt").pixel_values)
    assert calls.taken["load"] == 3 and calls.taken["resize_image"]


def test_hugging_face_datasets():
    rows = datasets.Dataset.from_dict({"image": [{"bytes": data, "path": None} for data in FILES]})
    rows = rows.cast_column("image", datasets.Image())
    rows.set_transform(lambda batch: {"x": [CHAIN(p.convert("RGB")) for p in batch["image"]]})
    assert assert_same(lambda: list(torch.utils.data.DataLoader(rows, 4))).fused


def test_the_fingerprint_of_a_function_for_map_stays():
    code = """
        import numpy as np, torch
        from torchvision.transforms.functional import normalize, to_tensor
        from torchvision.transforms.v2.functional import resize_image
        session = "a name that our own code has too"
        def prepare(row):
            return normalize(resize_image(to_tensor(row["image"]), [9]), 0, 1)
    """
    program = {"__name__": "__main__"}
    exec(textwrap.dedent(code), program)
    assert_same(lambda: datasets.fingerprint.Hasher.hash(program["prepare"]))


def test_webdataset(tmp_path):
    shard = str(tmp_path / "photos.tar")
    with webdataset.TarWriter(shard) as writer:
        for index, data in enumerate(FILES):
            writer.write({"__key__": str(index), "jpg": data})
    samples = webdataset.WebDataset(shard, shardshuffle=False).decode("pil").to_tuple("jpg")
    samples = samples.map_tuple(CHAIN)
    assert assert_same(lambda: list(samples)).fused
