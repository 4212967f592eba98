"""Runs this folder's program through the Cerebras SDK. It needs only NumPy.

    sh compile.sh
    cs_python run.py --input image.npy --output result.npy

The job says which values go to which PE and where the results belong. No pixel is computed here.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
from cerebras.sdk.runtime.sdkruntimepybind import MemcpyDataType, MemcpyOrder, SdkRuntime

JOB_VERSION = 1
HERE = Path(__file__).parent
COPY = {
    "streaming": False,
    "order": MemcpyOrder.ROW_MAJOR,
    "data_type": MemcpyDataType.MEMCPY_32BIT,
    "nonblock": False,
}


def read_job(path: Path) -> Any:
    """The job, with each {"at", "count", "type"} replaced by its array from the .bin file."""
    if not path.exists():
        sys.exit(f"{path} is missing: an op has a job only if it was saved with its inputs")
    header, data = json.loads(path.read_text()), path.with_suffix(".bin").read_bytes()
    if header["version"] != JOB_VERSION:
        sys.exit(f"{path} has version {header['version']}; this script reads {JOB_VERSION}")
    if header["bytes"] != len(data):
        sys.exit(f"{path.with_suffix('.bin')} has {len(data)} bytes, not {header['bytes']}")

    def array(node: Any) -> Any:
        return (
            np.frombuffer(data, node["type"], node["count"], node["at"]) if "at" in node else node
        )

    return json.loads(path.read_text(), object_hook=array)


def check_build(folder: Path, job: Any) -> None:
    facts = folder / "out.json"
    params = json.loads(facts.read_text())["params"] if facts.exists() else {}
    if int(params.get("STRUCTURE", -1)) != job["structure"]:
        sys.exit(f"{folder} does not hold a build of this job's program; run compile.sh")


def read_picture(path: Path, channels: int) -> Any:
    from PIL import Image

    with Image.open(path) as picture:
        is_deep = picture.mode.startswith(("I", "F"))  # Converting would clip it.
        mode = {1: "L", 2: "LA", 4: "RGBA"}.get(channels, "RGB")
        pixels = np.asarray(picture if is_deep else picture.convert(mode))
    return np.atleast_3d(pixels).transpose(2, 0, 1)


def read_input(path: Path | None, wanted: Any) -> Any:
    shape, dtype = tuple(wanted["shape"]), wanted["dtype"]
    needed = f"the job is for {dtype} of the shape {shape}"
    if path is None:
        sys.exit(f"--input is needed: {needed}")
    if path.suffix == ".f32":
        pixels = np.fromfile(path, "<f4")
        with np.errstate(all="ignore"):
            is_held = (pixels.astype(dtype) == pixels) | (np.isnan(pixels) & ("float" in dtype))
        if pixels.size != np.prod(shape) or not is_held.all():
            sys.exit(f"{path} has {pixels.size} values, {is_held.sum()} of them {dtype}; {needed}")
        return pixels
    if path.suffix == ".npy":
        pixels = np.load(path)
    else:
        pixels = read_picture(path, shape[-3])
        if wanted["rules"] == "tensor":
            print(
                f"{path} is taken as a tensor; for Pillow's pixels, compile for a picture",
                file=sys.stderr,
            )
    if (pixels.shape, pixels.dtype.name) != (shape, dtype):
        sys.exit(f"{path} is {pixels.dtype} of the shape {pixels.shape}; {needed}")
    return pixels


def indices(window: Any, tiles: Any, tile: int) -> Any:
    """Where in its plane each value of a tile's window is."""
    slab, row, column = np.unravel_index(tile, tiles)
    origin = window["by_slab"][slab] + window["by_row"][row] + window["by_column"][column]
    pieces = window["pieces"].reshape(-1, window["piece_count"])
    return (
        origin + pieces[(row * tiles[2] + column) % len(pieces), :, None] + window["pattern"]
    ).ravel()


def parcel(planes: Any, work: Any, image: int, tile: int) -> Any:
    parts = []
    for window in work["windows"]:
        plane = planes[window["plane"]]
        values = plane[(image - window["roll"]) % len(plane)]
        parts.append(values.take(indices(window, work["tiles"], tile), mode="clip"))
    return np.concatenate(parts)


