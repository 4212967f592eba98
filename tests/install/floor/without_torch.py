"""Each library that we or an extra require, at its floor. test_floor.py runs this."""

import hashlib
import importlib.util
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.io
from PIL import Image
from storage_support import labels_of, write_parquet, write_shards

import pyflame_vision.transforms as T
from pyflame_vision import cuda, datasets, io, models, utils
from pyflame_vision._cli import main
from pyflame_vision.datasets._imagenet_files import _read_devkit
from pyflame_vision.processors import ImageProcessor

pytest_plugins = ["floor_fixtures"]


def test_this_is_the_floor():
    assert importlib.util.find_spec("torch") is None
    assert (np.__version__[:4], Image.__version__[:3]) == ("1.26", "10.")


def test_the_main_job_gives_pillows_pixels(photos):
    steps = [
        T.Resize((30, 50)),
        T.RandomHorizontalFlip(1),
        T.ToTensor(),
        T.Normalize([0.5], [0.25]),
    ]
    folder = datasets.ImageFolder(photos, T.Compose(steps))
    ((images, labels),) = datasets.DataLoader(folder, 8, num_workers=2)
    assert labels.tolist() == [0] * 4 + [1] * 4
    for got, (path, _) in zip(np.asarray(images), folder.samples, strict=True):
        picture = Image.open(path).convert("RGB").resize((50, 30), Image.BILINEAR)
        levels = np.asarray(picture, np.float32)[:, ::-1].transpose(2, 0, 1)
        assert np.array_equal(got, (levels / 255 - 0.5) / 0.25)


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "P", "1", "F"])
@pytest.mark.parametrize("size", [(90, 400), (3, 400)])
def test_pictures_go_in_and_out(mode, size):
    """Pillow's versions differ in which axis of a tall picture they resize first."""
    noise = np.random.default_rng(0).integers(0, 256, (*size[::-1], 4), "u1")
    picture = Image.fromarray(noise).convert(mode)
    got, want = T.Resize((20, 70))(picture), picture.resize((70, 20), Image.BILINEAR)
    assert (got.mode, got.tobytes()) == (want.mode, want.tobytes())


def test_a_jpeg_that_is_decoded_late_is_an_ordinary_picture(photos):
    picture, want = (Image.open(photos / "cats/a.jpg") for _ in range(2))
    assert T.CenterCrop(20)(picture).size == (20, 20)
    assert picture.tobytes() == want.tobytes()


def test_arrays_go_to_numpy_and_back(photos):
    image = io.read_image(photos / "cats/b.png")
    array = np.asarray(image)
    assert np.shares_memory(array, np.from_dlpack(image))
    assert not np.shares_memory(array, np.array(image))
    array.flags.writeable = False
    assert np.array_equal(T.functional.hflip(array), array[..., ::-1])
    assert datasets.default_convert(np.float32(2)).tolist() == 2
    drawn = utils.draw_bounding_boxes(image, np.array([[5, 5, 90, 90]]), ["cat"], "red")
    assert np.asarray(drawn)[:, 90, 50].tolist() == [255, 0, 0]


