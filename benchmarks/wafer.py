"""How long the Cerebras back end's host side takes. No wafer is involved."""

import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import PIL.Image
import skimage.data

import pyflame_vision.transforms as T
from pyflame_vision import _csl, cerebras

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
EVALUATION = T.Compose([T.Resize(256), T.CenterCrop(224), T.ToTensor(), T.Normalize(MEAN, STD)])
TRAINING = T.Compose(
    [
        T.RandomResizedCrop(224),
        T.RandAugment(),
        T.ColorJitter(0.4, 0.4, 0.4, 0.1),
        T.GaussianBlur(9),
    ]
)


def show(work: str, goal: int, run: Callable[[], object]) -> None:
    start = time.perf_counter()
    run()
    print(f"| {work} | {time.perf_counter() - start:.2f} | {goal} |")


def main(folder: Path) -> None:
    photo = PIL.Image.fromarray(skimage.data.astronaut()).resize((500, 375))
    photo.save(folder / "photo.jpg")
    cerebras.compile(EVALUATION, (3, 375, 500)).save(folder)
    script = ["sh", "-c", "sh compile.sh && cs_python run.py --input photo.jpg"]
    environment = _csl.environment(folder / "bin")
    print("| work | seconds | goal |\n| --- | --- | --- |")
    show(
        "the evaluation chain on a 500x375 photograph, by the saved scripts in the interpreter",
        30,
        lambda: subprocess.run(script, cwd=folder, env=environment, check=True),
    )
    show(
        "planning and saving a training chain for a full WSE-3 of such images",
        5,
        lambda: cerebras.compile(TRAINING, (10_000, 3, 375, 500)).save(folder),
    )
    show(
        "the same for a blur of one 16384x12080 image, on 1170x755 PEs",
        5,
        lambda: cerebras.compile(T.GaussianBlur(9), (3, 16384, 12080), grid=(1170, 755)).save(
            folder
        ),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
