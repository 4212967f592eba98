"""What the samples in tests/data hold. Running this file writes those that are missing.

A sample is never written again. When a format changes, its version rises and it gets a new one.
"""

import contextlib
import json
import os
import pickle
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from embed_support import write_model
from support import APIS, ROOT
from transform_table import CLASSES

from pyflame_vision import (
    Generator,
    ImageTensor,
    Tensor,
    cerebras,
    datasets,
    io,
    lazy,
    models,
    nn,
    set_num_threads,
    tv_tensors,
)
from pyflame_vision._cli import main
from pyflame_vision.datasets import DecodedCache, ImageFolder
from pyflame_vision.transforms import v2

DATA = ROOT / "tests" / "data"
PIXELS = np.arange(4 * 5 * 3, dtype=np.uint8).reshape(4, 5, 3) * 4
PREPROCESS_OPTIONS = ("--pipeline", "RandomCrop(3), PILToTensor()", "--shard-size", "2")
EMBED_OPTIONS = ("--pipeline", "ToImage(), ToDtype(float32, scale=True)", "--shard-size", "2")


def transforms():
    made = {
        f"{api} {name}": case.make(APIS[api][0])
        for name, case in CLASSES.items()
        for api in case.apis
        if "uint8" not in case.without and name != "containers of callables"
    }
    to_floats = v2.Compose([v2.ToDtype("float32", scale=True), v2.Normalize([0.5], [0.2])])
    return made | {
        "to floats": to_floats,
        "from JSON": v2.Compose.from_json(to_floats.to_json()),
        "own generator": v2.RandomCrop(9).set_seed(5),
        "letterbox": v2.Letterbox((20, 30)),
        "preset": models.ResNet18_Weights.DEFAULT.transforms(),
    }


def tensors():
    corners = Tensor(np.float32([[1, 2, 3, 4]]))
    return {
        "strided": Tensor(PIXELS).permute(2, 0, 1),
        "bfloat16": v2.ToDtype("bfloat16")(Tensor(PIXELS)),
        "boxes": tv_tensors.BoundingBoxes(corners, format="XYWH", canvas_size=(8, 9)),
    }


def module():
    layers = nn.Conv2d(3, 2, 3, padding=1), nn.BatchNorm2d(2), nn.ReLU(), nn.AdaptiveAvgPool2d(1)
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(2, 3))
    for weight in (*model.parameters(), *model.buffers()):
        weight.copy_(np.arange(1, weight.numel() + 1).reshape(weight.shape).astype(weight.dtype))
    return model


def generator():
    """One that has drawn, so that its seed alone is not its state."""
    drawn = Generator(7)
    v2.RandomCrop(2)(PIXELS, generator=drawn)
    return drawn


def weights():
    return {"fc.weight": np.float32([[1.5, -2], [3, 4]]), "steps": np.array(7), "levels": PIXELS}


def loader():
    split = datasets.Subset(datasets.ConcatDataset([range(6), range(10, 16)]), range(1, 11))
    return datasets.DataLoader(split, 3, shuffle=True, num_workers=1, seed=4)


def data_objects():
    """One of each kind that `datasets` has. Those with files name them by relative paths."""
    numbers, rows = range(10, 16), np.arange(6)
    fake = datasets.FakeData(2, (3, 4, 4), transform=v2.PILToTensor())
    photos = ImageFolder("source", v2.Compose([v2.PILToTensor()]), abs)
    coco = datasets.CocoDetection("source", "coco.json", v2.PILToTensor())
    coco_boxes = datasets.wrap_dataset_for_transforms_v2(coco, ["labels"])
    order = {"generator": Generator(1)}
    return {
        "subset": datasets.random_split(photos, [2, 1], Generator(0))[0],
        "concatenation": datasets.ConcatDataset([numbers, fake]),
        "stack": datasets.StackDataset(a=numbers, b=datasets.TensorDataset(rows)),
        "chain": datasets.ChainDataset([datasets.ChainDataset([])]),
        "coco": datasets.Subset(coco_boxes, [0]),
        "sequential": datasets.BatchSampler(datasets.SequentialSampler(numbers), 4, False),
        "random": datasets.RandomSampler(numbers, **order),
        "subset sampler": datasets.SubsetRandomSampler([4, 5, 6], **order),
        "weighted": datasets.WeightedRandomSampler([1, 2, 3], 4, **order),
        "distributed": datasets.DistributedSampler(numbers, 2, 1),
        "padding": datasets.DataLoader(photos, 2, collate_fn=datasets.pad_collate),
        "unbatched": datasets.DataLoader(numbers, None),
        "skipped": [datasets.SkippedSample(1, "a.jpg", "it is empty")],
        "timings": [datasets.Timings()],
        "functions": [datasets.random_split, datasets.get_worker_info, set_num_threads, lazy],
        "classes": [datasets.Dataset, datasets.VisionDataset, datasets.Sampler, ImageTensor],
        "modules' own": [datasets.TarShards, datasets.ShardSampler, io.ImageReadMode.RGB],
    }


