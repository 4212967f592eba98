"""`make fuzz` is seldom run, and its seeds borrow from these tests."""

import subprocess
import sys

from support import ROOT


def test_each_target_gets_seeds(tmp_path):
    fuzz = ROOT / "tests/fuzz"
    subprocess.run([sys.executable, fuzz / "seeds.py", tmp_path], check=True)
    helpers = {"main", *(header.stem for header in fuzz.glob("*.h"))}
    targets = {source.stem for source in fuzz.glob("*.cpp")} - helpers
    assert {seed.parent.name for seed in tmp_path.glob("*/*")} == targets
