"""Every image is taken or named, labels stay put, and names in messages stay text."""

import os
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
import torchvision
from PIL import Image, ImageOps
from support import encoded, picture

from pyflame_vision import DecodeError, ValidationError, io, models
from pyflame_vision.datasets import DataLoader, DatasetFolder, ImageFolder, TarShards


def make_tree(root, *names):
    for name in names:
        (path := Path(root, os.fsdecode(name))).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encoded(picture(40, 40), "GIF" if path.suffix == ".gif" else "JPEG"))


@pytest.fixture
def classify(cli):
    model = torchvision.models.mobilenet_v3_small(num_classes=3)
    models.save_weights(model.state_dict(), "model")
    return lambda *more: cli(
        "classify", *more, "--model", "mobilenet_v3_small", "--weights", "model"
    )


class TestClasses:
    @pytest.mark.parametrize(
        "names",
        [
            (".22 caliber/x.jpg", ".deep/er/x.jpg", "a/.x.jpg", "a/.more/y.jpg", "a/z.jpg"),
            [
                b"%s/%s/%s.jpg" % (n, n, m)
                for n in (b"\xc0", b"\xe7\x8c\xab")
                for m in (
                    b"\xe7",
                    b"\xe7\x8c\xab",
                    b"\xf0\x9f\x98\x80",
                    b"\xed\xa0\x80",
                    b"\xc3\xa9",
                    b"\xff",
                    b"z",
                )
            ],
        ],
    )
    def test_they_are_torchvisions(self, tmp_path, names):
        make_tree(tmp_path, *names)
        ours, theirs = ImageFolder(tmp_path), torchvision.datasets.ImageFolder(tmp_path)
        assert (ours.classes, ours.samples) == (theirs.classes, theirs.samples)

    def test_a_dot_folder_counts_by_the_datasets_own_files(self, tmp_path):
        make_tree(tmp_path, ".a/x.npy", "b/x.npy", "b/y.jpg", "b/.gitkeep", ".git/HEAD")
        with warnings.catch_warnings(action="error"):
            assert ImageFolder(tmp_path).classes == ["b"]
            assert ImageFolder(tmp_path, allow_empty=True).classes == [".a", "b"]
            assert DatasetFolder(tmp_path, str, ".npy").targets == [0, 1]
            anything = DatasetFolder(tmp_path, str, is_valid_file=lambda path: "HEAD" not in path)
        assert pickle.loads(pickle.dumps(anything)).targets == [0, 1, 1]

    def test_a_tools_folder_with_images_is_named(self, tmp_path):
        make_tree(tmp_path, ".thumbnails/x.jpg", "a/x.jpg")
        with pytest.warns(UserWarning, match=r"\.thumbnails is a tool's folder"):
            assert ImageFolder(tmp_path).classes == ["a"]

    def test_they_survive_preprocess(self, cli):
        make_tree("in", ".a/x.jpg", "b/x.jpg", "d/x.jpg")
        os.mkdir("in/c")
        Path("in/.a/x.jpg").write_bytes(b"")
        arguments = ("preprocess", "in", "out", "--format", "png", "--skip-bad", "--json")
        assert cli(*arguments).facts["empty_classes"] == [".a", "c"]
        for dataset in (ImageFolder, torchvision.datasets.ImageFolder):
            assert dataset("out", allow_empty=True).targets == [1, 3]
        os.rmdir("in/c")
        cli(*arguments, "--overwrite")
        assert ImageFolder("out", allow_empty=True).classes == [".a", "b", "d"]


def test_the_commands_take_or_name_every_file(cli, classify):
    make_tree("in", "a/0.jpg", "a/1.gif", "a/2.JFIF", "a/3", "a/4.raw2", "a/.DS_Store", "a/._0.jpg")
    others = ["a/3", "a/4.raw2"]
    facts = cli("preprocess", "in", "out", "--json").facts
    assert (facts["images"], facts["other_files"]) == (3, others)
    assert len(classify("in", "--json").facts["images"]) == 3
    assert len(cli("preview", "Resize(9)", "in", "--json").facts["rows"]) == 3
    facts = cli("check", "in", "--json").facts
    ignored = {finding["path"] for finding in facts["odd"] if finding["kind"] == "ignored"}
    assert (facts["readable"], ignored) == (3, {"a/1.gif", "a/2.JFIF", *others})
    for outcome in (
        cli("preprocess", "in", "out"),
        classify("in"),
        cli("preview", "Resize(9)", "in"),
    ):
        assert "Ignored 2 files" in outcome.out and "a/4.raw2" in outcome.out


@pytest.mark.parametrize("orientation", range(1, 9))
def test_preprocess_turns_photographs_upright(cli, orientation):
    os.mkdir("in")
    exif = Image.Exif()
    exif[0x0112] = orientation
    picture(20, 30).save("in/a.jpg", exif=exif)
    cli("preprocess", "in", "out", "--size", 20, "--format", "png")
    assert np.array_equal(Image.open("out/a.png"), ImageOps.exif_transpose(Image.open("in/a.jpg")))


