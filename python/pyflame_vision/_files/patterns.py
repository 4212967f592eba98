"""Lists of files as webdataset writes them: `a::b`, `{a,b}`, `{00..99..2}` and `${NAME}`."""

import glob
import itertools
import os
import re
import string
from collections.abc import Iterator

from .._support.errors import ValidationError, printable

# With these, `::` is fsspec's: it leads on to the storage that they wrap.
_WRAPPER = re.compile(r"((simple|file|block)cache|cached)(://)?$|(zip|tar|dir|libarchive)://")
_BETWEEN_URLS = re.compile(r"::(?![\da-fA-F:.]*\]|[^/]*@)")  # Not in an address or a password.
_NUMBERS = re.compile(r"(-?\d+)\.\.(-?\d+)(?:\.\.-?(\d+))?")
_LETTERS = re.compile(r"([A-Za-z])\.\.([A-Za-z])(?:\.\.-?(\d+))?")
_ALPHABET = string.ascii_uppercase + string.ascii_lowercase


def is_url(name: str) -> bool:
    return re.match(r"(\w+::)*[A-Za-z][\w+.-]*://", name) is not None


def listed_in(op: str, text: str) -> list[str]:
    """The patterns of a `::` list, with `${NAME}` taken from the variable WDS_NAME."""
    if os.path.exists(os.path.expanduser(text)):
        return [text]

    def variable(match: re.Match[str]) -> str:
        if (value := os.environ.get(f"WDS_{match[1]}")) is None:
            raise ValidationError(f"[{op}] {match[0]} needs the variable WDS_{match[1]}")
        return value

    text = re.sub(r"\$\{(\w+)\}", variable, text)
    patterns, wrappers = [], ""
    for part in _BETWEEN_URLS.split(text) if "://" in text else text.split("::"):
        if part.startswith("pipe:"):
            raise ValidationError(f"[{op}] it runs no `pipe:` commands; give the URL itself")
        if _WRAPPER.match(part):
            wrappers += f"{part}::"
        else:
            patterns.append(wrappers + part)
            wrappers = ""
    return patterns + [wrappers.removesuffix("::")] * bool(wrappers)


def expanded(pattern: str) -> Iterator[str]:
    """Each name that the braces stand for, made only when it is asked for."""
    if (choices := _first_braces_filled(pattern, pads_as_first=False)) is None:
        yield pattern
    else:
        for choice in choices:
            yield from expanded(choice)


def local_files(op: str, pattern: str, suffix: str) -> list[str]:
    """A folder stands for its files that end in `suffix`."""
    try:  # Version 0.1 read {00..100} as 00, 01, ..., where a shell reads 000, 001, ...
        return list(_local_files(op, pattern, suffix, pads_as_first=True))
    except FileNotFoundError as error:
        try:
            return list(_local_files(op, pattern, suffix, pads_as_first=False))
        except FileNotFoundError:
            raise error from None


def _local_files(op: str, pattern: str, suffix: str, pads_as_first: bool) -> Iterator[str]:
    pattern = os.path.expanduser(pattern)
    if os.path.isdir(pattern):
        if not (names := sorted(glob.glob(f"*{suffix}", root_dir=pattern))):
            raise FileNotFoundError(printable(f"[{op}] no local file matches {pattern}/*{suffix}"))
        yield from (os.path.abspath(os.path.join(pattern, name)) for name in names)
    elif os.path.exists(pattern):
        yield os.path.abspath(pattern)
    elif (choices := _first_braces_filled(pattern, pads_as_first)) is not None:
        for choice in choices:
            yield from _local_files(op, choice, suffix, pads_as_first)
    elif matches := sorted(glob.glob(pattern)):
        yield from map(os.path.abspath, matches)
    else:
        raise FileNotFoundError(printable(f"[{op}] no local file matches {pattern}"))


def _first_braces_filled(pattern: str, pads_as_first: bool) -> Iterator[str] | None:
    """None if no braces hold a list or a range."""
    for opening in re.finditer(r"\{", pattern):
        depth, cuts = 0, [opening.start()]
        for at in range(opening.start(), len(pattern)):
            depth += (pattern[at] == "{") - (pattern[at] == "}")
            if depth == 0 or (depth == 1 and pattern[at] == ","):
                cuts.append(at)
            if depth == 0:
                items = [pattern[a + 1 : b] for a, b in itertools.pairwise(cuts)]
                choices = iter(items) if len(items) > 1 else _range(items[0], pads_as_first)
                if choices is not None:
                    before, after = pattern[: cuts[0]], pattern[at + 1 :]
                    return (before + choice + after for choice in choices)
                break
    return None


def _range(text: str, pads_as_first: bool) -> Iterator[str] | None:
    def from_to(first: int, last: int, step: str | None) -> range:
        way = 1 if first <= last else -1
        return range(first, last + way, way * max(int(step or 1), 1))

    if match := _LETTERS.fullmatch(text):
        places = from_to(_ALPHABET.index(match[1]), _ALPHABET.index(match[2]), match[3])
        return (_ALPHABET[place] for place in places)
    if match := _NUMBERS.fullmatch(text):
        first, last = int(match[1]), int(match[2])
        is_padded = any(re.match(r"-?0\d", end) for end in match.group(1, 2))
        width = max(len(match[1]), len(match[2])) * is_padded
        if pads_as_first and 0 <= first <= last:
            width = len(match[1])
        return (str(number).zfill(width) for number in from_to(first, last, match[3]))
    return None
