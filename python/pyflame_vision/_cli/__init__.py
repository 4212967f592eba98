"""The `pyflame-vision` command: parsing, printing and exit codes. The jobs are in `commands`."""

import argparse
import contextlib
import json
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from .._support.errors import printable
from .._support.limits import limits
from .._support.settings import set_num_threads
from .._support.version import __version__
from . import arguments
from .commands import COMMANDS
from .commands import run as run_command

PROGRAM = "pyflame-vision"
BAD_FILES, FAILED = 1, 2
INTERRUPTED, PIPE_CLOSED = 128 + signal.SIGINT, 128 + signal.SIGPIPE


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))  # It may quote a file's name that a glob gave.


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog=PROGRAM,
        description="Speed up a program, check image folders, try out pipelines and run models.",
        epilog="Exit codes: 0 done, 1 done but some files were bad, 2 failed, 130 interrupted.",
    )
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {__version__}")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    runner = choices.add_parser(
        "run",
        help=run_command.SUMMARY,
        description=run_command.DESCRIPTION,
        usage=run_command.USAGE,
        allow_abbrev=False,
    )
    runner.set_defaults(start=run_command.run, traceback=False)
    run_command.add_arguments(runner)
    for name, command in COMMANDS.items():
        own = choices.add_parser(
            name,
            help=command.SUMMARY,
            description=command.DESCRIPTION,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        own.set_defaults(start=_run, run=command.run)
        command.add_arguments(own)
        arguments.add_common(own)
    return parser


def _run(options: argparse.Namespace) -> int:
    if options.threads:
        set_num_threads(options.threads)
    for name, value in options.limit:
        setattr(limits, name, value)
    # What a user's own pipeline prints must not end up in the JSON.
    with contextlib.redirect_stdout(sys.stderr):
        report = options.run(options)
    text = "\n".join(map(printable, report.lines))
    print(json.dumps(report.facts, indent=2) if options.json else _encodable(text), flush=True)
    return BAD_FILES if report.found_bad_files else 0


def _encodable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _described(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    elif isinstance(error, OSError | ValueError | TypeError | RuntimeError | ImportError):
        text = str(error)
    else:
        text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return "\n".join(map(printable, [text, *getattr(error, "__notes__", ())]))


def _drop_unwritten_output() -> None:
    """Otherwise Python tries again as it exits, and prints that error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and give its exit code."""
    parser, argv = _parser(), sys.argv[1:] if argv is None else argv
    options = None
    try:
        if not argv:
            parser.print_help(sys.stderr)
            return FAILED
        options = parser.parse_args(argv)
        return int(options.start(options))
    except SystemExit as ending:  # argparse has printed the help, or what is wrong.
        return 0 if ending.code in (0, None) else FAILED
    except KeyboardInterrupt:
        print(f"{PROGRAM}: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except Exception as error:
        if options and options.traceback:
            lines = traceback.format_exc().split("\n")
            print("\n".join(map(printable, lines)), end="", file=sys.stderr)
        print(f"{PROGRAM}: error: {_described(error)}", file=sys.stderr)
        return FAILED
    finally:
        _drop_unwritten_output()
