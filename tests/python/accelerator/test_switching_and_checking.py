"""Turning the accelerator on and off, in every process; its comparisons and its report."""

import io
import os
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import PIL
import pytest
import torchvision
from accelerator_support import MEAN, STD, accelerated, assert_same, jpeg
from PIL import Image, ImageFile
from support import run_python
from torchvision.transforms import _functional_pil, _functional_tensor, v2
from torchvision.transforms import functional as F

import pyflame_vision
from pyflame_vision import _core
from pyflame_vision._accelerator import pillow_ops, session, twins, versions
from pyflame_vision._samples import deferred
from pyflame_vision._samples.deferred import recipe_of

PROGRAM = Path(__file__).parents[1] / "programs" / "unaware.py"
JPEG = jpeg()


def opened():
    return Image.open(io.BytesIO(JPEG))


def run(*arguments, **variables):
    command = [sys.executable, "-m", "pyflame_vision", "run", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def script(folder, code):
    (folder / "script.py").write_text(textwrap.dedent(code))
    return folder / "script.py"


def test_undoing_gives_every_function_back(monkeypatch):
    monkeypatch.setattr(deferred, "_FILES_SKIPPED", 0)
    monkeypatch.setattr(deferred, "_files_to_skip", 0)

    def state():
        owners = (Image, Image.Image, ImageFile.ImageFile, F, _functional_tensor, v2.Compose)
        members = [item for owner in owners for item in vars(owner).items()]
        return dict(os.environ), [(k, id(v), getattr(v, "__code__", 0)) for k, v in members]

    with pyflame_vision.accelerate():
        opened().load()  # A few private names stay, for threads that are in the middle of a call.
    before = state()
    pyflame_vision.accelerate()
    with pyflame_vision.accelerate():
        picture = opened().convert("RGB")
        assert recipe_of(picture) and state() != before
    assert state() == before
    assert picture.tobytes() == opened().tobytes()


@pytest.fixture
def untested(monkeypatch):
    monkeypatch.setattr(PIL, "__version__", "13.9.0")
    monkeypatch.setattr(torchvision, "__version__", "0.99.0")
    versions.is_pillow_tested.cache_clear()
    yield
    versions.is_pillow_tested.cache_clear()


@pytest.fixture
def older_resize():
    """Ours then filters the axes in another order than the installed Pillow does."""
    _core.match_pillow_version(12, 2)
    yield
    _core.match_pillow_version(13, 0)


def test_the_tested_versions_are_those_that_the_tests_run_on():
    installed = (PIL.__version__, torchvision.__version__.partition("+")[0])
    assert installed == (versions._PILLOW, versions._TORCHVISION)


def test_on_another_version_only_what_agrees_is_taken(untested, older_resize):
    def program():
        sizes = [(50, 60), (180, 20)] * 2
        return [opened().crop((1, 1, 189, 149)).resize(size).transpose(0) for size in sizes]

    calls = assert_same(program, may_differ=True)
    assert (calls.taken["load"], calls.taken["resize"], len(calls.differences)) == (4, 2, 1)


def test_on_another_version_a_rare_step_is_compared_too(untested, monkeypatch):
    def mistaken(api, theirs):
        return twins.Twin(_core.RandomVerticalFlip(api, theirs.p), twins.Role.FLIP)

    def program():
        chain = v2.Compose([v2.RandomHorizontalFlip(0.1), v2.PILToTensor()])
        return [chain(opened().convert("RGB")) for _ in range(40)]

    assert assert_same(program).fused
    monkeypatch.setitem(twins._BUILDERS, "RandomHorizontalFlip", mistaken)
    assert assert_same(program, may_differ=True).differences


def test_on_another_version_an_expanded_tensor_is_no_error(untested):
    chain = v2.Compose([v2.ConvertImageDtype(), v2.Normalize(MEAN, STD)])
    image = F.pil_to_tensor(opened())[:1].expand(3, -1, -1)
    assert_same(lambda: [chain(image) for _ in range(4)])


def test_the_probes_of_rounding_pass_on_the_tested_versions(untested):
    assert versions.pillow_rounds_as_we_do.__wrapped__()
    assert versions.torch_rounds_as_we_do.__wrapped__()
    assert all(map(versions.v2_resizes_bytes_as_we_do.__wrapped__, ("bilinear", "bicubic")))


def test_an_image_that_needs_no_resizing_does_not_vouch_for_the_resize(untested, monkeypatch):
    """torchvision 0.19 resizes bytes through floats where the processor has AVX-512."""
    probe = versions.v2_resizes_bytes_as_we_do
    monkeypatch.setattr(versions, probe.__name__, probe.__wrapped__)
    monkeypatch.setattr("torch.backends.cpu.get_cpu_capability", lambda: "DEFAULT")
    chain = v2.Compose([v2.ToImage(), v2.Resize((150, 190)), v2.ConvertImageDtype()])
    pictures = [opened().copy()] * 4 + [opened().crop((0, 0, 170, 140))]
    assert_same(lambda: [chain(one) for one in pictures], may_differ=True)


def test_where_pillow_rounds_in_another_way_its_blends_and_warps_stay_its_own(monkeypatch):
    monkeypatch.setattr(versions, "pillow_rounds_as_we_do", bool)
    chain = v2.Compose([v2.ColorJitter(0.4, 0.4), v2.RandomRotation(9), v2.ToImage()])
    fusible = v2.Compose([v2.ColorJitter(0.4), v2.ToImage()])
    calls = assert_same(lambda: [each(opened()) for each in (chain, fusible) * 3])
    assert calls.taken["load"] and not calls.fused
    assert not calls.taken.keys() & {"transform", "adjust_brightness", "adjust_contrast"}


def test_a_processor_without_multiply_add_keeps_torchs_rounding(monkeypatch):
    monkeypatch.setenv("ATEN_CPU_CAPABILITY", "default")
    run_python(
        """
        import torch, pyflame_vision, torchvision.transforms as v1
        from torchvision.transforms.v2.functional import adjust_saturation
        def program():
            torch.manual_seed(0)
            image = torch.randint(256, (3, 80, 90), dtype=torch.uint8)
            made = [adjust_saturation(image, tenths / 10) for tenths in (5, 3, 7, 15, 11)]
            return made + [v1.Resize([side, side])(image) for side in range(2, 70)]
        want = program()
        pyflame_vision.accelerate()
        assert all(map(torch.equal, program(), want))
        """
    )


def test_verify_passes_on_right_results():
    chain = v2.Compose([v2.RandomResizedCrop(140), v2.ToImage(), v2.ConvertImageDtype()])
    with accelerated(verify=True) as calls:
        for _ in range(20):
            F.normalize(chain(opened()), MEAN, STD, inplace=True)
            _functional_pil.adjust_hue(opened().resize((9, 9)), 0.1)
    assert all("verified" in calls.reasons[name] for name in ("load", "resize", "adjust_hue"))
    assert calls.fused


def test_verify_stops_at_a_difference_that_a_dataset_would_swallow(monkeypatch):
    turns = pillow_ops._TURNS
    monkeypatch.setitem(turns, Image.Transpose.FLIP_LEFT_RIGHT, turns[Image.Transpose.ROTATE_180])
    stop = pytest.raises(session.VerificationFailure, match=r"transpose.*pixels.*differ in")
    with accelerated(verify=True), stop as stopped:
        opened().transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    assert not isinstance(stopped.value, Exception)


def test_verify_stops_at_a_fused_run_that_differs(older_resize):
    chain = v2.Compose([v2.Resize((20, 180)), v2.PILToTensor()])
    with accelerated(verify=True), pytest.raises(session.VerificationFailure, match=r"Resize \+"):
        for picture in (opened().crop((0, 0, 180, 20)), opened().copy()):
            chain(picture)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_run_reaches_workers_and_reports_on_them(start, tmp_path):
    (tmp_path / "a.jpg").write_bytes(JPEG)
    done = run("--report", PROGRAM, tmp_path / "a.jpg", start)
    assert done.returncode == 0, done.stderr
    ran_here, fell_through = done.stderr.split("Fell through")
    assert "of 2 processes" in ran_here
    assert re.search(r" 8 calls .* RandomResizedCrop \+ ToTensor\n", ran_here)
    assert re.search(r" 10 calls .* GaussianBlur: it is not a step that we fuse", fell_through)
    assert done.stdout == "same\n"


def test_accelerate_before_the_imports_reaches_a_child_and_reports_once(tmp_path):
    (tmp_path / "a.jpg").write_bytes(JPEG)
    path = script(
        tmp_path,
        f"""
        import subprocess, sys, pyflame_vision
        pyflame_vision.accelerate(report=True)
        code = "from PIL import JpegImagePlugin as J; J.JpegImageFile('{tmp_path}/a.jpg').load()"
        exec(code)
        subprocess.run([sys.executable, "-c", code], check=True)
        assert "torch" not in sys.modules
        """,
    )
    done = subprocess.run([sys.executable, path], capture_output=True, text=True, check=True)
    assert done.stderr.count("Ran here") == 1
    assert re.search(r" 2 calls .*load\n", done.stderr)


def test_run_changes_nothing_else_about_a_program(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("mark = 'theirs'")
    path = script(
        tmp_path,
        """
        import sys, sitecustomize
        print(__name__, sys.argv[1:], sys.path[1:], sitecustomize.mark, "numpy" in sys.modules)
        sys.exit(7)
        """,
    )
    paths = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    arguments = ["--report", "-m", "a b", "--", "-h"]
    plain = subprocess.run(
        [sys.executable, path, *arguments],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": paths},
    )
    for start in ([path], ["-m", "script"], ["--report", "python", path]):
        done = run(*start, *arguments, PYTHONPATH=paths)
        assert (done.returncode, done.stdout) == (7, plain.stdout)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_run_passes_a_signal_on_and_still_reports(number, tmp_path):
    # A shell makes its background jobs ignore SIGINT.
    code = "import signal as s, time; s.signal(2, s.SIG_DFL); print(flush=True); time.sleep(60)"
    path = script(tmp_path, code)
    command = [sys.executable, "-m", "pyflame_vision", "run", "--report", path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, start_new_session=True) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert b"Ran here: nothing" in process.communicate()[1]
    assert process.returncode == 128 + number


@pytest.mark.parametrize("arguments", [[], ["no-such-program"]])
def test_run_names_what_is_missing(arguments):
    done = run(*arguments)
    assert done.returncode == 2 and "[run]" in done.stderr


def test_nothing_is_patched_until_it_is_asked_for():
    run_python(
        """
        import sys, PIL.Image, pyflame_vision.transforms
        assert "pyflame_vision._accelerator" not in sys.modules
        assert "_im" not in vars(PIL.Image.Image)
        """
    )
