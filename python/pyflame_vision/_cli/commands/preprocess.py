"""`preprocess`: a folder to shards or to resized images."""

import argparse
import os

from tqdm import tqdm

from ..._files.scratch import one_at_a_time
from ..._support.errors import ValidationError
from ..._support.settings import get_num_threads
from .. import arguments, pipelines
from ..files import Folder
from ..preprocessing.job import Job
from ..preprocessing.on_ray import write_on_ray
from ..preprocessing.output import Output
from ..preprocessing.parts import ENDINGS, Part, Settings, parts_of
from ..preprocessing.receipt import Receipt
from ..report import Report, counted, first_few, other_files_lines, progress_bar

SUMMARY = "turn a folder into .npy shards or resized images, resumably"
DESCRIPTION = f"""\
Run every image of FOLDER through a pipeline. OUTPUT gets images-00000.npy, labels-00000.npy and
paths-00000.npy and so on, or image files in the same tree of folders, and manifest.json.

Run the same command again to go on after an interruption; the output is the same, byte for byte.

{pipelines.HELP}"""

_DEFAULT_QUALITY = 90


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER")
    parser.add_argument("output", metavar="OUTPUT")
    parser.add_argument("--format", choices=ENDINGS, default="npy", help="default: npy")
    steps = parser.add_mutually_exclusive_group()
    steps.add_argument(
        "--size",
        type=arguments.positive,
        metavar="N",
        help="resize the shorter side; shards hold the central square, as uint8 [3, N, N] "
        "(default: 256)",
    )
    steps.add_argument("--pipeline", metavar="PIPELINE", help="run this instead")
    parser.add_argument(
        "--quality",
        type=arguments.positive,
        metavar="N",
        help=f"1 to 100, for jpeg and webp (default: {_DEFAULT_QUALITY})",
    )
    parser.add_argument(
        "--shard-size",
        type=arguments.positive,
        default=1024,
        metavar="N",
        help="images in a shard, and so the most that an interruption loses (default: 1024)",
    )
    arguments.add_seed(parser)
    arguments.add_upright(parser, default=None)
    parser.add_argument(
        "--skip-bad",
        action="store_true",
        help="leave out files that are unreadable, or on which the pipeline fails",
    )
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="replace what an earlier run made from other settings or files",
    )
    parser.add_argument(
        "--ray",
        nargs="?",
        const="auto",
        metavar="ADDRESS",
        help="work on a running Ray cluster, whose nodes all see FOLDER and OUTPUT",
    )


def run(options: argparse.Namespace) -> Report:
    source, target = os.path.abspath(options.folder), os.path.abspath(options.output)
    real_paths = os.path.realpath(source), os.path.realpath(target)
    if os.path.commonpath(real_paths) in real_paths:
        raise ValidationError(f"{options.folder} and {options.output} must lie outside each other")
    pipeline = pipelines.load_pipeline(options.pipeline or _resizing(options))
    settings = _settings(options, pipeline)
    folder = Folder.scan(source)
    parts = parts_of(folder, settings)
    output = Output(target, settings, folder.classes)
    with one_at_a_time(target, "preprocess"):
        done = output.resume(folder, parts, options.overwrite, options.upright is None)
        job = Job(source, output, pipeline.transform, options.skip_bad)
        written = _write(job, [part for part in parts if part.number not in done], folder, options)
        receipts = sorted([*done.values(), *written])
        if not any(receipt.images for receipt in receipts):
            name, cause = next(iter(receipts[0].skipped.items()))
            raise ValidationError(f"every image failed; the first was {name}: {cause}")
        output.finish(receipts)
    return _report(options.output, receipts, written, folder)


def _resizing(options: argparse.Namespace) -> str:
    side = options.size or 256
    if options.format == "npy":
        return f"Resize({side}), CenterCrop({side}), PILToTensor()"
    return f"Resize({side})"


def _settings(options: argparse.Namespace, pipeline: pipelines.Pipeline) -> Settings:
    is_lossy = options.format in ("jpeg", "webp")
    if options.quality and not (is_lossy and options.quality <= 100):
        raise ValidationError("--quality is from 1 to 100, and for --format jpeg or webp")
    quality = (options.quality or _DEFAULT_QUALITY) if is_lossy else None
    return Settings(
        pipeline.identity,
        options.format,
        quality,
        options.shard_size,
        options.seed,
        options.upright is not False,
    )


def _write(
    job: Job, parts: list[Part], folder: Folder, options: argparse.Namespace
) -> list[Receipt]:
    total = len(folder.names)
    with progress_bar(options, total, total - sum(len(part.names) for part in parts)) as bar:
        if options.ray and parts:
            return write_on_ray(job, parts, options.ray, bar.update)
        return [job.write(part, get_num_threads(), bar.update) for part in parts]


def _report(output: str, receipts: list[Receipt], written: list[Receipt], folder: Folder) -> Report:
    images, new = (sum(receipt.images for receipt in some) for some in (receipts, written))
    skipped = {name: cause for receipt in receipts for name, cause in receipt.skipped.items()}
    size = sum(sum(receipt.files.values()) for receipt in receipts)
    facts = {"output": output, "images": images, "written": new, "bytes": size, "skipped": skipped}
    earlier = f"; {images - new:,} were already there" if new < images else ""
    lines = [
        f"{output} holds {counted(images, 'image')} in {tqdm.format_sizeof(size, 'B')}{earlier}"
    ]
    if skipped:
        causes = [f"{name}: {cause}" for name, cause in skipped.items()]
        lines += [f"Skipped {counted(len(skipped), 'file')}:", *first_few(causes, 10)]
    if loose := folder.loose:
        lines += [
            f"Ignored {counted(len(loose), 'image')} in no class folder:",
            *first_few(loose, 10),
        ]
    lines += other_files_lines(folder.others)
    filled = {name.partition("/")[0] for name in folder.names if name not in skipped}
    if empty := [name for name in folder.classes if name not in filled]:
        lines += ["These classes have no image, and keep their indices:", *first_few(empty, 10)]
    facts |= {"ignored": loose, "other_files": folder.others, "empty_classes": empty}
    return Report(facts, lines, found_bad_files=bool(skipped))