def write_data_files(folder):
    write_source(folder / "source")
    images, objects = (
        [{"id": 1, "file_name": "a/0.ppm"}],
        [{"id": 1, "image_id": 1, "category_id": 3}],
    )
    (folder / "coco.json").write_text(json.dumps({"images": images, "annotations": objects}))


def _write_data_objects(path, _):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_data_files(Path(folder))
        path.write_bytes(pickle.dumps(data_objects(), 4))


class Crops(datasets.IterableDataset):
    def __iter__(self):
        return (v2.RandomCrop(1)(np.arange(999.0)[None]).item() for _ in range(10))


def _write_loader(path, _):
    used = loader()
    list(used)
    path.write_bytes(pickle.dumps(used, 4))


def _write_state(path, used, epochs_after):
    batches = iter(used)
    next(batches)
    state, rest = used.state_dict(), [*batches]
    rest += (batch for _ in range(epochs_after) for batch in used)
    stored = {"state": state, "batches": [batch.tolist() for batch in rest]}
    path.write_text(json.dumps(stored, separators=(",", ":")))


def wafer_pipeline():
    return v2.Compose([v2.Resize((7, 8)), v2.RandomInvert(1)])


def write_source(folder):
    """Three images in two classes, the same to the byte and the second on every machine."""
    for index, name in enumerate(("a/0.ppm", "a/1.ppm", "b/2.ppm")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"P6 5 4 255\n" + (PIXELS + index).tobytes())
        os.utime(folder / name, (10**9, 10**9))
    return folder


def _write_cache(path, source):
    time.sleep(2.1)  # A file that has only just changed is not cached.
    list(ImageFolder(source, cache=DecodedCache(path, 10**6)))


def _write_wafer_program(path, scratch):
    cerebras.compile(wafer_pipeline(), (3, 4, 5), grid=(1, 2)).save(scratch / "program")
    shutil.make_archive(path.with_suffix(""), "zip", scratch / "program")


def _write_preprocessed(path, source):
    main(["preprocess", str(source), str(path), *PREPROCESS_OPTIONS])


def _write_embedded(path, source):
    with tempfile.TemporaryDirectory() as scratch:
        model = write_model(Path(scratch))
        main(["embed", str(source), str(path), "--model", str(model), *EMBED_OPTIONS])


_WRITERS = {
    "transforms_v1.pickle": lambda path, _: path.write_bytes(pickle.dumps(transforms(), 4)),
    "tensors_v1.pickle": lambda path, _: path.write_bytes(pickle.dumps(tensors(), 4)),
    "module_v1.pickle": lambda path, _: path.write_bytes(pickle.dumps(module(), 4)),
    "generator_v1.json": lambda path, _: path.write_text(json.dumps(generator().get_state())),
    "datasets_v1.pickle": _write_data_objects,
    "loader_v1.pickle": _write_loader,
    "loader_v2.pickle": _write_loader,
    "loader_state_v2.json": lambda path, _: _write_state(
        path, datasets.DataLoader(range(10), 3, shuffle=True), 1
    ),
    "stream_state_v1.json": lambda path, _: _write_state(
        path, datasets.DataLoader(Crops(), 3, num_workers=2), 0
    ),
    "weights.safetensors": lambda path, _: models.save_weights(weights(), path),
    "decoded_cache_v1": _write_cache,
    "wafer_program_v1.zip": _write_wafer_program,
    "preprocess_v1": _write_preprocessed,
    "preprocess_v2": _write_preprocessed,
    "embed_v1": _write_embedded,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, write in _WRITERS.items():
            if not (DATA / name).exists():
                write(DATA / name, write_source(Path(scratch)))
