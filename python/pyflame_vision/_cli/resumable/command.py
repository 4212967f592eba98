"""The options, the course and the report of a command that resumes."""

import argparse
import os
from collections.abc import Sequence
from typing import Any

from tqdm import tqdm

from ..._support.errors import ValidationError
from ..._support.settings import get_num_threads
from .. import arguments
from ..report import Report, counted, first_few, progress_bar
from .job import PartJob
from .on_ray import write_on_ray
from .output import Earlier
from .receipt import AnyPart


def add_arguments(parser: argparse.ArgumentParser, source: str) -> None:
    parser.add_argument(
        "--shard-size",
        type=arguments.positive,
        default=1024,
        metavar="N",
        help="images in a shard, and so the most that an interruption loses (default: 1024)",
    )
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
        help=f"work on a running Ray cluster, whose nodes all see {source} and OUTPUT",
    )


def check_apart(source: str, output: str) -> None:
    real_paths = os.path.realpath(source), os.path.realpath(output)
    if os.path.commonpath(real_paths) in real_paths:
        raise ValidationError(f"{source} and {output} must lie outside each other")


def complete(
    job: PartJob, parts: Sequence[AnyPart], earlier: Earlier, options: argparse.Namespace
) -> Report:
    """Writes the parts that are missing. The caller holds the output's lock."""
    done = job.output.resume(earlier, parts, options.overwrite)
    missing = [part for part in parts if part.number not in done]
    sizes = [part.size for part in parts if part.size is not None]
    total = sum(sizes) if len(sizes) == len(parts) else None
    with progress_bar(options, total, sum(receipt.handled for receipt in done.values())) as bar:
        if options.ray and missing:
            written = write_on_ray(job, missing, options.ray, bar.update)
        else:
            written = [job.write(part, get_num_threads(), bar.update) for part in missing]
    receipts = sorted([*done.values(), *written])
    skipped = {name: cause for receipt in receipts for name, cause in receipt.skipped.items()}
    images, new = (sum(receipt.images for receipt in some) for some in (receipts, written))
    if not images:
        for name, cause in skipped.items():
            raise ValidationError(f"every image failed; the first was {name}: {cause}")
        raise ValidationError("the source holds no image")
    job.output.finish(receipts)
    size = sum(sum(receipt.files.values()) for receipt in receipts)
    return _report(options.output, images, new, size, skipped)


def _report(output: str, images: int, new: int, size: int, skipped: dict[str, Any]) -> Report:
    facts = {"output": output, "images": images, "written": new, "bytes": size, "skipped": skipped}
    earlier = f"; {images - new:,} were already there" if new < images else ""
    lines = [
        f"{output} holds {counted(images, 'image')} in {tqdm.format_sizeof(size, 'B')}{earlier}"
    ]
    if skipped:
        causes = [f"{name}: {cause}" for name, cause in skipped.items()]
        lines += [f"Skipped {counted(len(skipped), 'file')}:", *first_few(causes, 10)]
    return Report(facts, lines, found_bad_files=bool(skipped))
