"""`pyflame-vision preprocess`. Its run on a real Ray cluster is in test_many_machines.py."""

import json
import os
import pickle
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from dataset_support import files_in
from PIL import Image
from support import picture

from pyflame_vision.datasets import DataLoader, ImageFolder
from pyflame_vision.transforms import v2

RANDOM = ("--pipeline", "RandomResizedCrop(12), PILToTensor()", "--shard-size", 5)


@pytest.fixture
def source(image_folder, tmp_path):
    return Path(shutil.copytree(image_folder, tmp_path / "source"))


def column(kind, folder="out"):
    return np.concatenate([np.load(path) for path in sorted(Path(folder).glob(f"{kind}-*.npy"))])


def assert_as_if_fresh(cli, source, *options, code=0):
    shutil.rmtree("fresh", ignore_errors=True)
    assert cli("preprocess", source, "fresh", *options).code == code
    assert files_in(Path("out")) == files_in(Path("fresh"))
    assert sorted(os.listdir("out")) == sorted(os.listdir("fresh"))


@pytest.mark.parametrize(("threads", "shard_size"), [(1, 5), (3, 100)])
def test_shards_hold_the_loaders_first_epoch(cli, source, threads, shard_size):
    shutil.copytree(source / "coffee", source / "coffee-2" / "within")  # Sorts before "coffee/".
    shutil.copytree(source / "chelsea", source / "coffee" / "within")
    options = (*RANDOM, "--seed", 7, "--threads", threads, "--shard-size", shard_size, "--json")
    assert cli("preprocess", source, "out", *options).facts["written"] == 40
    dataset = ImageFolder(source, v2.Compose([v2.RandomResizedCrop(12), v2.PILToTensor()]))
    ((images, labels),) = DataLoader(dataset, 40, seed=7)
    np.testing.assert_array_equal(column("images"), images.numpy(), strict=True)
    np.testing.assert_array_equal(column("labels"), labels.numpy(), strict=True)
    assert [str(source / name) for name in column("paths")] == [p for p, _ in dataset.samples]
    manifest = json.loads(Path("out/manifest.json").read_text())
    assert (manifest["complete"], manifest["classes"]) == (True, dataset.classes)


def test_the_default_is_a_central_square(cli, image_folder):
    assert cli("preprocess", image_folder, "out", "--size", 20).code == 0
    steps = v2.Compose([v2.Resize(20), v2.CenterCrop(20), v2.PILToTensor()])
    assert np.array_equal(column("images"), [x for x, _ in ImageFolder(image_folder, steps)])


def test_resized_images_keep_the_tree(cli, image_folder):
    assert cli("preprocess", image_folder, "out", "--size", 20, "--format", "png").code == 0
    pairs = zip(ImageFolder("out"), ImageFolder(image_folder, v2.Resize(20)), strict=True)
    assert all(got == want for got, want in pairs)


def test_names_that_would_clash(cli):
    os.mkdir("flat")
    for name in ("a.png", "a.bmp", "b.png"):
        picture(9, 9).save(f"flat/{name}")
    assert cli("preprocess", "flat", "out", "--format", "jpeg").code == 0
    assert sorted(os.listdir("out")) == ["a.bmp.jpg", "a.png.jpg", "b.jpg", "manifest.json"]
    assert Image.open("out/b.jpg").format == "JPEG"
    picture(9, 9).save("flat/a.png.bmp")
    cli("preprocess", "flat", "new", "--format", "jpeg").assert_refused("written to a.png.jpg")


@pytest.mark.parametrize("format", ["npy", "png"])
def test_an_interruption_at_any_rename_changes_nothing(cli, source, monkeypatch, format):
    for name in ("astronaut", "chelsea"):
        shutil.rmtree(source / name)
    options, replace = (*RANDOM, "--format", format), os.replace
    written = set()
    for allowed in range(100):
        renames = iter(range(allowed))

        def interrupted(*paths, renames=renames):
            if next(renames, None) is None:
                raise KeyboardInterrupt
            replace(*paths)

        shutil.rmtree("out", ignore_errors=True)
        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", interrupted)
            if (code := cli("preprocess", source, "out", *options).code) == 0:
                break
        assert code == 130
        written.add(cli("preprocess", source, "out", *options, "--json").facts["written"])
        assert_as_if_fresh(cli, source, *options)
    assert written == {8, 3, 0}