def put_back(plane: Any, work: Any, tile: int, values: Any) -> None:
    result = work["result"]
    shape = result["tile"]
    places = indices(result["window"], work["tiles"], tile).reshape(shape)
    corner = np.multiply(np.unravel_index(tile, work["tiles"]), shape)
    real = tuple(slice(count) for count in result["extent"] - corner)
    places, values = places[real], values.reshape(shape)[real]
    if result["merge"] == "store":
        plane[places] = values
    elif result["merge"] == "add":
        np.add.at(plane, places[places < len(plane)], values[places < len(plane)])
    else:
        np.fmin.at(plane, places[..., 0], values[..., 0])
        np.fmax.at(plane, places[..., 1], values[..., 1])


def run_pass(runtime: Any, job: Any, planes: Any, work: Any) -> None:
    """Each launch hands a PE its next parcel and takes its last result."""
    (height, width), (rows, columns) = job["rectangle"], job["grid"]
    across, patches = width // columns, (height // rows) * (width // columns)
    rounds = work["seats"].reshape(-1, rows, columns)
    turns = [(image, seats) for image in range(work["images"]) for seats in rounds]
    mailbox, result = runtime.get_id("mailbox"), work["result"]
    plane = planes[result["window"]["plane"]]
    if result["merge"] == "extremes":
        plane[:] = np.nan
    at_work: list[tuple[int, int, int, int]] = []
    for first in range(0, len(turns) + patches, patches):
        seated = [
            (patch // across * rows + y, patch % across * columns + x, image, seats[y, x])
            for patch, (image, seats) in enumerate(turns[first : first + patches])
            for y, x in zip(*np.nonzero(seats >= 0))  # noqa: B905 (the SDK's Python may be old)
        ]
        words = work["words"] if seated else 1
        parcels = np.zeros((height, width, words), np.float32)
        for y, x, image, tile in seated:
            parcels[y, x] = parcel(planes, work, image, tile)
        runtime.memcpy_h2d(mailbox, parcels.ravel(), 0, 0, width, height, words, **COPY)
        runtime.launch("advance", nonblock=False)
        if at_work:
            words = int(np.prod(result["tile"]))
            results = np.zeros(height * width * words, np.float32)
            runtime.memcpy_d2h(results, mailbox, 0, 0, width, height, words, **COPY)
            for y, x, image, tile in at_work:
                put_back(plane[image], work, tile, results.reshape(height, width, -1)[y, x])
        at_work = seated
    plane /= result["divisor"]


def greedy_pass(order: Any, overlaps: Any) -> Any:
    """The boxes that NMS keeps, from each one's bits of overlap."""
    dropped, kept = np.zeros(overlaps.shape[1], np.uint16), []
    for place, box in enumerate(order):
        if not int(dropped[place // 16]) >> place % 16 & 1:
            kept.append(box)
            dropped |= overlaps[place].astype(np.uint16)
    return np.array(kept, np.int64)


def write_output(path: Path, values: Any) -> None:
    unfinished = path.with_name(f"{path.name}.part")
    with unfinished.open("wb") as file:
        if path.suffix == ".f32":
            file.write(values.astype("<f4").tobytes())
        else:
            np.save(file, values)
    os.replace(unfinished, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--name", default=str(HERE / "out"), help="the folder that cslc wrote")
    parser.add_argument("--cmaddr", help="IP:port of a Cerebras system")
    parser.add_argument("--job", type=Path, default=HERE / "job.json")
    parser.add_argument("--input", type=Path, help=".npy of [..., C, H, W], .f32, or an image file")
    parser.add_argument("--output", type=Path, default=Path("result.npy"), help=".npy or .f32")
    arguments = parser.parse_args()

    if arguments.output.suffix not in (".npy", ".f32"):
        sys.exit(f"--output is {arguments.output}; it must end in .npy or .f32")
    job = read_job(arguments.job)
    check_build(Path(arguments.name), job)
    planes = []
    for plane in job["planes"]:
        shape = plane["images"], plane["size"]
        if "input" in plane:
            planes.append(read_input(arguments.input, plane["input"]).reshape(shape))
        elif "values" in plane:
            planes.append(plane["values"].reshape(shape))
        else:
            planes.append(np.zeros(shape, plane["type"]))

    runtime = SdkRuntime(arguments.name, cmaddr=arguments.cmaddr)
    runtime.load()
    runtime.run()
    for work in job["passes"]:
        run_pass(runtime, job, planes, work)
    runtime.stop()

    output = job["output"]
    values = planes[output["plane"]].reshape(output["shape"]).astype(output["dtype"])
    write_output(arguments.output, greedy_pass(job["order"], values) if "order" in job else values)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
