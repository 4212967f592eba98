"""A full disk, a kill, a file that vanishes, a fork and many threads lose and hang nothing."""

import json
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from dataset_support import tar_of
from loader_support import listed, training
from support import encoded, photo, run_program

import pyflame_vision
from pyflame_vision import Generator, io, models
from pyflame_vision._cli.files import Folder
from pyflame_vision._cli.preprocessing.job import Job
from pyflame_vision.datasets import (
    DataLoader,
    DecodedCache,
    ImageFolder,
    SkippedSampleWarning,
    TarShards,
)
from pyflame_vision.transforms import v2


def has_unnamed_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


def test_every_writer_survives_a_full_disk_and_a_kill(image_folder, tmp_path):
    outcomes = json.loads(run_program("failing_writes.py", image_folder, tmp_path))
    assert len(outcomes) == 28
    for name, outcome in outcomes.items():
        ending = "killed" if name.endswith("killed") else "named the place"
        if ending == "killed" and not has_unnamed_files(tmp_path):
            outcome["after"] = [path for path in outcome["after"] if not path.endswith(".part")]
        ending = "finished" if name == "cache, full" else ending
        assert outcome == {"ending": ending, "damaged": [], "after": []}, name


def test_a_fork_while_the_pool_works(image_folder, tmp_path):
    assert run_program("forks_at_work.py", image_folder, tmp_path, 12).split() == ["0"] * 12


class TestEightThreads:
    @pytest.fixture(autouse=True)
    def switch_often(self):
        pyflame_vision.set_num_threads(4)
        usual = sys.getswitchinterval()
        sys.setswitchinterval(1e-5)
        yield
        sys.setswitchinterval(usual)

    def on_threads(self, function, items):
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(function, items))

    def test_each_call_gets_its_own_result(self):
        steps = v2.Compose([v2.RandomResizedCrop(64), v2.RandAugment(), v2.PILToTensor()])
        large = photo().resize((1200, 1000))

        def call(seed):
            image = large if seed % 8 == 0 else photo("chelsea")
            return steps(image, generator=Generator(seed)).numpy().tobytes()

        assert self.on_threads(call, range(96)) == [call(seed) for seed in range(96)]

    def test_a_shared_generator_gives_each_draw_once(self):
        places = np.arange(200 * 200, dtype=np.int32).reshape(200, 200, 1)
        crop = v2.Compose([v2.RandomCrop(1)], generator=Generator(3))
        together = self.on_threads(lambda _: crop(places).item(), range(2000))
        crop.set_seed(3)
        assert sorted(together) == sorted(crop(places).item() for _ in range(2000))


class TestVanishing:
    @pytest.fixture
    def root(self, image_folder, tmp_path):
        return shutil.copytree(image_folder, tmp_path / "root")

    @pytest.mark.parametrize("workers", [0, 2])
    def test_a_listed_file(self, root, tmp_path, workers):
        dataset = ImageFolder(root, training(4), cache=DecodedCache(tmp_path / "cache", 10**8))
        want = listed(DataLoader(dataset, 1, seed=1))
        os.unlink(gone := dataset.samples[5][0])
        with pytest.raises(FileNotFoundError) as caught:
            list(DataLoader(dataset, 4, num_workers=workers))
        assert caught.value.filename == gone
        loader = DataLoader(dataset, 1, seed=1, num_workers=workers, on_error="skip")
        with pytest.warns(SkippedSampleWarning):
            assert listed(loader) == want[:5] + want[6:]

    def test_the_caches_folder(self, image_folder, tmp_path):
        cached = ImageFolder(image_folder, training(4), cache=DecodedCache(tmp_path / "c", 10**8))
        want = listed(DataLoader(cached, 4, seed=1))
        shutil.rmtree(tmp_path / "c")
        assert listed(DataLoader(cached, 4, seed=1)) == want

    def test_a_shard(self, tmp_path):
        shard = tmp_path / "0.tar"
        shard.write_bytes(tar_of(("a.jpg", encoded(photo())), ("a.cls", b"1")))
        dataset = TarShards([shard], training(4))
        shard.unlink()
        with pytest.raises(FileNotFoundError, match=r"0\.tar"):
            list(DataLoader(dataset, num_workers=2))

    def test_what_was_opened_does_not_need_its_file(self, tmp_path):
        pyflame_vision.set_tensor_type("pyflame_vision")
        pixels, path = np.asarray(photo()), tmp_path / "file"
        io.write_image(pixels, path, "BMP")
        opened = io.open_image(path)
        os.truncate(path, 0)
        models.save_weights({"w": pixels}, path)
        weights = models.load_weights(path)
        os.truncate(path, 0)  # This would kill a process that had mapped it.
        assert np.array_equal(opened.numpy().transpose(1, 2, 0), pixels)
        assert np.array_equal(weights["w"], pixels)

    def test_a_file_that_a_command_has_listed(self, cli, root, monkeypatch):
        listing = Folder.scan(str(root))
        monkeypatch.setattr(Folder, "scan", lambda _: listing)
        (root / listing.names[3]).unlink()
        (bad,) = cli("check", root, "--json").facts["bad"]
        assert (bad["path"], bad["detail"]) == (listing.names[3], "No such file or directory")
        cli("preprocess", root, "out").assert_refused(f"{listing.names[3]}: No such file")

    def test_a_finished_shard(self, cli, image_folder, monkeypatch):
        arguments, write = ("preprocess", image_folder, "out", "--shard-size", 8), Job.write

        def remove_then_write(*given):
            Path("out/images-00000.npy").unlink(missing_ok=True)
            return write(*given)

        with monkeypatch.context() as patch:
            patch.setattr(Job, "write", remove_then_write)
            cli(*arguments).assert_refused("files vanished")
        assert not json.loads(Path("out/manifest.json").read_text())["complete"]
        assert cli(*arguments, "--json").facts["written"] == 8
