"""The stand-in `cslc`. It checks a program, and keeps its sources and options in a folder."""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NoReturn

from .. import _core
from .._support.errors import ValidationError

_VERSION = 1


@dataclass(frozen=True)
class Options:
    layout: str
    arch: str
    fabric: tuple[int, int]
    offsets: tuple[int, int]
    params: dict[str, int]

    def compile(self, folder: Path) -> _core.CslExecutable:
        layout = str(folder / self.layout)
        return _core.compile_csl(layout, self.arch, self.fabric, self.offsets, self.params)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValidationError(f"[cslc] {message}")


def _pair(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([0-9]{1,9}),([0-9]{1,9})", text)):
        raise argparse.ArgumentTypeError(f"expected two numbers and a comma, not {text!r}")
    return int(match[1]), int(match[2])


def _params(text: str) -> list[tuple[str, int]]:
    matches = [re.fullmatch(r"(\w+):(-?[0-9]{1,18})", item, re.ASCII) for item in text.split(",")]
    if not all(matches):
        raise argparse.ArgumentTypeError(f"expected name:integer pairs, not {text!r}")
    return [(match[1], int(match[2])) for match in matches if match]


def parse(arguments: Sequence[str]) -> tuple[Options, Path]:
    """The options on a `cslc` command line, and the output folder."""
    parser = _Parser(prog="cslc", description=__doc__, allow_abbrev=False)
    parser.add_argument("layout")
    parser.add_argument("--arch", choices=["wse2", "wse3"], required=True)
    parser.add_argument("--fabric-dims", type=_pair, required=True)
    parser.add_argument("--fabric-offsets", type=_pair, required=True)
    parser.add_argument("--params", type=_params, action="extend", default=[])
    parser.add_argument("--memcpy", action="store_true", required=True)
    parser.add_argument("--channels", type=int, choices=range(1, 17), required=True)
    parser.add_argument("--width-west-buf", type=int, choices=[0])
    parser.add_argument("--width-east-buf", type=int, choices=[0])
    parser.add_argument("--max-inlined-iterations", type=int, help="accepted, and not used")
    parser.add_argument("-o", dest="output", type=Path, default=Path("out"))
    given = parser.parse_args(arguments)
    params = dict(given.params)
    if len(params) < len(given.params):
        parser.error("a name is given twice in --params")
    options = Options(given.layout, given.arch, given.fabric_dims, given.fabric_offsets, params)
    return options, given.output


def save(options: Options, output: Path) -> None:
    layout = Path(options.layout)
    texts = {name: (layout.parent / name).read_bytes() for name in options.compile(Path()).files}
    # The manifest goes first and comes back last, so that half a folder is never taken for whole.
    manifest = output / "out.json"
    manifest.unlink(missing_ok=True)
    for name, text in texts.items():
        copy = output / "sources" / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(text)
    contents = {
        "params": {name: str(value) for name, value in options.params.items()},
        "stand_in_version": _VERSION,
        "options": asdict(replace(options, layout=layout.name)),
    }
    manifest.write_text(json.dumps(contents, indent=2) + "\n")


def load(output: Path) -> _core.CslExecutable:
    """The program in a folder that `save` wrote."""
    manifest = output / "out.json"
    try:
        contents = json.loads(manifest.read_bytes())
        version = contents["stand_in_version"]
        if version == _VERSION:
            return Options(**contents["options"]).compile(output / "sources")
    except (KeyError, TypeError, UnicodeError, json.JSONDecodeError) as error:
        raise ValidationError(f"[csl] {manifest} was not written by the stand-in cslc") from error
    raise ValidationError(f"[csl] {manifest} has version {version!r}; only {_VERSION} is known")


def main() -> int:
    try:
        save(*parse(sys.argv[1:]))
    except (ValidationError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
