"""Every benchmark, beside its peers, as Markdown tables. Name tables to run only those."""

import importlib
import os
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path

import goals
from harness import print_table

TABLES = {
    "unchanged_programs": "Unchanged programs under the accelerator, CPU time per image",
    "pipelines": "Whole chains, one thread (* = other pixels: no antialiasing)",
    "jpeg": "From JPEG bytes, one thread (* = other pixels)",
    "reduced_decode": None,
    "processors": "Image processors, time per image",
    "threads": "Two threads, time per image",
    "transforms": "Each transform alone, at 224x224 (* = other pixels)",
    "decoding": "Decoding alone, from bytes to an RGB array, one thread (* = no array, or BGR)",
    "loader": "The loader, 2 workers (* = other pixels)",
    "storage": "The loader from Parquet and from a slow server, 2 workers",
    "scale": "Large datasets",
    "ops": "Detection ops, one thread",
    "inference": "Models, time per image (name, batch, threads)",
    "startup": "Start-up and memory",
    "pixel_error": None,
}
"""Those without a title are no races, and print themselves."""


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.machine()


def main() -> None:
    chosen = sys.argv[1:] or list(TABLES)
    if unknown := set(chosen) - set(TABLES):
        sys.exit(f"no table is named {', '.join(unknown)}; choose from {', '.join(TABLES)}")
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # It would ask the network at import.
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_DATASETS_OFFLINE="1")
    import cv2
    import torch

    import pyflame_vision

    for set_threads in (torch.set_num_threads, cv2.setNumThreads, pyflame_vision.set_num_threads):
        set_threads(1)
    peers = ("torch", "torchvision", "pillow", "opencv-python-headless", "albumentations")
    print(f"{_machine()}, {os.cpu_count()} cores, {pyflame_vision.vector_target()}")
    print(", ".join(f"{name} {version(name)}" for name in peers))
    print("The ratio is the best peer with the same pixels, over ours. Bold misses its goal.")
    for name in chosen:
        module, title = importlib.import_module(name), TABLES[name]
        if title is None:
            module.print_table()
            continue
        rows = list(module.rows())
        print_table(title, [row for row in rows if not row.is_repeat])
        if name in goals.TABLES:
            goals.save(name, [row for row in rows if row.is_headline])
    goals.report()


if __name__ == "__main__":
    main()
