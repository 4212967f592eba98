"""The loader from Parquet and from a slow server. Each run is a process: storage.py NAME PLACE."""

import asyncio
import io
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import OURS, Row
from loader_contenders import MEAN, STD, WORKERS

TURNS = int(os.environ.get("TURNS", "3"))
FILES, EACH, ROW_GROUP = 64, 400, 100  # 100 rows is what the Hub's image datasets have.
SECONDS_A_REQUEST = 0.05
PEERS = ("datasets, tv1", "datasets, tv2", "streaming, tv1")
FILES_FOR_PEERS = 8  # They are slow.
LOCAL = "ours, local"


def _write(root: str) -> None:
    import datasets
    from inputs import training_files

    datasets.disable_progress_bars()
    jpegs = training_files().jpegs
    images = [{"bytes": jpegs[n % len(jpegs)] + b"%d" % n, "path": f"{n}.jpg"} for n in range(EACH)]
    features = datasets.Features(image=datasets.Image(), label=datasets.Value("int64"))
    table = datasets.Dataset.from_dict({"image": images, "label": [0] * EACH}, features)
    table.to_parquet(f"{root}/0.parquet", batch_size=ROW_GROUP)
    with tarfile.open(f"{root}/0.tar", "w") as shard:
        for n in range(EACH):
            for ending, data in (("jpg", jpegs[n % len(jpegs)]), ("cls", b"0")):
                member = tarfile.TarInfo(f"{n}.{ending}")
                member.size = len(data)
                shard.addfile(member, io.BytesIO(data))
    for n in range(1, FILES):
        for ending in ("parquet", "tar"):
            os.link(f"{root}/0.{ending}", f"{root}/{n}.{ending}")


async def _serve(root: str) -> None:
    from aiohttp import web

    async def late(request: Any) -> Any:
        await asyncio.sleep(SECONDS_A_REQUEST)
        return web.FileResponse(Path(root, Path(request.path).name))

    runner = web.ServerRunner(web.Server(late))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}", flush=True)
    await asyncio.to_thread(sys.stdin.read)


def _steps(T: Any, *to_float: Any) -> Any:
    steps = T.RandomResizedCrop(224), T.RandomHorizontalFlip(), *to_float, T.Normalize(MEAN, STD)
    return T.Compose(steps)


def _ours(kind: str, place: str) -> Any:
    from pyflame_vision import datasets, transforms

    cls = datasets.TarShards if kind == "tar" else datasets.ParquetImages
    dataset = cls(f"{place}/{{0..{FILES - 1}}}.{kind}", _steps(transforms, transforms.ToTensor()))
    return datasets.DataLoader(dataset, 64, shuffle=True, num_workers=WORKERS)


def _theirs(name: str, root: str) -> Any:
    import datasets
    import torch
    from torchvision import io as tvio
    from torchvision import transforms
    from torchvision.transforms import v2

    datasets.disable_progress_bars()
    files = [f"{root}/{n}.parquet" for n in range(FILES_FOR_PEERS)]
    streams = name.startswith("streaming")
    cls = datasets.IterableDataset if streams else datasets.Dataset
    rows = cls.from_parquet(files, cache_dir=f"{root}/cache")
    steps = _steps(transforms, transforms.ToTensor())
    if name.endswith("tv2"):
        rows = rows.cast_column("image", datasets.Image(decode=False))
        steps = _steps(v2, v2.ToDtype(torch.float32, True))

    def pixels(image: Any) -> Any:
        if not isinstance(image, dict):
            return steps(image.convert("RGB"))
        data = torch.frombuffer(bytearray(image["bytes"]), dtype=torch.uint8)
        return steps(tvio.decode_image(data, mode="RGB"))

    if streams:
        rows = rows.shuffle(seed=0).map(lambda row: {"image": pixels(row["image"])})
    else:
        rows.set_transform(lambda batch: batch | {"image": list(map(pixels, batch["image"]))})
    return torch.utils.data.DataLoader(rows, 64, shuffle=not streams, num_workers=WORKERS)


def _time_an_epoch(name: str, place: str) -> None:
    loader = _theirs(name, place) if name in PEERS else _ours(name, place)
    start = time.perf_counter()
    count = sum(len(batch["image" if name in PEERS else 0]) for batch in loader)
    print((time.perf_counter() - start) / count * 1e3)


def rows() -> Iterator[Row]:
    command, pipe = [sys.executable, __file__], subprocess.PIPE
    direct = os.environ | {"no_proxy": "*"}
    with tempfile.TemporaryDirectory() as root:
        _write(root)
        with subprocess.Popen([*command, "serve", root], stdin=pipe, stdout=pipe) as server:
            assert server.stdout is not None
            url = server.stdout.readline().decode().strip()
            runs = [(kind, place) for kind in ("parquet", "tar") for place in (root, url)]
            runs += [(peer, root) for peer in PEERS]
            turns = [
                [float(subprocess.check_output([*command, *run], env=direct)) for run in runs]
                for _ in range(TURNS)
            ]
    times = dict(zip(runs, map(statistics.median, zip(*turns, strict=True)), strict=True))
    peers = {peer: times[peer, root] for peer in PEERS}
    yield Row("from local Parquet", {OURS: times["parquet", root]} | peers, list(PEERS), 4)
    for kind, work in (("parquet", "Parquet"), ("tar", "tar shards")):
        costs = {OURS: times[kind, url], LOCAL: times[kind, root]}
        yield Row(f"{work}, 50 ms a request", costs, [LOCAL], 0.8)


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        asyncio.run(_serve(sys.argv[2]))
    else:
        _time_an_epoch(*sys.argv[1:])