class TestOneSamplesFailure:
    @pytest.fixture
    def pipeline(self, cli):
        """Runs a statement on the first image alone."""
        make_tree("in", "1.jpg", "2.jpg")
        picture(9, 9).save("in/0.png")

        def write(statement):
            Path("mine.py").write_text(
                "import numpy as np\n"
                "def steps(image):\n"
                f"    if image.width == 9: {statement}\n"
                "    return np.zeros((3, 32, 32), np.float32)\n"
            )
            return "--pipeline", "mine.py:steps"

        return write

    @pytest.mark.parametrize(
        ("statement", "cause"),
        [
            ("1 / 0", "ZeroDivisionError"),
            ("raise StopIteration", "StopIteration"),
            ("return None", "gave NoneType"),
            ("return np.zeros((2, 32, 32), np.float32)", "2"),
            ("return np.zeros((3, 32, 32), np.uint8)", "uint8"),
        ],
    )
    def test_it_is_skippable(self, cli, classify, pipeline, statement, cause):
        options = (*pipeline(statement), "--json")
        cli("preprocess", "in", "out", *options).assert_refused("0.png")
        outcome = cli("preprocess", "in", "out", *options, "--skip-bad")
        assert outcome.code == 1 and cause in outcome.facts["skipped"]["0.png"]
        assert np.load("out/paths-00000.npy").tolist() == ["1.jpg", "2.jpg"]
        assert np.load("out/images-00000.npy").shape == (2, 3, 32, 32)
        outcome = classify("in", *options)
        assert outcome.code == 1
        assert ["error" in image for image in outcome.facts["images"]] == [True, False, False]

    def test_in_a_native_step_or_the_encoder(self, cli, pipeline):
        picture(20, 17000).save("in/3.png")
        options = ("--pipeline", "RandomCrop(20, 0), Pad(0)", "--skip-bad", "--json")
        assert list(cli("preprocess", "in", "a", *options).facts["skipped"]) == ["0.png"]
        options = ("--pipeline", "Pad(0)", "--format", "webp", "--skip-bad", "--json")
        assert list(cli("preprocess", "in", "b", *options).facts["skipped"]) == ["3.png"]

    @pytest.mark.parametrize(
        ("statement", "cause"),
        [("raise MemoryError", "MemoryError"), ("raise OSError(24, 'none left')", "none left")],
    )
    def test_a_lack_of_resources_is_not(self, cli, classify, pipeline, statement, cause):
        cli("preprocess", "in", "out", *pipeline(statement), "--skip-bad").assert_refused(cause)
        classify("in", *pipeline(statement)).assert_refused(cause)


class TestNamesStayText:
    NAME, SHOWN = "x\n\x1b[2J\x9b\r", r"x\n\x1b[2J\x9b\r"

    def assert_text(self, text):
        assert self.SHOWN in text
        assert all(line.isprintable() for line in text.split("\n"))

    def test_in_the_library(self, tmp_path):
        make_tree(tmp_path, "a/good.jpg")
        (bad := tmp_path / "a" / f"{self.NAME}.jpg").write_bytes(b"junk")
        (empty := tmp_path / "a" / self.NAME).mkdir()
        for call in (
            lambda: io.read_image(bad),
            lambda: io.read_file(f"{bad}.gone"),
            lambda: io.write_file(bad, np.zeros((2, 2))),
            lambda: models.load_weights(bad),
            lambda: ImageFolder(empty),
            lambda: ImageFolder(tmp_path / "a"),
            lambda: TarShards(bad),
            lambda: TarShards(empty),
            lambda: list(DataLoader(ImageFolder(tmp_path), 2)),
            lambda: list(
                DataLoader(ImageFolder(tmp_path, loader=lambda path: 1 / path.count("good")))
            ),
        ):
            with pytest.raises((ValueError, OSError, TypeError, ArithmeticError)) as raised:
                call()
            self.assert_text(str(raised.value))
            assert str(raised.value).count(self.SHOWN) == 1
        with pytest.warns(UserWarning) as warned:
            list(DataLoader(ImageFolder(tmp_path), collate_fn=list, on_error="skip"))
        self.assert_text(str(warned[0].message))

    @pytest.mark.parametrize("kind", [ValidationError, DecodeError])
    def test_after_pickling(self, kind):
        assert str(pickle.loads(pickle.dumps(kind(self.NAME)))) == self.SHOWN

    def test_in_the_commands(self, cli):
        os.mkdir("in")
        Path(f"in/{self.NAME}.jpg").write_bytes(b"junk")
        Path("mine.py").write_text(f"raise RuntimeError({self.NAME!r})")
        for arguments in (
            ("preprocess", "in", "out", "--traceback"),
            ("preprocess", "in", "out", "--skip-bad"),
            ("check", "in", self.NAME),
            ("check", self.NAME),
            ("explain", self.NAME),
            ("explain", "mine.py:steps"),
            ("preview", "Resize(9)", "in"),
        ):
            self.assert_text(cli(*arguments).err)