def test_weights_from_a_folder(tmp_path):
    model, images = models.resnet18(num_classes=3), np.ones((1, 3, 32, 32), np.float32)
    models.save_weights(model.state_dict(), tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text('{"architecture": "resnet18", "num_classes": 3}')
    assert np.array_equal(models.resnet18(weights=tmp_path)(images), model(images))
    assert np.asarray(model.fc.weight).shape == (3, 512)


@pytest.mark.parametrize("progress", [True, False])
def test_a_download_from_the_hub(server, tmp_path, progress):
    config = b'{"image_processor_type": "ViTImageProcessor", "size": 48}'

    def answer(reply, status, content):
        reply.send_response(status)
        reply.send_header("X-Repo-Commit", "c" * 40)
        reply.send_header("X-Error-Code", "EntryNotFound" * (status == 404))
        reply.send_header("ETag", hashlib.sha1(content).hexdigest())
        reply.send_header("Content-Length", str(len(content)))
        reply.end_headers()

    def head(reply):
        is_there = reply.path.endswith("/preprocessor_config.json")
        answer(reply, 200 if is_there else 404, config * is_there)

    server.RequestHandlerClass = type("Hub", (server.RequestHandlerClass,), {"do_HEAD": head})
    server.pages["owner/name/resolve/main/preprocessor_config.json"] = config
    code = f"""if True:
        import sys, huggingface_hub.utils
        sys.stderr.isatty = lambda: True
        from pyflame_vision.processors import ImageProcessor
        print(ImageProcessor.from_pretrained("owner/name", progress={progress}).size["height"])
        assert not huggingface_hub.utils.are_progress_bars_disabled("huggingface_hub.http_get")
    """
    hub = {"HF_ENDPOINT": server.url[:-1], "HF_HOME": str(tmp_path)}
    result = subprocess.run([sys.executable, "-c", code], env=os.environ | hub, capture_output=True)
    assert result.stdout == b"48\n", result.stderr
    assert (b"100%" in result.stderr) == progress


def test_a_download_by_url(server, tmp_path):
    server.pages["a"] = b"content"
    datasets.utils.download_url(server.url + "a", tmp_path / "here")
    assert [path.read_bytes() for path in (tmp_path / "here").iterdir()] == [b"content"]


def test_a_processor(photos):
    processor = ImageProcessor({"image_processor_type": "CLIPImageProcessor"})
    path = photos / "cats/d.png"
    batch = processor([path, Image.open(path)], return_tensors="np").pixel_values
    assert batch.shape == (2, 3, 224, 224) and np.array_equal(*batch)


def test_the_commands(photos, tmp_path):
    def command(*arguments):
        return subprocess.check_output(["pyflame-vision", *arguments], text=True)

    assert json.loads(command("info", "--json"))
    assert "dogs" in command("check", photos)
    assert "8 images" in command("preprocess", photos, tmp_path, "--pipeline", "CenterCrop(16)")


def test_shards_and_parquet_behind_a_url(bucket):
    write_parquet(write_shards(bucket.folder, [3, 2]), [5])
    to_tensor = T.Compose([T.CenterCrop(4), T.ToTensor()])
    shards = datasets.TarShards(f"{bucket.url}/s-{{0..1}}.tar", to_tensor)
    rows = datasets.ParquetImages(f"{bucket.url}/p-0.parquet", to_tensor)
    for dataset in (shards, rows):
        assert sorted(labels_of(datasets.DataLoader(dataset, 2))) == list(range(5))
    assert importlib.import_module("fsspec").get_filesystem_class("s3")


def test_coco_masks(photos, tmp_path):
    width, height = Image.open(photos / "cats/a.jpg").size
    square = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [2, 2, 10, 10]}
    notes = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": width, "height": height}],
        "annotations": [{**square, "segmentation": [[2, 2, 12, 2, 12, 12, 2, 12]]}],
        "categories": [{"id": 1, "name": "cat"}],
    }
    (tmp_path / "notes.json").write_text(json.dumps(notes))
    coco = datasets.CocoDetection(photos / "cats", tmp_path / "notes.json")
    _, target = datasets.wrap_dataset_for_transforms_v2(coco, ["masks"])[0]
    assert np.asarray(target["masks"]).sum() == 100


def test_imagenets_devkit(tmp_path):
    fields = [(name, "O") for name in ("ILSVRC2012_ID", "WNID", "words", "num_children")]
    synsets = np.array([(1, "n03", "tench, Tinca tinca", 0), (2, "n01", "crane", 0)], fields)
    scipy.io.savemat(tmp_path / "meta.mat", {"synsets": synsets})
    (tmp_path / "ILSVRC2012_validation_ground_truth.txt").write_text("2\n1\n")
    names, answers = _read_devkit(tmp_path)
    assert (names["n03"], answers) == (("tench", "Tinca tinca"), ["n01", "n03"])


def test_nvrtc_compiles_every_kernel():
    for source in cuda.kernel_sources().values():
        assert cuda.compile(source, "sm_90").startswith(b"\x7fELF")


def test_ray_gives_the_loaders_pixels(photos, tmp_path, monkeypatch):
    # Without this file, Ray asks the clouds' metadata addresses where it is, statistics or not.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # This keeps it on loopback.
    ray = importlib.import_module("ray")
    folder = datasets.ImageFolder(photos, T.Compose([T.RandomResizedCrop(16), T.ToTensor()]))
    # Where Ray finds a TPU, it asks the cloud which.
    node = {"num_cpus": 2, "resources": {"TPU": 0}, "object_store_memory": 100 << 20}
    with ray.init("local", include_dashboard=False, _node_ip_address="127.0.0.1", **node):
        rows = datasets.to_ray(folder, seed=7, shuffle=True, batch_size=3).take_all()
        steps = ("--pipeline", "CenterCrop(16)")
        assert main(["preprocess", str(photos), str(tmp_path / "out"), *steps, "--ray"]) == 0
    rows.sort(key=lambda row: row["position"])
    ((images, _),) = datasets.DataLoader(folder, 8, shuffle=True, seed=7)
    assert np.array_equal([row["image"] for row in rows], images)
