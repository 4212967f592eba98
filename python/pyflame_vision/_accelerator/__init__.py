"""Makes a program that uses Pillow and torchvision faster, with the same results.

This package lies on top of the others. It computes no pixels, and nothing below knows of it.
"""

import atexit
import os
import tempfile
from typing import Self

from . import environment, session
from .hooks import Hooks
from .ledger import Ledger
from .report import print_and_remove

_hooks: Hooks | None = None


class Acceleration:
    """What `accelerate` returns. As a context manager, it undoes that on the way out."""

    __module__ = "pyflame_vision"

    def undo(self) -> None:
        """Give Pillow and torchvision back. Images that are still deferred are computed."""
        global _hooks
        if _hooks is not None:
            _hooks.undo()
        _hooks, session.verifies, session.ledger = None, False, None
        environment.withdraw()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()


def _report_at_exit() -> str:
    folder, owner = tempfile.mkdtemp(prefix="pyflame-vision-report-"), os.getpid()
    atexit.register(lambda: print_and_remove(folder) if os.getpid() == owner else None)
    return folder


def accelerate(*, verify: bool = False, report: bool = False) -> Acceleration:
    """Compute what Pillow and torchvision would, wherever we give the same bits.

    Call it before or after importing them. It reaches the processes that are started afterwards.
    `verify` computes a sample of the calls both ways, and stops the program at a difference.
    `report` prints at exit what ran here, and what did not and why.
    """
    global _hooks
    parent_verifies, folder = environment.inherited()
    if report and folder is None:
        folder = _report_at_exit()
    session.verifies = verify or parent_verifies
    if folder is not None and session.ledger is None:
        session.ledger = Ledger(folder)
        if _hooks is not None:
            _hooks.undo()
            _hooks = None
    os.environ.update(environment.variables_for(session.verifies, folder))
    _hooks = _hooks or Hooks()
    return Acceleration()


accelerate.__module__ = "pyflame_vision"
os.register_at_fork(
    after_in_child=lambda: session.ledger.start_afresh() if session.ledger else None
)
