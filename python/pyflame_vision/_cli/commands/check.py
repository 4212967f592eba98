"""`check`: what is in a folder, and what would go wrong with it."""

import argparse
import collections
import math
import os
import statistics
from collections.abc import Iterator
from typing import Any

from ..._support.settings import get_num_threads
from ...datasets.folder import is_image_file
from .. import arguments
from ..files import Folder
from ..inspection import Inspection, inspect_file
from ..report import Report, counted, first_few, labelled_lines, progress_bar
from ..threads import in_order

SUMMARY = "find bad and odd files in a folder; count classes, sizes, mean and std"
DESCRIPTION = """\
Decode every image as ImageFolder would. FOLDER holds one folder for each class, or just images.

The exit code is 1 if ImageFolder would fail: on an unreadable or truncated file, or an empty class.
The mean and std are those of all pixels as RGB from 0 to 1, ready for Normalize."""

_BAD = ("unreadable", "truncated", "empty class")
_FILES_PER_TASK = 8
_MOST_CLASSES_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER")
    parser.add_argument("--strict", action="store_true", help="exit with 1 for odd files too")
    arguments.add_upright(parser, default=False)


def run(options: argparse.Namespace) -> Report:
    folder = Folder.scan(options.folder)
    survey = _Survey(folder)
    with progress_bar(options, len(folder.names)) as bar:
        for name, inspection in zip(folder.names, _inspected(folder, options.upright), strict=True):
            survey.add(name, inspection)
            bar.update()
    facts = survey.facts()
    return Report(facts, _lines(facts), bool(facts["bad"] or (options.strict and facts["odd"])))


def _inspected(folder: Folder, upright: bool) -> Iterator[Inspection]:
    def inspect_from(start: int) -> list[Inspection]:
        names = folder.names[start : start + _FILES_PER_TASK]
        return [inspect_file(os.path.join(folder.root, name), upright) for name in names]

    starts = range(0, len(folder.names), _FILES_PER_TASK)
    for inspections in in_order(inspect_from, starts, get_num_threads()):
        yield from inspections


class _Survey:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._formats = collections.Counter[str]()
        self._modes = collections.Counter[str]()
        self._sizes = collections.Counter[tuple[int, int]]()
        self._sums = [[0, 0] for _ in "RGB"]
        self._first_with: dict[bytes, str] = {}
        self._findings = [
            *((name, "ignored", "it is in no class folder") for name in folder.loose),
            *((name, "ignored", "its ending is not an image's") for name in folder.others),
        ]

    def add(self, name: str, inspection: Inspection) -> None:
        picture, findings = inspection
        if not is_image_file(name):  # So ImageFolder would not fail on it.
            faults = "".join(f", and {findings[kind]}" for kind in _BAD if kind in findings)
            findings = {
                kind: findings[kind] for kind in findings if kind not in (*_BAD, "misnamed")
            }
            findings["ignored"] = f"ImageFolder does not list its ending{faults}"
        self._findings += [(name, kind, detail) for kind, detail in findings.items()]
        if picture is None:
            return
        self._formats[picture.format] += 1
        self._modes[picture.mode] += 1
        self._sizes[picture.size] += 1
        for totals, (levels, squares) in zip(self._sums, picture.sums, strict=True):
            totals[0] += levels
            totals[1] += squares
        if (first := self._first_with.setdefault(picture.digest, name)) != name:
            self._findings.append((name, "duplicate", f"it has the bytes of {first}"))

    def facts(self) -> dict[str, Any]:
        counts = collections.Counter(self._folder.labels)
        classes = {name: counts[label] for label, name in enumerate(self._folder.classes)}
        listed = {name.partition("/")[0] for name in filter(is_image_file, self._folder.names)}
        cause = "it holds no image that ImageFolder lists"
        empty = [(name, "empty class", cause) for name in classes if name not in listed]
        findings = [
            {"path": path, "kind": kind, "detail": detail}
            for path, kind, detail in sorted(self._findings + empty, key=lambda row: row[1])
        ]
        return {
            "images": len(self._folder.names),
            "readable": self._sizes.total(),
            "classes": classes,
            "formats": dict(self._formats.most_common()),
            "modes": dict(self._modes.most_common()),
            "height": self._spread(0),
            "width": self._spread(1),
            **self._moments(),
            "bad": [finding for finding in findings if finding["kind"] in _BAD],
            "odd": [finding for finding in findings if finding["kind"] not in _BAD],
        }

    def _spread(self, axis: int) -> dict[str, int] | None:
        sides = [size[axis] for size in self._sizes.elements()]
        if not sides:
            return None
        return {"min": min(sides), "median": statistics.median_low(sides), "max": max(sides)}

    def _moments(self) -> dict[str, list[float] | None]:
        pixels = sum(height * width * count for (height, width), count in self._sizes.items())
        if not pixels:
            return {"mean": None, "std": None}
        scale = 255 * pixels
        return {
            "mean": [levels / scale for levels, _ in self._sums],
            "std": [
                math.sqrt(squares * pixels - levels**2) / scale for levels, squares in self._sums
            ],
        }


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


def _classes_text(classes: dict[str, int]) -> str:
    if len(classes) <= _MOST_CLASSES_SHOWN:
        return f"{len(classes)}: {_tally(classes)}" if classes else "none"
    fewest, *_, most = sorted(classes, key=classes.__getitem__)
    return (
        f"{len(classes):,}, from {counted(classes[fewest], 'image')} ({fewest}) "
        f"to {classes[most]:,} ({most})"
    )


def _lines(facts: dict[str, Any]) -> list[str]:
    rows = [
        ("images", f"{facts['images']:,}, of which {facts['readable']:,} can be read"),
        ("classes", _classes_text(facts["classes"])),
    ]
    if facts["readable"]:
        rows += [(name, _tally(facts[name])) for name in ("formats", "modes")]
        spread = "{min} to {max}, median {median}"
        rows += [(name, spread.format(**facts[name])) for name in ("height", "width")]
        rows += [(name, ", ".join(f"{x:.4f}" for x in facts[name])) for name in ("mean", "std")]
    lines = labelled_lines(rows)
    for group, most_shown in (("bad", 50), ("odd", 5)):
        by_kind = collections.defaultdict(list)
        for finding in facts[group]:
            by_kind[finding["kind"]].append("{path}: {detail}".format(**finding))
        for kind, found in by_kind.items():
            lines += ["", f"{group}: {kind} ({len(found):,})", *first_few(found, most_shown)]
    return lines
