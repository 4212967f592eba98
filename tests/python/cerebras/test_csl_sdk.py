"""The stand-ins for `cslc`, `cs_python` and `SdkRuntime`."""

import importlib.util
import subprocess
import sys

import numpy as np
import pytest
from csl_support import write

from pyflame_vision import ValidationError, _csl
from pyflame_vision._csl import compiler
from pyflame_vision._csl.runtime import MemcpyDataType, MemcpyOrder, SdkRuntime

FLAGS = "--arch wse3 --fabric-dims=9,3 --fabric-offsets=4,1 --memcpy --channels 1"
COPY = {"streaming": False, "data_type": MemcpyDataType.MEMCPY_32BIT, "nonblock": False}
HOST = """
import numpy as np
from cerebras.sdk.runtime.sdkruntimepybind import MemcpyDataType, MemcpyOrder, SdkRuntime
runtime, result = SdkRuntime("out"), np.zeros(2, np.float32)
runtime.load()
runtime.run()
runtime.launch("go", nonblock=False)
runtime.memcpy_d2h(result, runtime.get_id("a"), 0, 0, 2, 1, 1, streaming=False, nonblock=False,
                   order=MemcpyOrder.ROW_MAJOR, data_type=MemcpyDataType.MEMCPY_32BIT)
runtime.stop()
print(result)
"""


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "it's a $folder"
    folder.mkdir()
    write(folder, "a[0] = @as(f32, column + 1);", width=2)
    return folder


def build(folder, flags=FLAGS):
    compiler.save(*compiler.parse([*flags.split(), str(folder / "layout.csl"), f"-o={folder}/out"]))
    return folder / "out"


def start(folder):
    runtime = SdkRuntime(build(folder))
    runtime.load()
    runtime.run()
    return runtime


def test_a_folder_runs_its_own_commands(folder):
    (folder / "run.py").write_text(HOST)
    script = f"cslc layout.csl {FLAGS} -o out && rm *.csl && cs_python run.py"
    command = [sys.executable, "-m", "pyflame_vision._csl", "sh", "-c", script]
    assert subprocess.check_output(command, cwd=folder, text=True) == "[1. 2.]\n"
    assert importlib.util.find_spec("cerebras") is None


def test_a_compile_error_fails_the_command(folder):
    write(folder, "a[0] = 1;")
    command = ["cslc", "layout.csl", *FLAGS.split()]
    environment = _csl.environment(folder / "bin")
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    assert result.returncode == 1
    assert result.stderr == b"error: [csl] pe.csl:2: expected f32, not comptime_int\n"
    assert not (folder / "out").exists()


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("9,3", "8,3", r"8x3 is too small: 2x1 PEs at offset \(4, 1\) need 9x3"),
        ("9,3", "9x3", "two numbers and a comma"),
        ("4,1", "3,1", "offsets of at least 4,1"),
        ("--memcpy", "", "required: --memcpy"),
        ("--memcpy", "--memcpy --params=n:1", "layout.csl has no param 'n'"),
        ("--memcpy", "--memcpy --params=n:1 --params n:2", "given twice"),
    ],
)
def test_bad_flags(folder, old, new, error):
    with pytest.raises(ValidationError, match=error):
        build(folder, FLAGS.replace(old, new))


@pytest.mark.parametrize(
    ("text", "error"), [("[]", "not written by"), ('{"stand_in_version": 2}', "has version 2")]
)
def test_foreign_output_is_refused(tmp_path, text, error):
    (tmp_path / "out.json").write_text(text)
    with pytest.raises(ValidationError, match=error):
        SdkRuntime(tmp_path)


def test_orders_of_a_copy(folder):
    runtime, back = start(folder), np.zeros(6, np.int32)
    a, values = runtime.get_id("a"), np.arange(6, dtype=np.int32)
    runtime.memcpy_h2d(a, values, 0, 0, 2, 1, 3, order=MemcpyOrder.COL_MAJOR, **COPY)
    runtime.memcpy_d2h(back, a, 0, 0, 2, 1, 3, order=MemcpyOrder.ROW_MAJOR, **COPY)
    assert back.tolist() == [0, 2, 4, 1, 3, 5]
    runtime.memcpy_d2h(back, a, 0, 0, 2, 1, 3, order=MemcpyOrder.COL_MAJOR, **COPY)
    assert back.tolist() == values.tolist()


def test_misuse_of_the_runtime(folder):
    runtime = start(folder)
    copy = {"order": MemcpyOrder.ROW_MAJOR, **COPY}
    with pytest.raises(TypeError, match="32-bit numbers, not float64"):
        runtime.memcpy_h2d(runtime.get_id("a"), np.zeros(1), 0, 0, 1, 1, 1, **copy)
    with pytest.raises(ValidationError, match="array of 2"):
        runtime.memcpy_h2d(runtime.get_id("a"), np.zeros(4, np.float32), 0, 0, 2, 1, 1, **copy)
    with pytest.raises(TypeError, match="NumPy scalars"):
        runtime.launch("go", 1, nonblock=False)
    runtime.stop()
    with pytest.raises(ValidationError, match="between run"):
        runtime.launch("go", nonblock=False)


def test_variables_pick_the_schedule(folder, monkeypatch):
    schedules = []
    monkeypatch.setattr(compiler._core, "start_csl", lambda _, *given: schedules.append(given))
    monkeypatch.setenv("PYFLAME_VISION_CSL_SEED", "7")
    monkeypatch.setenv("PYFLAME_VISION_CSL_STARVE", "1")
    start(folder)
    assert schedules == [(7, True)]
    monkeypatch.setenv("PYFLAME_VISION_CSL_SEED", "-1")
    with pytest.raises(ValidationError, match="PYFLAME_VISION_CSL_SEED must be from 0"):
        start(folder)


def test_forms_of_a_folder(folder):
    with pytest.raises(ValidationError, match="no script"):
        _csl.forms(folder)
    script = f'cd "$(dirname "$0")"\nFILE=layout.csl\ncslc $FILE \\\n{FLAGS} "$@"\ncs_python run.py'
    (folder / "compile.sh").write_text(script)
    assert "@as integer to float" in _csl.forms(folder)
