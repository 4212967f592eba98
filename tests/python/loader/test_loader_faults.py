"""Bad samples and interruptions."""

import contextlib
import gc
import multiprocessing
import os
import shutil
import signal
import threading
import warnings

import pytest
import torch
from loader_support import Calls, eventually, in_python, listed, training
from PIL import ImageFile
from support import encoded, photo

import pyflame_vision.transforms as T
from pyflame_vision import DecodeError, ValidationError, datasets
from pyflame_vision.datasets import (
    DataLoader,
    ImageFolder,
    IterableDataset,
    SkippedSampleWarning,
    Subset,
)

every_worker = pytest.mark.parametrize(
    "workers",
    [{}, *({"num_workers": 2, "worker_type": kind} for kind in (None, "thread", "process"))],
    ids=str,
)
both_paths = pytest.mark.parametrize("wrap", [lambda transform: transform, in_python])


@pytest.fixture
def root(image_folder, tmp_path):
    return shutil.copytree(image_folder, tmp_path / "copy")


@every_worker
@both_paths
def test_skipping_leaves_the_other_samples_as_they_were(root, workers, wrap):
    dataset = ImageFolder(root, wrap(training(4)))
    whole = [
        row for batch in listed(DataLoader(dataset, 3, seed=1)) for row in zip(*batch, strict=True)
    ]
    bad = [0, 1, 2, 4, 8, 23]  # A whole batch, and the middle and the end of others.
    for index in bad[:-1]:
        with open(dataset.samples[index][0], "r+b") as file:
            file.truncate(30)
    os.unlink(dataset.samples[23][0])

    loader = DataLoader(dataset, 3, seed=1, on_error="skip", **workers)
    with pytest.warns(SkippedSampleWarning) as warned:
        batches = listed(loader)
    assert [len(labels) for _, labels in batches] == [2, 2, 3, 3, 3, 3, 2]
    rows = [row for batch in batches for row in zip(*batch, strict=True)]
    assert rows == [row for index, row in enumerate(whole) if index not in bad]
    assert [(s.sample, s.file) for s in loader.skipped] == [(i, dataset.imgs[i][0]) for i in bad]
    assert loader.skipped[-1].error.startswith("FileNotFoundError")
    assert [str(each.message) for each in warned] == list(map(str, loader.skipped))


