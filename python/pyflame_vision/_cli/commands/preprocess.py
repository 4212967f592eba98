"""`preprocess`: a folder to shards or to resized images."""

import argparse
import os

from ..._support.errors import ValidationError
from .. import arguments, pipelines
from ..files import Folder
from ..preprocessing import version_1
from ..preprocessing.job import Job
from ..preprocessing.parts import ENDINGS, MANIFEST, Settings, parts_of
from ..report import Report, counted, first_few, other_files_lines
from ..resumable import command
from ..resumable.output import Output

SUMMARY = "turn a folder into .npy shards or resized images, resumably"
DESCRIPTION = f"""\
Run every image of FOLDER through a pipeline. OUTPUT gets images-00000.npy, labels-00000.npy and
paths-00000.npy and so on, or image files in the same tree of folders, and manifest.json.

Run the same command again to go on after an interruption; the output is the same, byte for byte.

{pipelines.HELP}"""

_DEFAULT_QUALITY = 90


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER")
    parser.add_argument("output", metavar="OUTPUT", type=arguments.local_path)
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
    arguments.add_seed(parser)
    arguments.add_upright(parser, default=None)
    command.add_arguments(parser, source="FOLDER")


def run(options: argparse.Namespace) -> Report:
    source, target = os.path.abspath(options.folder), os.path.abspath(options.output)
    command.check_apart(options.folder, options.output)
    pipeline = pipelines.load_pipeline(options.pipeline or _resizing(options))
    settings = _settings(options, pipeline)
    folder = Folder.scan(source)
    parts = parts_of(folder, settings)
    output = Output(target, MANIFEST, settings, folder.classes, settings.format != "npy")
    job = Job(output, options.skip_bad, source, pipeline.transform)
    with output.locked() as earlier:
        if earlier.version == 1:
            earlier = version_1.understood(earlier, output, folder, options.upright is None)
        report = command.complete(job, parts, earlier, options)
    return _with_what_is_left_out(report, folder)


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


def _with_what_is_left_out(report: Report, folder: Folder) -> Report:
    facts, lines, skipped = dict(report.facts), list(report.lines), report.facts["skipped"]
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
    return report._replace(facts=facts, lines=lines)
