"""What a command gives back, and the pieces of its text."""

import argparse
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from tqdm import tqdm

from .._support.errors import printable


class Report(NamedTuple):
    facts: dict[str, Any]
    """What --json prints."""
    lines: list[str]
    found_bad_files: bool = False


def progress_bar(options: argparse.Namespace, total: int | None, done: int = 0) -> "tqdm[Any]":
    hidden = options.quiet or not sys.stderr.isatty()
    return tqdm(total=total, initial=done, unit="image", disable=hidden, leave=False)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shape_text(shape: Iterable[int]) -> str:
    return "x".join(map(str, shape))


def labelled_lines(rows: Sequence[tuple[str, object]]) -> list[str]:
    width = max(len(label) for label, _ in rows)
    return [f"{label:<{width}}  {value}" for label, value in rows]


def first_few(lines: Sequence[str], most: int) -> list[str]:
    rest = [f"... and {len(lines) - most:,} more; --json lists them all"] * (len(lines) > most)
    return [f"  {line}" for line in [*lines[:most], *rest]]


def other_files_lines(names: Sequence[str]) -> list[str]:
    heading = f"Ignored {counted(len(names), 'file')} without an image's ending:"
    return [heading, *first_few(names, 10)] if names else []


def cause_of(error: str, path: str) -> str:
    """An error's text without the op and the file, which the report gives in its own way."""
    before, found, after = printable(error).partition(f"{printable(path)}: ")
    cause = after if found else before.removesuffix(f": {path!r}")
    return re.sub(r"^\[[\w ]+\] ", "", cause)
