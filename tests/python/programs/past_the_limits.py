"""Gives input just past each limit, with 1 GB of memory. Prints each refusal and its CPU time."""

import json
import os
import resource
import struct
import sys
import tarfile
import time
import zlib
from io import BytesIO
from pathlib import Path

import numpy as np
import PIL.Image

import pyflame_vision
from pyflame_vision import Tensor, datasets, io, limits, models, nn, ops, pipe, utils
from pyflame_vision.transforms import v2
from pyflame_vision.transforms.v2 import functional as F

os.chdir(sys.argv[1])
small = np.zeros((8, 8, 3), np.uint8)
maps = np.zeros((1, 1, 8, 8), np.float32)
roi = np.float32([[0, 0, 0, 4, 4]])


def repeated(*shape, dtype=np.uint8):
    """An array that takes no memory."""
    return np.broadcast_to(np.zeros((), dtype), shape)


def claiming(format, height, width):
    """A small file whose header claims this size."""
    stream = BytesIO()
    PIL.Image.fromarray(small).save(stream, format)
    data = bytearray(stream.getvalue())
    if format == "PNG":
        struct.pack_into(">II", data, 16, width, height)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    elif format == "JPEG":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, height, width)
    elif format == "GIF":
        struct.pack_into("<HH", data, 6, width, height)
    elif format == "BMP":
        struct.pack_into("<ii", data, 18, width, height)
    else:
        struct.pack_into("<I", data, 18, width)
        struct.pack_into("<I", data, 30, height)
    return bytes(data)


def sparse(name, size, start=b""):
    with open(name, "wb") as file:
        file.write(start)
        file.truncate(size)
    return name


