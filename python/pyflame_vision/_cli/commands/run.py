"""`run`: another program, accelerated. Its output and its exit code are its own."""

import argparse
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile

from ..._accelerator import environment
from ..._accelerator.report import print_and_remove
from ..._support.errors import ValidationError

SUMMARY = "run a program that uses Pillow or torchvision, faster and with the same results"
DESCRIPTION = """\
Run a script, a module or a command, such as torchrun. Every Python process that it starts is
accelerated. What follows the program's name is passed to it."""
USAGE = "%(prog)s [-h] [--verify] [--report] (SCRIPT | -m MODULE | COMMAND) [ARGUMENT ...]"

_PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--verify",
        action="store_true",
        help="compute a sample of the calls both ways, and stop at the first difference",
    )
    parser.add_argument(
        "--report", action="store_true", help="print at exit what ran here, and what did not"
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module")
    parser.add_argument("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def _command(options: argparse.Namespace) -> list[str]:
    words = options.program[options.program[:1] == ["--"] :]
    if not words:
        raise ValidationError("[run] name a script, a module after -m, or a command")
    name = words[0]
    if options.is_module:
        return [sys.executable, "-m", *words]
    if name.endswith(".py"):
        return [sys.executable, *words]
    # A command beside this one belongs to the same environment, even if that is not activated.
    found = shutil.which(name, path=os.path.dirname(sys.executable)) or shutil.which(name)
    if found is None and not os.path.exists(name):
        raise ValidationError(f"[run] {name!r} is neither a file nor a command on the PATH")
    return [found, *words[1:]] if found else [sys.executable, *words]


def _pass_on(received: int, program: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError), open("/dev/tty", "rb") as terminal:
        if received == signal.SIGINT and os.tcgetpgrp(terminal.fileno()) == os.getpgrp():
            return  # Ctrl-C has reached the program too.
    program.send_signal(received)


def run(options: argparse.Namespace) -> int:
    command = _command(options)
    folder = tempfile.mkdtemp(prefix="pyflame-vision-report-") if options.report else None
    variables = os.environ | environment.variables_for(options.verify, folder)
    if folder is None:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that is inherited.
        os.execve(command[0], command, variables)
    try:
        program = subprocess.Popen(command, env=variables, close_fds=False)
        for number in _PASSED_ON:
            signal.signal(number, lambda received, _: _pass_on(received, program))
        code = program.wait()
    finally:
        print_and_remove(folder)
    return code if code >= 0 else 128 - code
