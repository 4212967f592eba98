"""`preview`: a contact sheet of a pipeline's draws."""

import argparse
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import PIL.Image

from ... import _core, io, utils
from ..._arrays.plain import planes_of
from ..._loader.batches.keys import BatchKey
from ..._support.errors import ValidationError
from ..._tensor import Tensor
from ...transforms import v2
from ...transforms.v2 import functional as F
from .. import arguments, pipelines
from ..files import images_named
from ..loading import Failure, load
from ..report import Report, counted, other_files_lines, progress_bar

SUMMARY = "draw a contact sheet of a pipeline's augmentations"
DESCRIPTION = f"""\
Write one row for each image: the original, then draws of the pipeline. Normalize is undone for
display. Of more images than there are rows, an evenly spread few are shown.

{pipelines.HELP}"""

_WHITE = 255
_QUALITY = 90


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pipeline", metavar="PIPELINE")
    parser.add_argument("images", metavar="IMAGE", nargs="+", help="files, or folders of them")
    parser.add_argument(
        "--output",
        "-o",
        default="preview.png",
        metavar="FILE",
        type=arguments.local_path,
        help="default: %(default)s",
    )
    for name, default, what in (
        ("--rows", 6, "the most images"),
        ("--draws", 7, "draws of each image"),
        ("--tile", 160, "the side of a tile, in pixels"),
    ):
        text = f"{what} (default: {default})"
        parser.add_argument(name, type=arguments.positive, default=default, metavar="N", help=text)
    arguments.add_seed(parser)
    arguments.add_upright(parser, default=False)


def run(options: argparse.Namespace) -> Report:
    pipeline = pipelines.load_pipeline(options.pipeline)
    paths, others = images_named(options.images)
    if os.path.exists(options.output) and os.path.realpath(options.output) in map(
        os.path.realpath, paths
    ):
        raise ValidationError(f"{options.output} is one of the images; choose another --output")
    rows = min(options.rows, len(paths))
    paths = [paths[row * len(paths) // rows] for row in range(rows)]
    _core.check_header_size(rows * options.tile, (options.draws + 1) * options.tile)
    fit = v2.Letterbox(options.tile, fill=_WHITE)
    tiles, shown, unreadable = [], [], {}
    with progress_bar(options, rows) as bar:
        for row, path in enumerate(paths):
            key = BatchKey(options.seed, 0, row * options.draws)
            (original,) = load([path], None, key, options.upright)
            if isinstance(original, Failure):
                unreadable[path] = original.cause
            else:
                draws = load([path] * options.draws, pipeline.transform, key, options.upright)
                for failure in (draw for draw in draws if isinstance(draw, Failure)):
                    raise failure.error(path)
                tiles += [fit(_levels(x, pipeline)) for x in (original, *draws)]
                shown.append(path)
            bar.update()
    problems = [f"{path}: {cause}" for path, cause in unreadable.items()]
    if not tiles:
        raise ValidationError(problems[0])
    sheet = utils.make_grid(tiles, nrow=options.draws + 1, padding=4, pad_value=_WHITE)
    io.write_image(sheet, options.output, quality=_QUALITY)
    facts = {
        "output": options.output,
        "rows": shown,
        "unreadable": unreadable,
        "other_files": others,
    }
    summary = f"{counted(len(shown), 'image')}, each with {counted(options.draws, 'draw')}"
    lines = [*problems, *other_files_lines(others), f"Wrote {options.output}: {summary}"]
    return Report(facts, lines, bool(unreadable))


def _normalizations(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict) and tree.get("step") == "Normalize":
        yield tree["args"]
    elif isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _normalizations(branch)


def _levels(image: Any, pipeline: pipelines.Pipeline) -> Any:
    """uint8 [3, H, W]. Floats that still lie far outside 0 to 1 are stretched to fit."""
    if isinstance(image, PIL.Image.Image):
        return F.pil_to_tensor(image.convert("RGB"))
    planes = Tensor._over(planes_of("preview", image))
    if planes.dtype != "uint8":
        planes = F.to_dtype(planes, "float32", scale=True)
        for step in reversed(list(_normalizations(pipeline.identity))):
            shifts = -np.divide(step["mean"], step["std"])
            planes = F.normalize(planes, shifts.tolist(), np.divide(1, step["std"]).tolist())
        stretch = bool(planes.min() < -0.5 or planes.max() > 1.5)
        planes = utils.make_grid(planes, normalize=stretch)
    levels = _core.to_levels(planes_of("preview", utils.make_grid(planes)))
    return Tensor._over(levels.move_axis(2, 0))[:3]