def tar_with(name, size=0):
    member = tarfile.TarInfo(name)
    member.size = size
    header = member.tobuf()
    return sparse("given.tar", len(header) + -(-size // 512) * 512 + 1024, header)


def weights_of(size):
    header = json.dumps({"w": {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}}).encode()
    return sparse("given.bin", 8 + len(header) + size, struct.pack("<Q", len(header)) + header)


def deep_folder(depth):
    Path("deep", "class", *"d" * depth).mkdir(parents=True, exist_ok=True)
    return "deep"


def grid(side, value=0):
    return np.broadcast_to(np.float32(value), (1, side, side, 2))


def side_cases(size_of):
    return [
        lambda n: io.decode_image(claiming("PNG", *size_of(n))),
        lambda n: io.decode_image(claiming("BMP", *size_of(n))),
        lambda n: io.decode_image(claiming("TIFF", *size_of(n))),
        lambda n: io.decode_image(b"P6 %d %d 255\n" % size_of(n)[::-1]),
        lambda n: F.invert(repeated(*size_of(n), 3)),
        lambda n: F.resize(small, size_of(n)),
        lambda n: F.center_crop(small, size_of(n)),
        lambda n: pipe(small).resize(size_of(n)).run(),
        lambda n: io.encode_png(repeated(*size_of(n), 3)),
    ]


def square(pixels):
    return (int(pixels**0.5) + 1,) * 2


CASES = {
    "max_image_width": side_cases(lambda n: (8, n)),
    "max_image_height": side_cases(lambda n: (n, 8)),
    "max_image_pixels": [
        *side_cases(square),
        lambda n: io.decode_image(claiming("JPEG", *square(n))),
        lambda n: io.decode_image(claiming("GIF", *square(n))),
        lambda n: F.pad(small, square(n)[0] // 2),
        lambda n: F.rotate(repeated(1, 60_000, 3), 45, expand=True),
        lambda n: utils.make_grid([small] * 2, padding=square(n)[0]),
    ],
    "max_image_channels": [lambda n: F.invert(repeated(8, 8, n))],
    "max_tensor_bytes": [
        lambda n: Tensor.empty((n,), "uint8"),
        lambda n: F.invert(repeated(n // 2**20 + 1, 2**10, 2**10, 1)),
        lambda n: models.load_weights(weights_of(n)),
        lambda n: nn.Linear(2**20, n // 2**22 + 1),
        lambda n: datasets.pad_collate([repeated(1, 2**18, 1), repeated(1, 1, 2**18)]),
    ],
    "max_graph_nodes": [
        lambda n: v2.Compose([v2.RandomInvert(1)] * n)(small),
        lambda n: v2.RandAugment(num_ops=n),
        lambda n: v2.AugMix(mixture_width=n),
    ],
    "max_file_size": [
        lambda n: io.read_file(sparse("given.bin", n)),
        lambda n: io.read_image(sparse("given.bin", n, claiming("JPEG", 8, 8))),
        lambda n: io.decode_image(repeated(n)),
        lambda n: datasets.mnist.read_image_file(sparse("given.bin", n)),
        lambda n: datasets.CocoDetection(".", sparse("given.bin", n)),
        lambda n: datasets.TarShards([tar_with("a.jpg", n)], target=None)[0],
        lambda n: datasets.utils.extract_archive(tar_with("a", n), "unpacked"),
    ],
    "max_path_length": [
        lambda n: io.read_image("a" * n),
        lambda n: io.write_file("a" * n, b""),
        lambda n: datasets.ImageFolder("a" * n),
        lambda n: datasets.TarShards([tar_with("a" * n + ".jpg")]),
        lambda n: datasets.utils.extract_archive(tar_with("a" * n), "unpacked"),
    ],
    "max_directory_depth": [
        lambda n: datasets.ImageFolder(deep_folder(n)),
        lambda n: datasets.utils.extract_archive(tar_with("d/" * n + "a"), "unpacked"),
    ],
    "max_dataset_size": [
        lambda n: datasets.ConcatDataset([range(n)]),
        lambda n: next(iter(datasets.DataLoader(range(n), shuffle=True))),
        lambda n: next(iter(datasets.DistributedSampler(range(n), 2, 0))),
        lambda n: next(iter(datasets.DistributedSampler(range(n), 2, 0, shuffle=False))),
        lambda n: next(iter(datasets.DistributedSampler(range(9), n, 0))),
        lambda n: datasets.WeightedRandomSampler([1, 2], n),
        lambda n: datasets.random_split(range(n), [0.5, 0.5]),
    ],
    "max_batch_size": [
        lambda n: datasets.DataLoader(range(9), n),
        lambda n: pipe([small] * n),
        lambda n: pipe(small).crop([(0, 0, 2, 2)] * n),
    ],
    "max_num_workers": [lambda n: datasets.DataLoader(range(9), num_workers=n)],
    "max_prefetch_factor": [
        lambda n: datasets.DataLoader(range(9), num_workers=1, prefetch_factor=n)
    ],
    "max_nms_boxes": [
        lambda n: ops.nms(np.zeros((n, 4)), np.zeros(n), 0.5),
        lambda n: ops.batched_nms(np.zeros((n, 4)), np.zeros(n), np.zeros(n, int), 0.5),
        lambda n: ops.soft_nms(np.zeros((n, 4)), np.zeros(n)),
    ],
    "max_rois": [
        lambda n: ops.roi_align(maps, roi.repeat(n, 0), 256),
        lambda n: ops.roi_pool(maps, [roi[:, 1:].repeat(n, 0)], 256),
    ],
    "max_roi_output_size": [
        lambda n: ops.roi_align(maps, roi, n),
        lambda n: ops.roi_align(maps, roi, 2, sampling_ratio=n),
        lambda n: ops.roi_pool(maps, roi, (2, n)),
    ],
    "max_grid_sample_size": [
        lambda n: ops.grid_sample(maps, grid(n), align_corners=False),
        lambda n: ops.affine_grid(np.zeros((1, 2, 3)), (1, 1, n, n), align_corners=False),
    ],
    "max_grid_coordinate": [
        lambda n: ops.grid_sample(maps, grid(4, n), align_corners=False),
        lambda n: ops.roi_align(maps, np.float32([[0, 0, 0, n, n]]), 2),
    ],
}


def outcome_of(case, value):
    start = time.process_time()
    try:
        case(value)
        text = "it was not refused"
    except Exception as error:
        is_refusal = isinstance(error, pyflame_vision.ValidationError)
        text = str(error) if is_refusal else f"it raised {type(error).__name__}"
    return text[-300:], time.process_time() - start


pyflame_vision.set_num_threads(2)  # Each thread's stack and heap count against the cap.
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
outcomes = {
    name: [outcome_of(case, getattr(limits, name) + 1) for case in cases]
    for name, cases in CASES.items()
}
print(json.dumps(outcomes))
