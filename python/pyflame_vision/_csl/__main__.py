"""`python -m pyflame_vision._csl COMMAND...` runs a command that uses the SDK, without the SDK."""

import subprocess
import sys
import tempfile

from .launchers import environment


def main(command: list[str]) -> int:
    if not command or command[0] in ("-h", "--help"):
        print(__doc__, file=sys.stdout if command else sys.stderr)
        return 0 if command else 2
    with tempfile.TemporaryDirectory() as folder:
        try:
            status = subprocess.run(command, env=environment(folder), check=False).returncode
        except OSError as error:
            print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr)
            return 127
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
