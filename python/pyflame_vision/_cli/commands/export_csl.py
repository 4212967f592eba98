"""`export-csl`: a pipeline as a program for a Cerebras wafer."""

import argparse
import os

import numpy as np

from ... import cerebras, io
from ..._support.errors import ValidationError
from .. import arguments, pipelines
from ..report import Report

SUMMARY = "compile a pipeline to a program for a Cerebras wafer"
DESCRIPTION = f"""\
Write the CSL sources, the cslc command, the host script and a manifest into OUTPUT, and print the
layout. It needs no SDK. The programs are checked in our interpreter, and never compiled by cslc.

{pipelines.HELP}"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pipeline", metavar="PIPELINE")
    parser.add_argument(
        "output", metavar="OUTPUT", type=arguments.local_path, help="a new or empty folder"
    )
    parser.add_argument(
        "--shape",
        type=arguments.sides,
        required=True,
        metavar="[Nx]CxHxW",
        help="of the input, such as 3x375x500",
    )
    parser.add_argument(
        "--dtype",
        choices=("uint8", "float32"),
        default="uint8",
        help="of the input (default: uint8)",
    )
    parser.add_argument("--arch", choices=("wse2", "wse3"), default="wse3", help="default: wse3")
    parser.add_argument(
        "--grid",
        type=arguments.pair,
        metavar="ROWSxCOLUMNS",
        help="the PEs that share one image (default: one for each tile)",
    )
    parser.add_argument("--picture", metavar="FILE", help="also draw the tiling")
    parser.add_argument("--overwrite", action="store_true", help="write into a folder with files")
    arguments.add_seed(parser)


def run(options: argparse.Namespace) -> Report:
    if os.path.exists(options.output) and os.listdir(options.output) and not options.overwrite:
        raise ValidationError(f"{options.output} holds files; pass --overwrite, or choose another")
    transform = pipelines.load_pipeline(options.pipeline).transform
    program = cerebras.compile(
        transform, options.shape, options.arch, dtype=options.dtype, grid=options.grid
    )
    program.save(options.output, seed=options.seed)
    report = program.report
    if options.picture:
        io.write_image(np.asarray(report.picture()), options.picture)
    facts = {"output": options.output, "report": report.as_dict()}
    return Report(facts, [*str(report).splitlines(), f"Wrote {options.output}"])
