"""`explain`: the plan of a pipeline."""

import argparse
import contextlib
import io

import numpy as np

from ... import _core
from ..._samples.lazy import LazyImage
from .. import arguments, pipelines
from ..loading import open_picture
from ..report import Report

SUMMARY = "show how a pipeline's steps are fused"
DESCRIPTION = f"""\
Print the plan that a pipeline follows: what is decoded, which steps fuse, and the memory between
them. Random steps show one example draw. With --json, "pipeline" holds its saved form.

{pipelines.HELP}"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pipeline", metavar="PIPELINE")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("image", metavar="IMAGE", nargs="?", help="plan for this file")
    source.add_argument(
        "--size",
        type=arguments.pair,
        default=(375, 500),
        metavar="HxW",
        help="or for an RGB image of this size (default: 375x500)",
    )
    arguments.add_upright(parser, default=False)


def run(options: argparse.Namespace) -> Report:
    pipeline = pipelines.load_pipeline(options.pipeline)
    if options.image is None:
        _core.check_header_size(*options.size)
        pixels = _core.share_array(np.zeros((*options.size, 3), np.uint8))
        image = _core.Image(pixels, _core.Kind.PICTURE, "RGB")
    else:
        image = open_picture(options.image, options.upright)
    with contextlib.redirect_stdout(io.StringIO()):
        plan = pipeline.transform.explain(LazyImage(image, None, stays_lazy=False)).splitlines()
    return Report({"size": image.size, "plan": plan, "pipeline": pipeline.identity}, plan)
