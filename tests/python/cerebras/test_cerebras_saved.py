"""Saved wafer programs, through their own compile.sh and run.py on the stand-in SDK."""

import json

import numpy as np
import pytest
from PIL import Image
from support import MEAN, STD, photo
from wafer_support import pixels, result_of_folder, run_folder

import pyflame_vision as pfv
import pyflame_vision.transforms as T1
import pyflame_vision.transforms.v2 as T
from pyflame_vision import _csl, cerebras

BLUR = T.Compose([T.Resize((21, 26)), T.GaussianBlur(5, 1.5)])


def on_cpu(pipeline, planes):
    return np.asarray(pipeline(pfv.Tensor(planes)))


def test_the_imagenet_chain_on_a_photograph(tmp_path):
    chain = T1.Compose([T1.Resize(256), T1.CenterCrop(224), T1.ToTensor(), T1.Normalize(MEAN, STD)])
    photo("chelsea").save(tmp_path / "cat.jpg")
    cerebras.compile(chain, (3, 300, 451)).save(tmp_path / "program")
    process = run_folder(tmp_path / "program", "--input", "../cat.jpg", "--output", "../cat.npy")
    assert process.returncode == 0, process.stderr
    assert np.array_equal(np.load(tmp_path / "cat.npy"), chain(Image.open(tmp_path / "cat.jpg")))


@pytest.mark.parametrize("arch", ["wse2", "wse3"])
def test_a_random_chain_of_every_kind_on_a_batch(arch, tmp_path):
    steps = [T.RandomResizedCrop(23), T.RandomRotation(40), T.RandomEqualize(1)]
    steps += [T.RandomAutocontrast(1), T.ColorJitter(contrast=0.8), T.RandomAdjustSharpness(2, 1)]
    pipeline, batch = T.Compose([*steps, T.RandomErasing(1)]), pixels(3, 3, 40, 45) // 2
    program = cerebras.compile(pipeline, batch.shape, arch, grid=(2, 3), fabric=(2, 6))
    program.save(tmp_path / "program", seed=7)
    got = result_of_folder(tmp_path / "program", batch, PYFLAME_VISION_CSL_STARVE="1")
    pipeline.set_generator(pfv.Generator().manual_seed(7))
    assert np.array_equal(got, on_cpu(pipeline, batch))


@pytest.fixture
def saved(tmp_path):
    cerebras.compile(BLUR, (3, 30, 33), grid=(2, 3)).save(tmp_path / "a 'program'")
    return tmp_path / "a 'program'"


def test_the_folder(saved):
    manifest = json.loads((saved / "manifest.json").read_text())
    assert (manifest["version"], manifest["sdk"], manifest["arch"]) == (1, "2.10", "wse3")
    assert "--fabric-dims=10,4" in manifest["compile"]
    assert manifest["compile"] in (saved / "compile.sh").read_text()
    image = pixels(3, 30, 33)
    assert np.abs(result_of_folder(saved, image) - on_cpu(BLUR, image).astype(int)).max() <= 1


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def break_weight(folder):
    job, data = (
        json.loads((folder / "job.json").read_text()),
        bytearray((folder / "job.bin").read_bytes()),
    )
    windows = job["passes"][0]["windows"]
    tables = [job["planes"][window["plane"]].get("values") for window in windows]
    views = [np.frombuffer(data, "<f4", table["count"], table["at"]) for table in tables if table]
    weights = next(view for view in views if 0 < view[0] < 1)
    weights[0] += 0.05
    (folder / "job.bin").write_bytes(data)


def test_a_broken_route_is_reported(saved):
    edit(saved / "layout.csl", "colors.from_west, FROM_WEST", "colors.from_west, FROM_NORTH")
    np.save(saved / "input.npy", pixels(3, 30, 33))
    process = run_folder(saved, "--input", "input.npy")
    assert process.returncode != 0
    assert "route" in process.stderr or "deadlock" in process.stderr
    assert not (saved / "result.npy").exists()


@pytest.mark.parametrize(
    "damage",
    [lambda folder: edit(folder / "pe.csl", "edge_at(2 + side)", "edge_at(side)"), break_weight],
    ids=["halo", "weight"],
)
def test_damage_changes_the_pixels(saved, damage):
    damage(saved)
    image = pixels(3, 30, 33)
    assert np.abs(result_of_folder(saved, image) - on_cpu(BLUR, image).astype(int)).max() > 1


def test_the_host_script_refuses_what_does_not_fit(saved):
    def refusal(*arguments):
        process = run_folder(saved, *arguments, compiles=not (saved / "out").exists())
        assert process.returncode == 1
        return process.stderr

    np.save(saved / "input.npy", pixels(30, 33, 3))
    assert "the job is for uint8 of the shape (3, 30, 33)" in refusal("--input", "input.npy")
    np.full(3 * 30 * 33, 1000, np.float32).tofile(saved / "input.f32")
    assert "0 of them uint8" in refusal("--input", "input.f32")
    Image.fromarray(np.full((30, 33), 1000, np.uint16)).save(saved / "deep.png")
    assert "deep.png is uint16" in refusal("--input", "deep.png")
    assert "must end in .npy" in refusal("--output", "result.png")
    cerebras.compile(T.RandomInvert(1), (3, 30, 33), grid=(2, 3)).save(saved)
    assert "does not hold a build of this job's program" in refusal()
    (saved / "job.bin").write_bytes(b"cut")
    assert "has 3 bytes" in refusal()


def test_a_job_for_a_picture_follows_pillow(tmp_path):
    turn = T.Compose([T.RandomRotation((20, 20), T.InterpolationMode.BILINEAR), T.ToImage()])
    picture = Image.fromarray(pixels(20, 25, 3))
    picture.save(tmp_path / "noise.png")
    for as_picture in (False, True):
        cerebras.compile(turn, (3, 20, 25), picture=as_picture).save(tmp_path / "program")
        process = run_folder(tmp_path / "program", "--input", "../noise.png")
        error = np.load(tmp_path / "program/result.npy") - np.asarray(turn(picture)).astype(int)
        assert (not error.any()) == as_picture == ("taken as a tensor" not in process.stderr)


def test_run_uses_the_sdk_where_there_is_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PYFLAME_VISION_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", _csl.environment(tmp_path)["PATH"])
    pipeline, image = T.RandomResizedCrop(9), pixels(20, 30, 3)
    program, before = cerebras.compile(pipeline, (3, 20, 30), grid=(1, 2)), cerebras.compilations()
    for seed in range(2):
        pfv.manual_seed(seed)
        got = program.run(image)
        pfv.manual_seed(seed)
        assert np.array_equal(got, pipeline(image))
    assert (cerebras.sdk_path(), program.last_run.executor) == (tmp_path / "cslc", "sdk")
    assert cerebras.compilations() == before + 1

    (tmp_path / "cslc").write_text("#!/bin/sh\necho no licence >&2; exit 3\n")
    with pytest.raises(RuntimeError, match=r"compile\.sh failed:\nno licence"):
        cerebras.compile(pipeline, (3, 20, 30), grid=(1, 3)).run(image)