@every_worker
@both_paths
def test_errors_of_users_code_name_the_file(root, workers, wrap):
    dataset = ImageFolder(root, wrap(training()), target_transform=lambda label: 1 // (label - 1))
    with pytest.raises(ZeroDivisionError, match=r"sample 3 \(.*chelsea/0RGB.jpg\): integer"):
        list(DataLoader(Subset(dataset, range(5, 12)), 4, **workers))
    loader = DataLoader(dataset, 5, on_error="skip", **workers)
    with warnings.catch_warnings(action="ignore"):
        assert [n for _, labels in listed(loader) for n in labels] == [-1] * 8 + [1] * 8
    assert [skipped.sample for skipped in loader.skipped] == list(range(8, 16))


def test_a_bad_index_is_named(root):
    with pytest.raises(IndexError, match="sample 99"):
        list(DataLoader(ImageFolder(root, training()), 2, sampler=[0, 99]))


@pytest.mark.filterwarnings("ignore::pyflame_vision.datasets.SkippedSampleWarning")
def test_an_epoch_with_nothing_left_is_an_error(root):
    dataset = ImageFolder(root, T.Compose([T.RandomCrop(999), T.ToTensor()]))
    with pytest.raises(RuntimeError, match=r"all 24 samples .* \[RandomCrop\]"):
        list(DataLoader(dataset, 5, on_error="skip"))


@pytest.mark.filterwarnings("ignore::pyflame_vision.datasets.SkippedSampleWarning")
def test_skipping_finds_the_sample_within_a_users_getitems():
    class Together(Calls):
        def __getitems__(self, indices):
            return [self[index] for index in indices]

    loader = DataLoader(Together(lambda index: 6 // (index - 1), 4), 2, on_error="skip")
    assert [batch.tolist() for batch in loader] == [[-6], [6, 3]]


def test_a_stream_cannot_skip():
    with pytest.raises(ValidationError, match="cannot go on"):
        DataLoader(IterableDataset(), on_error="skip")


@both_paths
def test_truncated_files_load_only_on_request(tmp_path, monkeypatch, wrap):
    (tmp_path / "a").mkdir()
    data = encoded(photo())
    (tmp_path / "a" / "half.jpg").write_bytes(data[: len(data) // 2])

    def load(**options):
        return listed(DataLoader(ImageFolder(tmp_path, wrap(T.PILToTensor()), **options)))

    with pytest.raises(DecodeError, match=r"half\.jpg"):
        load()
    opted_in = load(allow_truncated=True)
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert load() == opted_in


@every_worker
def test_ctrl_c_does_not_wait_for_a_stalled_sample(workers):
    release, me, before = threading.Event(), os.getpid(), set(threading.enumerate())

    def stall(index):
        if index == 0:
            os.kill(me, signal.SIGINT)
        release.wait()

    # Python drops a KeyboardInterrupt that lands in a finalizer, as it could while workers start.
    gate = multiprocessing.get_context("fork").Event()
    loader = DataLoader(Calls(lambda index: (gate.wait(), stall(index))), **workers)
    with pytest.raises(KeyboardInterrupt):
        batches = iter(loader)
        gate.set()
        next(batches)
    batches = None
    assert loader.state_dict()["unfinished"]["batches"] == 0
    release.set()
    assert eventually(lambda: set(threading.enumerate()) <= before)


@pytest.mark.parametrize("workers", [0, 1])
def test_ctrl_c_stops_a_native_batch_between_samples(root, workers):
    """The whole batch would take minutes, and its last file is missing, which would show."""
    photo().resize((2000, 2000)).save(root / "astronaut" / "0RGB.jpg")
    dataset = ImageFolder(root, T.Compose([T.Resize((8, 8)), T.ToTensor()]))
    os.unlink(dataset.samples[1][0])
    before = set(threading.enumerate())
    loader = DataLoader(dataset, batch_sampler=[[0] * 60000 + [1]], num_workers=workers)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt) as raised:
        list(loader)
    assert raised.value.__context__ is None
    assert eventually(lambda: set(threading.enumerate()) <= before)


def test_loading_goes_on_after_an_error():
    batches = iter(DataLoader(Calls(lambda index: 2 // index, 3), num_workers=2))
    with pytest.raises(ZeroDivisionError):
        next(batches)
    assert torch.cat(list(batches)).tolist() == [2, 1]


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@every_worker
@pytest.mark.parametrize("sampler", [lambda: None, lambda: (1 // n for n in (1, 0))])
def test_a_kept_error_keeps_no_worker(workers, sampler):
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError) as kept:
        list(DataLoader(Calls(lambda index: 1 // index), sampler=sampler(), **workers))
    assert eventually(lambda: set(threading.enumerate()) <= before), kept


@every_worker
def test_an_error_frees_the_frames_that_it_left(workers, no_collector):
    def train():
        batches = iter(DataLoader(Calls(lambda index: 1 // index), **workers))
        next(batches)

    before = set(threading.enumerate())
    with contextlib.suppress(ZeroDivisionError):
        train()
    assert eventually(lambda: set(threading.enumerate()) <= before)


@pytest.mark.parametrize("workers", [0, 2])
def test_an_interrupted_iterator_does_not_look_finished(workers):
    def interrupt_once(index):
        if index == 1 and pending:
            raise pending.pop()
        return index

    pending = [KeyboardInterrupt]
    loader = DataLoader(Calls(interrupt_once, 3), num_workers=workers, worker_type="thread")
    batches = iter(loader)
    with pytest.raises(KeyboardInterrupt):
        list(batches)
    with pytest.raises(RuntimeError, match="Ctrl-C stopped this iterator"):
        next(batches)
    loader.load_state_dict(loader.state_dict())
    assert [batch.item() for batch in loader] == [1, 2]


@every_worker
@both_paths
def test_a_sample_that_does_not_stack_is_named(tmp_path, workers, wrap):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "0.png").touch()
    for name, side in (("1", 4), ("2", 4), ("odd", 5)):
        photo().resize((side, side)).save(tmp_path / "a" / f"{name}.png")
    dataset = ImageFolder(tmp_path, wrap(T.ToTensor()))
    with pytest.raises(RuntimeError, match=r"^sample 3 \(.*a/odd.png\): .* shape \(3, 5, 5\)"):
        list(DataLoader(dataset, 4, on_error="skip", **workers))
    with pytest.raises(ZeroDivisionError, match=r"while collating the samples \[2, 1\]"):
        list(DataLoader(dataset, 2, sampler=[2, 1], collate_fn=lambda _: 1 // 0, **workers))


@pytest.mark.parametrize("wrap", [lambda dataset: dataset, datasets.wrap_dataset_for_transforms_v2])
def test_coco_and_voc_name_the_file_of_a_skipped_sample(tmp_path, wrap):
    voc = tmp_path / "VOCdevkit" / "VOC2012"
    (voc / "ImageSets" / "Main").mkdir(parents=True)
    (voc / "ImageSets" / "Main" / "train.txt").write_text("a")
    (tmp_path / "coco.json").write_text('{"images": [{"id": 7, "file_name": "a.jpg"}]}')
    parts = (
        datasets.VOCDetection(tmp_path),
        datasets.CocoDetection(tmp_path, tmp_path / "coco.json"),
    )
    loader = DataLoader(datasets.ConcatDataset([*map(wrap, parts), [0]]), on_error="skip")
    with pytest.warns(SkippedSampleWarning):
        list(loader)
    assert [each.file for each in loader.skipped] == [
        f"{voc}/JPEGImages/a.jpg",
        f"{tmp_path}/a.jpg",
    ]
