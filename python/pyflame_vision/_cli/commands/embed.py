"""`embed`: a vector for each image, as Parquet."""

import argparse
import os

from ...datasets._shards.row_groups import arrow
from .. import arguments, inference, pipelines
from ..embedding.job import MANIFEST, Job, Settings, identity_of
from ..embedding.source import KINDS, source_named
from ..report import Report, other_files_lines
from ..resumable import command
from ..resumable.output import Output

SUMMARY = "write a model's vector for each image to Parquet, resumably"
DESCRIPTION = f"""\
Run every image of SOURCE through a model. SOURCE is a folder of images, or tar shards or Parquet
files: one, a folder of them, a pattern such as 'train-{{000..127}}.tar', or a URL. OUTPUT gets
vectors-000000.parquet and so on, with the columns key and vector, and _manifest.json.

Run the same command again to go on after an interruption; the output is the same, byte for byte.

{pipelines.HELP}"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE")
    parser.add_argument("output", metavar="OUTPUT", type=arguments.local_path)
    inference.add_arguments(
        parser,
        default=None,
        examples="facebook/dinov2-small, a folder, or a classifier such as resnet50",
    )
    parser.add_argument("--kind", choices=KINDS, help="what SOURCE holds (default: by the endings)")
    parser.add_argument(
        "--image",
        metavar="NAME",
        help="the images' column in Parquet (default: image), or their ending in tar shards",
    )
    parser.add_argument(
        "--key", metavar="COLUMN", help="the keys' column in Parquet (default: the images' paths)"
    )
    arguments.add_upright(parser, default=True)
    command.add_arguments(parser, source="SOURCE")


def run(options: argparse.Namespace) -> Report:
    arrow(needed_by="embed")
    source = source_named(options.source, options.kind, options.image, options.key)
    if os.path.exists(options.source):
        command.check_apart(options.source, options.output)
    chosen = inference.chosen_by(options)
    chosen.model.remove_fc()
    settings = Settings(
        identity_of(chosen),
        chosen.pipeline.identity,
        options.image,
        options.key,
        options.shard_size,
        options.upright,
    )
    parts = list(source.parts(options.shard_size))
    output = Output(os.path.abspath(options.output), MANIFEST, settings)
    job = Job(output, options.skip_bad, chosen.model, chosen.pipeline.transform)
    with output.locked() as earlier:
        report = command.complete(job, parts, earlier, options)
    facts = report.facts | {"other_files": source.others}
    return report._replace(facts=facts, lines=report.lines + other_files_lines(source.others))
