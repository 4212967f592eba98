"""One contender's loader, run in a process of its own: loader_contenders.py JOB NAME ROOT."""

import importlib
import pickle
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
WORKERS = 2


def _steps(job: str, T: Any, to_float: list[Any]) -> Any:
    crop = T.RandomCrop(32, padding=4) if job == "cifar" else T.RandomResizedCrop(224)
    return T.Compose([crop, T.RandomHorizontalFlip(), *to_float, T.Normalize(MEAN, STD)])


def _cifar(datasets: Any, root: str, transform: Any) -> Any:
    listed = pickle.loads(Path(root, "checksums").read_bytes())
    return type("MadeUp", (datasets.CIFAR10,), listed)(root, transform=transform)


def _ours(job: str, root: str) -> Any:
    from pyflame_vision import datasets, transforms

    transform = _steps(job, transforms, [transforms.ToTensor()])
    if job == "cifar":
        dataset = _cifar(datasets, root, transform)
    elif job == "shards":
        dataset = datasets.TarShards(f"{root}/shards", transform)
    else:
        cache = datasets.DecodedCache(f"{root}/cache", 4 << 30) if job == "cache" else None
        dataset = datasets.ImageFolder(f"{root}/images", transform, cache=cache)
    loaders = importlib.import_module("torch.utils.data") if job == "torch" else datasets
    return loaders.DataLoader(dataset, 64, shuffle=True, num_workers=WORKERS)


def _torchvision(job: str, root: str, use_v2: bool) -> Any:
    import torch
    import torchvision
    from torchvision.transforms import v2

    if use_v2:
        to_float = [v2.ToImage()] * (job == "cifar") + [v2.ToDtype(torch.float32, True)]
        transform, options = _steps(job, v2, to_float), {"loader": torchvision.io.decode_image}
    else:
        transform = _steps(job, torchvision.transforms, [torchvision.transforms.ToTensor()])
        options = {}
    if job == "cifar":
        dataset = _cifar(torchvision.datasets, root, transform)
    else:
        dataset = torchvision.datasets.ImageFolder(f"{root}/images", transform, **options)
    return torch.utils.data.DataLoader(dataset, 64, shuffle=True, num_workers=WORKERS)


class _UsersDataset:
    """The dataset that everybody writes, with none of our code in it."""

    def __init__(self, root: str, is_light: bool) -> None:
        from torchvision import transforms

        self.paths = sorted(Path(root, "images").glob("*/*.jpg"))
        self.transform = None if is_light else _steps("jpeg", transforms, [transforms.ToTensor()])

    def __len__(self) -> int:
        return len(self.paths) * (1 if self.transform else 4)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        import PIL.Image
        import torch

        if self.transform is None:
            return torch.rand(3, 64, 64), index
        return self.transform(PIL.Image.open(self.paths[index]).convert("RGB")), index


def _in_python(job: str, name: str, root: str) -> Any:
    dataset = _UsersDataset(root, job == "python, light")
    module = importlib.import_module(
        "pyflame_vision.datasets" if name == "ours" else "torch.utils.data"
    )
    return module.DataLoader(dataset, 64, shuffle=True, num_workers=WORKERS)


class _Spdl:
    """FFmpeg decodes, crops, scales and flips; torch normalises each batch in the same threads."""

    def __init__(self, root: str) -> None:
        import spdl.io
        import spdl.pipeline
        import torch
        import torchvision

        torch.set_num_threads(1)
        self.io, self.pipeline, self.torch = spdl.io, spdl.pipeline, torch
        self.samples = torchvision.datasets.ImageFolder(f"{root}/images").samples
        self.mean, self.std = (torch.tensor(v).view(3, 1, 1) * 255 for v in (MEAN, STD))

    def decode(self, path: str) -> Any:
        packets = self.io.demux_image(path)
        width, height = packets.width, packets.height
        w, h = width + 1.0, 0.0
        while w > width or h > height:
            area, ratio = width * height * random.uniform(0.08, 1), (4 / 3) ** random.uniform(-1, 1)
            w, h = (area * ratio) ** 0.5, (area / ratio) ** 0.5
        left, top = random.uniform(0, width - w), random.uniform(0, height - h)
        crop = f"{w:.0f}:{h:.0f}:{left:.0f}:{top:.0f}"
        flip = ",hflip" * random.getrandbits(1)
        steps = f"crop={crop},scale=224:224:flags=bilinear{flip},format=rgb24"
        return self.io.decode_packets(packets, filter_desc=steps)

    def load(self, samples: list[tuple[str, int]]) -> Any:
        frames = self.io.convert_frames([self.decode(path) for path, _ in samples])
        planar = self.io.to_torch(frames).permute(0, 3, 1, 2).contiguous()
        labels = self.torch.tensor([label for _, label in samples])
        return planar.float().sub_(self.mean).div_(self.std), labels

    def __iter__(self) -> Iterator[Any]:
        source = self.pipeline.PipelineBuilder().add_source(
            random.sample(self.samples, len(self.samples))
        )
        stages = source.aggregate(64).pipe(self.load, concurrency=WORKERS).add_sink(2 * WORKERS)
        pipeline = stages.build(num_threads=WORKERS)
        with pipeline.auto_stop():
            yield from pipeline


def main(job: str, name: str, root: str) -> None:
    if name == "ours, torch imported":
        importlib.import_module("torch")
    if job.startswith("python"):
        loader = _in_python(job, name, root)
    elif name.startswith("ours"):
        loader = _ours(job, root)
    else:
        loader = _Spdl(root) if name == "SPDL*" else _torchvision(job, root, name == "tv2")
    if job == "cache":
        sum(1 for _ in loader)  # The first epoch fills the cache.
    print("ready", flush=True)
    start = time.perf_counter()
    count = sum(len(images) for images, _ in loader)
    print((time.perf_counter() - start) / count * 1e3)


if __name__ == "__main__":
    main(*sys.argv[1:])
