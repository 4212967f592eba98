"""The command line, but for `preprocess`."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
from dataset_support import files_in
from PIL import Image
from support import MEAN, ROOT, SHARED, STD, encoded, needs_shared, photo, picture

import pyflame_vision
from pyflame_vision import _core, cerebras, models
from pyflame_vision._cli.commands import COMMANDS
from pyflame_vision._cli.pipelines import load_pipeline
from pyflame_vision.datasets import ImageFolder
from pyflame_vision.transforms import v2


def start(*arguments, **options):
    command = [sys.executable, "-m", "pyflame_vision", *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


class TestConventions:
    @pytest.mark.parametrize("command", COMMANDS)
    def test_help(self, cli, command):
        assert command in cli("--help").out
        outcome = cli(command, "--help")
        assert outcome.code == 0
        assert "--json" in outcome.out

    @pytest.mark.parametrize(
        ("arguments", "cause"),
        [
            ("", "usage:"),
            ("resize", "invalid choice"),
            ("check nowhere", "nowhere: No such file or directory"),
            ("check .", ". holds no file ending in .jpg"),
            ("check . --threads 0", "'0' is not a whole number"),
            ("check . --limit pixels=5", "the names are max_"),
            ("explain imagenet-eval --size 5", "'5' is not two numbers"),
            ("explain imagenet-eval --size 99999x99999", "over limits.max_image_height"),
            ("explain imagenet-eval cat.jpg", "cat.jpg: No such file"),
            ("preview imagenet-train cat.jpg", "cat.jpg: No such file"),
        ],
    )
    def test_bad_input(self, cli, arguments, cause):
        cli(*arguments.split()).assert_refused(cause)

    def test_a_traceback_on_request(self, cli):
        assert "Traceback" in cli("check", "nowhere", "--traceback").err

    def test_progress_is_for_terminals(self, cli, image_folder, monkeypatch):
        assert cli("check", image_folder).err == ""
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
        assert "0/24" in cli("check", image_folder).err
        assert cli("check", image_folder, "--quiet").err == ""

    def test_a_closed_pipe_ends_it_quietly(self):
        reader, writer = os.pipe()
        os.close(reader)
        process = start("info", stdout=writer)
        os.close(writer)
        assert (process.communicate(timeout=60)[1], process.returncode) == ("", 141)

    def test_ctrl_c(self, tmp_path):
        (tmp_path / "slow.py").write_text("import time; print('ready', flush=True); time.sleep(60)")
        by_default = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
        process = start("explain", f"{tmp_path}/slow.py:steps", **by_default)
        assert process.stderr.readline() == "ready\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30)[1] == "pyflame-vision: interrupted\n"
        assert process.returncode == 130


def test_info(cli):
    facts = cli("info", "--json").facts
    assert facts["vector_target"] == pyflame_vision.vector_target()
    assert facts["codecs"]["native"] == ["JPEG", "PNG", "WEBP", "TIFF"]
    assert "GIF" in facts["codecs"]["pillow"]
    assert (facts["gpus"]["count"] > 0) == pyflame_vision.cuda.is_available()
    assert (
        f"vector target      {facts['vector_target']}, 3 threads" in cli("info", "--threads", 3).out
    )


def test_info_names_the_fast_paths_that_are_absent(cli, monkeypatch):
    facts = cli("info", "--json").facts
    assert all(re.fullmatch(r"\d+(\.\d+)+", version) for version in facts["libraries"].values())
    of_this_machine = facts["absent_fast_paths"].keys()
    assert of_this_machine <= {"huge pages", "fused multiply-add"}

    monkeypatch.setattr(_core, "vector_targets", lambda: ["SCALAR"])
    Image.core.set_alignment(16)
    try:
        absent, text = cli("info", "--json").facts["absent_fast_paths"], cli("info").out
    finally:
        Image.core.set_alignment(1)
    assert absent.keys() - of_this_machine == {"vectors", "Pillow's memory"}
    assert "vectors: this processor or build has no vector target" in text


def test_info_finds_the_sdk(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert cli("info", "--json").facts["cerebras_sdk"] is None
    (tmp_path / "cslc").touch(0o755)
    assert cli("info", "--json").facts["cerebras_sdk"] == str(tmp_path / "cslc")


class TestPipelineNames:
    def assert_is(self, name, steps):
        torch.manual_seed(0)
        got = load_pipeline(name).transform(photo())
        torch.manual_seed(0)
        assert np.array_equal(got, v2.Compose(steps)(photo()))

    def test_presets_and_weights(self):
        ending = [v2.ToImage(), v2.ToDtype("float32", scale=True), v2.Normalize(MEAN, STD)]
        self.assert_is("imagenet-eval", [v2.Resize(256), v2.CenterCrop(224), *ending])
        augment = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()]
        self.assert_is("imagenet-train", augment + ending)
        self.assert_is("resnet50", [models.ResNet50_Weights.IMAGENET1K_V2.transforms()])
        older = models.ResNet50_Weights.IMAGENET1K_V1
        self.assert_is(str(older), [older.transforms()])

    def test_written_steps(self):
        text = """v2.Resize((40, 50), interpolation=T.InterpolationMode.BICUBIC),
            RandomApply([RandomRotation((-9, 9))], p=3/4), PILToTensor(), ToDtype(torch.float32)"""
        turn = v2.RandomApply([v2.RandomRotation((-9, 9))], 0.75)
        steps = [v2.Resize((40, 50), "bicubic"), turn, v2.PILToTensor(), v2.ToDtype("float32")]
        self.assert_is(text, steps)

    @pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
    def test_a_saved_one(self, cli, encoding):
        steps = [v2.RandomCrop(30), v2.ColorJitter(0.5)]
        Path("saved").write_text(v2.Compose(steps).to_json(), encoding)
        self.assert_is("saved", steps)

    def test_python_objects(self, cli):
        Path("my_sizes.py").write_text("SIDE = 30")
        Path("my_steps.py").write_text(
            "from my_sizes import SIDE\n"
            "from pyflame_vision.transforms import v2\n"
            "print('loading')\n"
            "steps = [v2.CenterCrop(SIDE), lambda image: image.rotate(180)]\n"
            "class Config: crop = steps[0]\n"
            "assert __name__ != '__main__'"
        )
        self.assert_is("my_steps.py:steps", [v2.CenterCrop(30), lambda image: image.rotate(180)])
        self.assert_is("my_steps:Config.crop", [v2.CenterCrop(30)])
        outcome = cli("explain", "my_steps.py:steps", "--json")
        assert "runs alone" in outcome.facts["plan"][-1]
        assert outcome.err == "loading\n"

    @pytest.mark.parametrize(
        ("name", "cause"),
        [
            ("imagenet", "names no pipeline"),
            ("missing.json", "missing.json: No such file"),
            ("other.json", "other.json is not a saved pipeline"),
            ("ResNet50_Weights.BEST", "ResNet50_Weights.BEST"),
            ("Resze(3)", "did you mean Resize?"),
            ("Resize(3", "'(' was never closed"),
            ("Resize(-3)", "-3"),
            ("Resize(1/0)", "1 / 0 is not a step"),
            ("Resize(3), 4", "4 in 'Resize(3), 4' is not a transform"),
            ("Resize(open('made', 'w'))", "has no open"),
            ("Lambda(lambda x: x)", "is not a step"),
            ("code.py", "say which object"),
            ("code.py:steps", "code.py has no steps"),
            ("code.py:size", "code.py:size is 3, not a transform"),
            ("broken.py:steps", "NameError: name 'oops' is not defined\nwhile importing broken.py"),
            ("script.py:steps", "script.py exited as it was imported"),
            ("no_such_module:steps", "No module named 'no_such_module'"),
        ],
    )
    def test_what_is_refused(self, cli, name, cause):
        files = {"other.json": "{}", "code.py": "size = 3", "broken.py": "oops"}
        for file, text in {**files, "script.py": "raise SystemExit"}.items():
            Path(file).write_text(text)
        cli("explain", name).assert_refused(cause)
        assert not Path("made").exists()


def test_explain(cli):
    photo().save("photo.jpg")
    outcome = cli("explain", "CenterCrop(100)", "photo.jpg")
    assert "decode rows 206:306, columns 206:306" in outcome.out
    facts = cli("explain", "CenterCrop(100)", "--size", "120x300", "--json").facts
    assert "rows 10:110, columns 100:200" in facts["plan"][1]
    assert v2.Compose.from_json(json.dumps(facts["pipeline"]))(photo()).size == (100, 100)


class TestExportCsl:
    def test_it_saves_what_compile_gives(self, cli):
        options = ("--shape", "3x40x50", "--arch", "wse2", "--grid", "2x3", "--seed", 4)
        steps, picture_option = "RandomResizedCrop(16)", ("--picture", "tiles.png")
        facts = cli("export-csl", steps, "out", *options, *picture_option, "--json").facts
        program = cerebras.compile(load_pipeline(steps).transform, (3, 40, 50), "wse2", grid=(2, 3))
        program.save("want", seed=4)
        assert files_in(Path("out")) == files_in(Path("want"))
        assert (facts["report"]["arch"], facts["report"]["grid"]) == ("wse2", [2, 3])
        assert Image.open("tiles.png").tobytes() == program.report.picture().tobytes()
        cli("export-csl", steps, "out", *options).assert_refused("pass --overwrite")
        assert str(program.report) in cli("export-csl", steps, "out", *options, "--overwrite").out

    def test_what_a_wafer_cannot_run(self, cli):
        Path("mine.py").write_text("steps = lambda image: image")
        cli("export-csl", "mine.py:steps", "out", "--shape", "3x9x9").assert_refused("Python code")
        cli("export-csl", "Resize(4)", "out", "--shape", "3x9x").assert_refused("whole number")
        assert not Path("out").exists()


class TestCheck:
    def test_the_numbers_are_the_datasets(self, cli, image_folder):
        images = [np.asarray(image) for image, _ in ImageFolder(image_folder)]
        pixels = np.concatenate([image.reshape(-1, 3) for image in images]) / 255
        heights = sorted(len(image) for image in images)
        outcome = cli("check", image_folder, "--json")
        facts = outcome.facts
        assert (outcome.code, facts["images"], facts["bad"]) == (0, 24, [])
        assert facts["classes"] == {"astronaut": 8, "chelsea": 8, "coffee": 8}
        assert facts["formats"] == {"JPEG": 12, "PNG": 6, "BMP": 3, "WEBP": 3}
        assert facts["modes"] == {"RGB": 12, "L": 3, "CMYK": 3, "RGBA": 3, "P": 3}
        assert facts["height"] == {"min": heights[0], "median": heights[11], "max": heights[-1]}
        np.testing.assert_allclose(facts["mean"], pixels.mean(0), rtol=1e-9)
        np.testing.assert_allclose(facts["std"], pixels.std(0), rtol=1e-9)
        assert cli("check", image_folder, "--json", "--threads", 1).facts == facts
        assert f"mean     {facts['mean'][0]:.4f}, " in cli("check", image_folder).out
        assert cli("check", image_folder, "--strict").code == 1

    def test_sums_of_a_tall_white_image_do_not_overflow(self):
        planes = np.full((2, 70_000, 3), 255, np.uint8)
        planes[1] = 2
        want = [(level * 210_000, level**2 * 210_000) for level in (255, 2)]
        assert _core.channel_sums(_core.share_array(planes)) == want

    def test_findings(self, cli):
        def noise(seed, height=32, width=32, mode="RGB"):
            return picture(height, width, mode, seed)

        turned = Image.Exif()
        turned[0x0112] = 6
        files = {
            "a/good.jpg": (encoded(noise(0)), None),
            "b/copy.jpg": (encoded(noise(0)), "duplicate"),
            "a/cut.jpg": (encoded(noise(1, 64, 64))[:-500], "truncated"),
            "a/page.jpg": (b"<html>", "unreadable"),
            "a/nothing.png": (b"", "unreadable"),
            "a/png.jpg": (encoded(noise(2), "PNG"), "misnamed"),
            "a/tiny.png": (encoded(noise(3, 8), "PNG"), "tiny"),
            "a/strip.png": (encoded(noise(4, 16, 200), "PNG"), "elongated"),
            "a/blank.png": (encoded(Image.new("RGB", (20, 20), "red"), "PNG"), "blank"),
            "a/alpha.png": (encoded(noise(5, mode="RGBA"), "PNG"), "transparent"),
            "a/16.png": (encoded(Image.fromarray(np.eye(20, dtype="u2") << 15), "PNG"), "deep"),
            "a/moves.png": (
                encoded(noise(6), "PNG", save_all=True, append_images=[noise(7)]),
                "animated",
            ),
            "b/phone.jpg": (encoded(noise(8, 32, 90), exif=turned), "turned"),
            "b/photo.heic": (b"", "ignored"),
            "loose.jpg": (encoded(noise(9)), "ignored"),
        }
        for folder in "abc":
            os.mkdir(folder)
        for name, (data, _) in files.items():
            Path(name).write_bytes(data)
        os.symlink("gone.jpg", "b/link.jpg")
        outcome = cli("check", ".", "--json")
        facts = outcome.facts
        want = {name: kind for name, (_, kind) in files.items() if kind}
        want |= {"c": "empty class", "b/link.jpg": "unreadable"}
        assert sorted((f["path"], f["kind"]) for f in facts["bad"] + facts["odd"]) == sorted(
            want.items()
        )
        assert (outcome.code, len(facts["bad"]), facts["readable"]) == (1, 5, 10)
        assert "  b/link.jpg: No such file or directory\n" in cli("check", ".").out
        assert cli("check", ".", "--json", "--upright").facts["height"]["max"] == 90

    def test_names_that_are_not_plain_text(self, cli):
        name = os.fsdecode(b"\x1b[2J\n\xff.jpg")
        Path(name).touch()
        assert "  \\x1b[2J\\n\\udcff.jpg: it is empty\n" in cli("check", ".").out
        assert cli("check", ".", "--json").facts["bad"][0]["path"] == name

    def test_a_limit_can_be_changed(self, cli, image_folder):
        facts = cli("check", image_folder, "--json", "--limit", "max_image_pixels=9").facts
        assert (facts["readable"], facts["mean"]) == (0, None)

    @needs_shared
    def test_awkward_files(self, cli):
        for path in (SHARED / "images" / "awkward").glob("*.*"):
            shutil.copy(path, ".")
        bad = {finding["path"] for finding in cli("check", ".", "--json").facts["bad"]}
        assert bad == {name for name in os.listdir() if name.startswith("bad_")}


class TestPreview:
    def tiles(self, cli, pipeline, *more):
        picture(32, 32).save("noise.png")
        assert cli("preview", pipeline, "noise.png", "--tile", 32, "--draws", 5, *more).code == 0
        sheet = np.asarray(Image.open("preview.png"))
        assert sheet.shape == (40, 6 * 36 + 4, 3)
        return [sheet[4:36, 4 + 36 * i : 36 + 36 * i] for i in range(6)]

    def test_it_shows_the_draws_without_their_normalization(self, cli):
        steps = "RandomHorizontalFlip(), ToImage(), ToDtype(float32, True), Normalize([.4], [.2])"
        original, *draws = self.tiles(cli, steps)
        assert np.array_equal(original, picture(32, 32))
        flips = [np.array_equal(draw, original[:, ::-1]) for draw in draws]
        assert [not np.array_equal(draw, original) for draw in draws] == flips
        assert 0 < sum(flips) < 5
        assert np.array_equal(self.tiles(cli, steps)[1:], draws)
        assert not np.array_equal(self.tiles(cli, steps, "--seed", 1)[1:], draws)

    def test_gray_levels_and_unscaled_floats(self, cli):
        gray = self.tiles(cli, "Grayscale(), PILToTensor()")[1]
        assert np.array_equal(gray, picture(32, 32).convert("L").convert("RGB"))
        original, stretched, *_ = self.tiles(cli, "PILToTensor(), ToDtype(float32)")
        assert np.array_equal(stretched, original)

    def test_rows_are_spread_over_a_folder(self, cli, image_folder):
        facts = cli("preview", "imagenet-train", image_folder, "--rows", 3, "--json").facts
        assert [Path(row).parent.name for row in facts["rows"]] == sorted(os.listdir(image_folder))

    def test_faults(self, cli):
        picture(20, 20).save("small.png")
        Path("empty.png").touch()
        outcome = cli("preview", "Resize(9)", ".", "-o", "sheet.jpg")
        assert (outcome.code, outcome.out.splitlines()[0]) == (1, "./empty.png: it is empty")
        cli("preview", "Resize(9)", "empty.png").assert_refused("it is empty")
        cli("preview", "RandomCrop(99)", "small.png").assert_refused("while transforming small.png")
        cli("preview", "Resize(9)", ".", "-o", "small.png").assert_refused("is one of the images")
        Path("five.py").write_text("steps = lambda image: (image,) * 5")
        cli("preview", "five.py:steps", "small.png").assert_refused("one image, but gave tuple")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    torch.manual_seed(0)
    model = torchvision.models.mobilenet_v3_small(num_classes=3).eval()
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear):
            torch.nn.init.kaiming_normal_(layer.weight)
    path = tmp_path_factory.mktemp("model") / "model.pth"
    torch.save(model.state_dict(), path)
    return model, ("--model", "mobilenet_v3_small", "--weights", path)


class TestClassify:
    def test_the_probabilities_are_torchvisions(self, cli, trained):
        model, options = trained
        turned = Image.Exif()
        turned[0x0112] = 3
        photo("chelsea").rotate(180).save("cat.png", exif=turned)
        Path("empty.png").touch()
        Path("labels.txt").write_text("ant\r\nbee\r\ncafé\r\n", "utf-8-sig")
        preset = torchvision.models.MobileNet_V3_Small_Weights.DEFAULT.transforms()
        want = model(preset(photo("chelsea"))[None])[0].softmax(0).detach()
        outcome = cli("classify", ".", *options, "--labels", "labels.txt", "--top", 2, "--json")
        cat, empty = outcome.facts["images"]
        assert (outcome.code, empty) == (1, {"path": "./empty.png", "error": "it is empty"})
        best = want.argsort(descending=True)[:2].tolist()
        assert [c["label"] for c in cat["classes"]] == [("ant", "bee", "café")[i] for i in best]
        np.testing.assert_allclose(
            [c["probability"] for c in cat["classes"]], want[best], atol=1e-3
        )
        assert cli("classify", "cat.png", *options).out.split("\n")[1].endswith(f"class {best[0]}")

    def test_faults(self, cli, trained):
        picture(40, 40).save("a.png")
        Path("labels.txt").write_text("ant\nbee")
        for more, cause in [
            (("--labels", "labels.txt"), "--labels has 2 names, but the model has 3 classes"),
            (("--pipeline", "Resize(64)"), "the pipeline gives uint8"),
            (("--model", "alexnet"), "'alexnet' is not a model"),
            (("--model", "resnet18"), "model.pth"),
            (("--weights", "a.png"), "a.png"),
        ]:
            cli("classify", "a.png", *trained[1], *more).assert_refused(cause)


def test_the_commands_in_the_docs(cli, image_folder):
    os.mkdir("data")
    os.symlink(image_folder, "data/train")
    photo("chelsea").save("cat.jpg")
    lines = (ROOT / "docs" / "cli.md").read_text().split("```")[1].splitlines()[1:]
    assert len(lines) > 4
    for line in lines:
        assert cli(*shlex.split(line)[1:]).code == 0, line
