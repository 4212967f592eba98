"""Options and value types that commands share."""

import argparse
import re

from .._files.patterns import is_url
from .._support.limits import limits


def positive(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text) or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 999999999")
    return int(text)


def sides(text: str) -> tuple[int, ...]:
    """Such as 375x500."""
    return tuple(map(positive, re.split("[xX,]", text)))


def pair(text: str) -> tuple[int, ...]:
    if len(values := sides(text)) != 2:
        raise argparse.ArgumentTypeError(f"{text!r} is not two numbers joined by an x")
    return values


def local_path(text: str) -> str:
    """Else s3://bucket/x would become a folder here, named "s3:"."""
    if is_url(text):
        raise argparse.ArgumentTypeError("it is a URL; write to this machine, and then copy")
    return text


def _seed(text: str) -> int:
    try:
        return int(text) % 2**64
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number") from None


def _limit(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    if name not in dir(limits) or not re.fullmatch(r"[0-9]{1,18}", value):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not NAME=NUMBER; the names are {', '.join(dir(limits))}"
        )
    return name, int(value)


def add_common(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("options of every command")
    group.add_argument("--json", action="store_true", help="print the result as one JSON object")
    group.add_argument("--quiet", "-q", action="store_true", help="show no progress bar")
    group.add_argument("--threads", type=positive, metavar="N", help="default: one for each core")
    group.add_argument(
        "--limit",
        type=_limit,
        action="append",
        default=[],
        metavar="NAME=N",
        help="change a limit, such as max_image_pixels",
    )
    group.add_argument("--traceback", action="store_true", help="show where an error came from")


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=_seed, default=0, metavar="N", help="for random steps (default: 0)"
    )


def add_upright(parser: argparse.ArgumentParser, default: bool | None) -> None:
    """None is yes too, for a command that must know whether the option was given."""
    answer = "no" if default is False else "yes"
    parser.add_argument(
        "--upright",
        action=argparse.BooleanOptionalAction,
        default=default,
        help=f"turn each image as its metadata says (default: {answer})",
    )