def test_python_code_that_draws_resumes_to_the_same_output(cli, source):
    code = "import numpy as np\nsteps = lambda image: np.random.rand(2)"
    Path("mine.py").write_text(code)
    options = ("--pipeline", "mine.py:steps", "--shard-size", 20)
    cli("preprocess", source, "out", *options)
    os.unlink("out/images-00001.npy")
    assert cli("preprocess", source, "out", *options, "--json").facts["written"] == 4
    assert len(np.unique(column("images"))) == 48
    assert_as_if_fresh(cli, source, *options)
    Path("mine.py").write_text(code + " + 1")
    cli("preprocess", source, "out", *options).assert_refused("another pipeline")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("--pipeline", "RandomResizedCrop(13), PILToTensor()"), "another pipeline"),
        (("--seed", 1), "another --seed"),
        (("--shard-size", 9, "--no-upright"), "another --shard-size and --upright"),
        (("--format", "webp"), "another --format and --quality"),
    ],
)
def test_changed_settings(cli, source, change, cause):
    cli("preprocess", source, "out", *RANDOM)
    before = files_in(Path("out"))
    cli("preprocess", source, "out", *RANDOM, *change).assert_refused(cause)
    assert files_in(Path("out")) == before
    assert cli("preprocess", source, "out", *RANDOM, *change, "--overwrite").code == 0
    assert_as_if_fresh(cli, source, *RANDOM, *change)


@pytest.mark.parametrize("format", ["npy", "png"])
@pytest.mark.parametrize(
    ("change", "redone"),
    [
        (lambda source: picture(30, 30).save(source / "chelsea/0RGB.jpg"), 5),
        (lambda source: picture(30, 30).save(source / "coffee/1.jpg"), 10),
        (lambda source: shutil.rmtree(source / "coffee"), 1),
    ],
)
def test_changed_files(cli, source, format, change, redone):
    options = (*RANDOM, "--format", format, "--json")
    cli("preprocess", source, "out", *options)
    change(source)
    cli("preprocess", source, "out", *options).assert_refused("files that have since changed")
    assert cli("preprocess", source, "out", *options, "--overwrite").facts["written"] == redone
    assert_as_if_fresh(cli, source, *options)


def test_images_in_no_class_folder_are_named(cli, source):
    picture(4, 4).save(source / "loose.png")
    (source / "notes.txt").touch()
    assert (
        "Ignored 1 image in no class folder:\n  loose.png"
        in cli("preprocess", source, "out", *RANDOM).out
    )
    assert cli("preprocess", source, "out", *RANDOM, "--json").facts["ignored"] == ["loose.png"]


def test_files_that_would_share_a_name_are_named(cli, source):
    for name in ("a.jpg", "a.png", "a.jpg.jpg"):
        picture(4, 4).save(source / "coffee" / name)
    outcome = cli("preprocess", source, "out", "--format", "jpeg")
    outcome.assert_refused("coffee/a.jpg and coffee/a.jpg.jpg would be written to coffee/a.jpg.jpg")


def test_a_step_that_gives_several_images_is_refused_for_that(cli, source):
    cli("preprocess", source, "out", "--pipeline", "FiveCrop(8)").assert_refused(
        "must give one image"
    )


def test_a_pipeline_that_exits_is_a_samples_failure(cli):
    Path("in").mkdir()
    for height in (8, 9):
        picture(height, 8).save(f"in/{height}.png")
    Path("exits.py").write_text(
        "import sys\ndef step(image):\n    return image if image.size == (8, 8) else sys.exit()\n"
    )
    command = ("preprocess", "in", "out", "--pipeline", "exits.py:step")
    cli(*command).assert_refused("sys.exit")
    outcome = cli(*command, "--skip-bad", "--json")
    assert (outcome.code, outcome.facts["written"], len(outcome.facts["skipped"])) == (1, 1, 1)


