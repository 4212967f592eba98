"""Programs that we did not write pass unmodified, host scripts and all."""

import shutil
import subprocess

import pytest
from csl_gate import RUNS, checkout

from pyflame_vision import _csl


def run(tmp_path, program, arch, change=None):
    folder = shutil.copytree(checkout() / program, tmp_path / "program")
    if program.endswith("game-of-life"):
        pytest.importorskip("matplotlib", reason="this program's host script imports matplotlib")
    if change:
        name, old, new = change
        text = (folder / name).read_text()
        assert old in text
        (folder / name).write_text(text.replace(old, new, 1))
    return subprocess.run(
        ["bash", f"commands_{arch}.sh"],
        cwd=folder,
        env=_csl.environment(tmp_path / "bin"),
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize(("program", "arch"), RUNS)
def test_program_passes(tmp_path, program, arch):
    result = run(tmp_path, program, arch)
    assert result.returncode == 0, result.stderr
    assert "SUCCESS" in result.stdout


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (("pe_program.csl", "@fadds(out_dsd", "@fmuls(out_dsd"), "AssertionError"),
        (("layout.csl", ".{WEST}", ".{EAST}"), "no route from WEST"),
        (("pe_program.csl", "@activate(reduce_task_id);", ""), "deadlock on 12 of 12 PEs"),
        (("pe_program.csl", "A_dsd, M_per_PE, f32", "A_dsd, 9, f32"), "out of bounds for 'A'"),
        (("pe_program.csl", "num_recv_x += 1", "num_recv_x += 1.0"), "expected i16"),
    ],
)
def test_broken_program_fails(tmp_path, change, error):
    result = run(tmp_path, "tutorials/gemv-08-routes-3", "wse3", change)
    assert result.returncode != 0
    assert error in result.stderr
