"""Running the command line in this process."""

import json
import sys
from dataclasses import dataclass

import pytest

from pyflame_vision._cli import main


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def facts(self):
        return json.loads(self.out)

    def assert_refused(self, cause):
        assert (self.code, self.out) == (2, "")
        assert cause in self.err
        assert "Traceback" not in self.err


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*arguments):
        capsys.readouterr()
        return Outcome(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run