def test_a_bad_file_stops_it_or_is_skipped(cli, source):
    cli("preprocess", source, "whole", *RANDOM)
    for name in sorted(os.listdir(source / "coffee"))[3:]:
        (source / "coffee" / name).write_bytes(b"")
    cli("preprocess", source, "out", *RANDOM).assert_refused("coffee/3RGBA.png: it is empty")
    assert not json.loads(Path("out/manifest.json").read_text())["complete"]
    outcome = cli("preprocess", source, "out", *RANDOM, "--skip-bad", "--json")
    assert (outcome.code, outcome.facts["written"], len(outcome.facts["skipped"])) == (1, 4, 5)
    for kind in ("images", "labels", "paths"):
        assert np.array_equal(column(kind), column(kind, "whole")[:19])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--pipeline", "Resize(9)"), "a shard holds images of one shape, but astronaut/0RGB.jpg"),
        (("--pipeline", "RandomCrop(999)"), "while transforming"),
        (("--pipeline", "RandomCrop(999)", "--skip-bad"), "every image failed"),
        (("--pipeline", "Resize(9)", "--skip-bad"), "a shard holds images of one shape"),
        (("--pipeline", "imagenet-eval", "--format", "jpeg"), "the pipeline gives float32"),
        (("--quality", 50), "--quality is from 1 to 100, and for --format jpeg or webp"),
        (("--size", 9, "--pipeline", "Resize(9)"), "not allowed with"),
    ],
)
def test_settings_that_cannot_work(cli, image_folder, options, cause):
    cli("preprocess", image_folder, "out", *options).assert_refused(cause)
    assert not list(Path().rglob("*.npy"))
    assert cli("preprocess", image_folder, "out", "--size", 9).code == 0


def test_it_touches_no_file_that_it_did_not_write(cli, source):
    cli("preprocess", source, source / "out").assert_refused("must lie outside each other")
    cli("preprocess", source, ".").assert_refused("must lie outside each other")
    os.mkdir("out")
    Path("out/thesis.tex").touch()
    cli("preprocess", source, "out", "--overwrite").assert_refused("holds other files")
    os.rename("out/thesis.tex", "thesis.tex")
    cli("preprocess", source, "out", *RANDOM)
    good = Path("out/manifest.json").read_text()
    for text, cause in [
        (good.replace("images-00000.npy", "../thesis.tex"), "could lead outside"),
        (good.replace('"version": 2', '"version": 3', 1), "it is version 3"),
        (good[:100], "is not a manifest"),
        ("[]", "is not a manifest"),
    ]:
        Path("out/manifest.json").write_text(text)
        cli("preprocess", source, "out", "--overwrite").assert_refused(cause)
    assert Path("thesis.tex").exists()


def test_without_ray(cli, source, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    cli("preprocess", source, "out", "--ray").assert_refused("pyflame-vision[ray]")


class RayInOneProcess:
    """The calls that --ray makes. Tasks get copies, and the last one sent ends first."""

    class RayTaskError(Exception):
        cause = property(lambda self: self.args[0])

    def __init__(self):
        self.exceptions, self.events = self, []
        self.is_initialized = lambda: False
        self.init = lambda address, **_: self.events.append(address)
        self.shutdown = lambda: self.events.append("shutdown")
        self.cancel = lambda task, force: self.events.append("cancel")
        self.put = lambda value: value
        self.wait = lambda tasks: (tasks[-1:], tasks[:-1])

    def remote(self, function):
        return SimpleNamespace(remote=lambda *given: pickle.dumps((function, given)))

    def get(self, task):
        function, given = pickle.loads(task)
        try:
            return function(*given)
        except Exception as error:
            raise self.RayTaskError(error) from None


def test_a_failed_task_stops_the_others_and_ray_resumes(cli, source, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", ray := RayInOneProcess())
    (source / "chelsea/0RGB.jpg").write_bytes(b"")
    cli("preprocess", source, "out", *RANDOM, "--ray").assert_refused("0RGB.jpg: it is empty")
    assert ray.events == ["auto", "cancel", "shutdown"]
    outcome = cli("preprocess", source, "out", *RANDOM, "--skip-bad", "--json", "--ray", "head")
    assert (outcome.facts["written"], ray.events[3:]) == (9, ["head", "shutdown"])
    assert_as_if_fresh(cli, source, *RANDOM, "--skip-bad", code=1)
