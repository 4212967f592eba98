"""Stops each writer in mid-write, by a full disk and by a kill, and prints what became of it.

A cap on the size of files does both: a write past it fails, or with SIGXFSZ's default action ends
the process there and then, with no chance to clean up.
"""

import contextlib
import json
import os
import resource
import shutil
import signal
import sys
from io import StringIO
from pathlib import Path

import numpy as np
from embed_support import write_model

from pyflame_vision import io, models, utils
from pyflame_vision._cli import main
from pyflame_vision.datasets import DecodedCache, ImageFolder
from pyflame_vision.datasets.utils import download_url, extract_archive

ROOM = 6000
photos, scratch = sys.argv[1], Path(sys.argv[2])
image = np.random.default_rng(0).integers(0, 256, (160, 160, 3), np.uint8)
models.save_weights({"w": image}, scratch / "given.safetensors")
url = (scratch / "given.safetensors").as_uri()
archive = shutil.make_archive(scratch / "given", "tar", photos, "coffee")
model = write_model(scratch / "model", hidden_size=128)
pictures = [picture for picture, _ in ImageFolder(photos)]


def command(*arguments):
    with contextlib.redirect_stdout(StringIO()), contextlib.redirect_stderr(StringIO()) as errors:
        if main([*map(str, arguments)]) != 0:
            raise OSError(errors.getvalue())


def fetch_weights(folder):
    os.environ["TORCH_HOME"] = str(folder)
    models.load_weights(url, progress=False)


def fill_cache(folder):
    cached = ImageFolder(photos, cache=DecodedCache(folder, 10**8))
    for _ in range(2):
        assert [picture for picture, _ in cached] == pictures


REPLACING = {
    "write_file": lambda folder: io.write_file(folder / "file", image.tobytes()),
    "write_png": lambda folder: io.write_png(image, folder / "file"),
    "write_jpeg": lambda folder: io.write_jpeg(image, folder / "file"),
    "write_image": lambda folder: io.write_image(image, folder / "file", "TIFF"),
    "save_image": lambda folder: utils.save_image(image, folder / "file", "PNG"),
    "save_weights": lambda folder: models.save_weights({"w": image}, folder / "file"),
}
ADDING = {
    "download_url": lambda folder: download_url(url, folder),
    "load_weights": fetch_weights,
    "extract_archive": lambda folder: extract_archive(archive, folder),
    "preview": lambda folder: command("preview", "Resize(99)", photos, "-o", folder / "sheet.png"),
    "shards": lambda folder: command("preprocess", photos, folder, "--size", 32, "--shard-size", 4),
    "images": lambda folder: command(
        "preprocess", photos, folder, "--size", 64, "--shard-size", 1, "--format", "png"
    ),
    "vectors": lambda folder: command("embed", photos, folder, "-m", model, "--shard-size", 12),
    "cache": fill_cache,
}


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def ending_of(write, folder, kills):
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return {0: "finished", 1: "named the place", -signal.SIGXFSZ: "killed"}.get(code, code)
    code = 2
    try:
        signal.alarm(60)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if kills else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (ROOM, ROOM))
        sys.stderr = StringIO()
        write(folder)
        code = 0
    except OSError as error:
        code = 1 if str(folder) in str(error) and "File too large" in str(error) else 3
    finally:
        os._exit(code)


def outcome_of(name, write, kills):
    whole, folder = scratch / f"{name}-whole", scratch / f"{name}-{kills}"
    for each in (whole, folder):
        each.mkdir(exist_ok=True)
    if name in REPLACING:
        (folder / "file").write_bytes(b"old")
    write(whole)
    old, want = files_in(folder), files_in(whole)
    ending = ending_of(write, folder, kills)
    left = files_in(folder)
    write(folder)
    if name == "cache":  # Its files may have gaps. What it gives has just been compared.
        return {"ending": ending, "damaged": [], "after": []}
    visible = [path for path in left | old if "/." not in f"/{path}" and "manifest" not in path]
    after = files_in(folder)
    return {
        "ending": ending,
        "damaged": [path for path in visible if left.get(path) != old.get(path, want.get(path))],
        "after": [path for path in after | want if after.get(path) != want.get(path)],
    }


outcomes = {
    f"{name}, {'killed' if kills else 'full'}": outcome_of(name, write, kills)
    for name, write in (REPLACING | ADDING).items()
    for kills in (False, True)
}
print(json.dumps(outcomes))
