import collections
import dataclasses
import shutil
import subprocess
import threading

import numpy as np
import pytest
import torch
from loader_support import Calls, eventually, in_python, listed, native_batch_sizes, training
from support import ROOT, assert_close, run_python, seeded

import pyflame_vision.transforms as T
from pyflame_vision import DecodeError, ValidationError, datasets
from pyflame_vision.datasets import DataLoader, ImageFolder

Pair = collections.namedtuple("Pair", "a b")


def images_of(loader):
    return torch.cat([batch[0] for batch in list(loader)])  # Kept whole: none may be overwritten.


def test_batches_do_not_depend_on_workers_batch_size_or_path(image_folder):
    native = ImageFolder(image_folder, training())
    stepwise = ImageFolder(image_folder, in_python(training()))
    want = images_of(DataLoader(native, 5, shuffle=True, seed=1))
    for dataset, size, workers in (
        (native, 5, 3),
        (native, 7, 1),
        (stepwise, 5, 0),
        (stepwise, 4, 2),
    ):
        loader = DataLoader(dataset, size, shuffle=True, num_workers=workers, seed=1)
        assert_close(images_of(loader), want)


@pytest.mark.parametrize("seed", [None, 3])
def test_draws_differ_by_sample_and_epoch(image_folder, seed):
    loader = DataLoader(ImageFolder(image_folder, training()), 4, sampler=[0] * 8, seed=seed)
    images = torch.cat([images_of(loader), images_of(loader)])
    assert len(images.flatten(1).unique(dim=0)) == 16


def test_one_native_call_per_batch(image_folder, monkeypatch):
    calls = native_batch_sizes(monkeypatch)
    images_of(DataLoader(ImageFolder(image_folder, training()), 10))
    assert calls == [10, 10, 4]


def test_cpp_gives_the_same_pixels(image_folder, tmp_path):
    program = ROOT / "build" / "dev" / "examples" / "load_batches"
    if not program.exists():
        pytest.skip("the C++ example is not built")
    root = shutil.copytree(
        image_folder, tmp_path / "in", ignore=shutil.ignore_patterns("*.bmp", "*.webp")
    )
    subprocess.run([program, root, "11", tmp_path / "out"], check=True, capture_output=True)
    want = images_of(DataLoader(ImageFolder(root, training(224)), 64, shuffle=True, seed=11))
    assert np.array_equal(np.fromfile(tmp_path / "out", np.float32), want.flatten())


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 4, "shuffle": True},
        {"batch_size": 4, "drop_last": True, "num_workers": 2},
        {"batch_size": None},
        {"batch_sampler": [[3, 1], [0]]},
    ],
)
def test_order_and_collation_are_torchs(options):
    data = [
        {"x": (np.full(2, i, np.float32), torch.tensor([i])), "y": Pair(i / 2, i > 2), "z": f"{i}"}
        for i in range(10)
    ]
    ours = DataLoader(data, **options)
    theirs = torch.utils.data.DataLoader(data, **{**options, "num_workers": 0})
    assert len(ours) == len(theirs)
    (got, our_state), (want, their_state) = (seeded(6, list, loader) for loader in (ours, theirs))
    assert repr(got) == repr(want)
    assert torch.equal(our_state, their_state)


@pytest.mark.parametrize(
    "make",
    [
        lambda M: M.RandomSampler(range(50), num_samples=120),
        lambda M: M.RandomSampler(range(50), replacement=True, num_samples=70),
        lambda M: M.RandomSampler(range(50), generator=torch.Generator().manual_seed(3)),
        lambda M: M.DistributedSampler(range(10), 4, 3, seed=2),
        lambda M: M.DistributedSampler(range(10), 4, 1, drop_last=True),
        lambda M: M.DistributedSampler(range(2), 7, 6, shuffle=False),
    ],
)
def test_samplers_are_torchs(make):
    assert seeded(1, list, make(datasets))[0] == seeded(1, list, make(torch.utils.data))[0]


@pytest.mark.parametrize("workers", [0, 2])
def test_errors_name_the_sample_the_file_and_the_cause(image_folder, tmp_path, workers):
    root = shutil.copytree(image_folder, tmp_path / "copy")
    dataset = ImageFolder(root, training())
    (root / "chelsea" / "0RGB.jpg").write_bytes(b"\xff\xd8\xff\xe0")
    with pytest.raises(DecodeError, match=r"sample 8: .*chelsea/0RGB\.jpg: bad JPEG"):
        list(DataLoader(dataset, 6, num_workers=workers))
    (root / "chelsea" / "0RGB.jpg").unlink()
    with pytest.raises(FileNotFoundError, match=r"sample 8: .*chelsea/0RGB\.jpg"):
        list(DataLoader(dataset, 6, num_workers=workers))
    dataset.transform = T.Compose([T.RandomCrop(999), T.ToTensor()])
    with pytest.raises(ValidationError, match=r"sample 0: .*0RGB\.jpg: \[RandomCrop\]"):
        list(DataLoader(dataset, 6, num_workers=workers))


def test_images_of_different_sizes(image_folder):
    dataset = ImageFolder(image_folder, T.ToTensor())
    with pytest.raises(RuntimeError, match="resize or crop to one size"):
        next(iter(DataLoader(dataset, 3)))
    for index, (image, _) in enumerate(next(iter(DataLoader(dataset, 3, collate_fn=list)))):
        assert_close(image, dataset[index][0])


@pytest.mark.parametrize("workers", [0, 2])
def test_stop_iteration_does_not_end_the_epoch(workers):
    with pytest.raises(RuntimeError, match="sample 0"):
        list(DataLoader(Calls(lambda index: next(iter(()))), num_workers=workers))


def test_a_stalled_sample_times_out_and_holds_nothing_up():
    release, before = threading.Event(), set(threading.enumerate())
    options = {"num_workers": 2, "worker_type": "thread", "timeout": 0.05}
    batches = iter(DataLoader(Calls(lambda index: release.wait()), **options))
    with pytest.raises(RuntimeError, match="timeout"):
        next(batches)
    workers = set(threading.enumerate()) - before
    del batches  # This would never return if it waited for the sample.
    release.set()
    assert len(workers) == 2
    assert eventually(lambda: not any(worker.is_alive() for worker in workers))


def test_exiting_in_mid_epoch_is_clean(image_folder):
    code = """
        import sys, pyflame_vision.transforms as T
        from pyflame_vision.datasets import DataLoader, ImageFolder
        dataset = ImageFolder(sys.argv[1], T.Compose([T.Resize((99, 99)), T.ToTensor()]))
        batches = iter(DataLoader(dataset, 8, sampler=list(range(24)) * 99, num_workers=2))
        print(next(batches)[0].shape)
    """
    assert run_python(code, image_folder) == "(8, 3, 99, 99)\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "batch_size must be a positive integer, got 0"),
        ({"batch_size": 10**6}, "max_batch_size"),
        ({"num_workers": -1}, "got -1"),
        ({"num_workers": 65}, "max_num_workers"),
        ({"num_workers": 1, "prefetch_factor": 101}, "max_prefetch_factor"),
        ({"on_error": "ignore"}, "'raise' or 'skip'"),
        ({"worker_type": "fibre"}, "'thread' or 'process'"),
        ({"sampler": [0], "shuffle": True}, "shuffle cannot be combined with sampler"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValidationError, match=message):
        DataLoader([1, 2], **options)


def test_a_worker_init_fn_does_not_rewind_the_program():
    started = []

    def seed_everything(worker):
        started.append((worker, datasets.get_worker_info().id))
        torch.manual_seed(0)
        np.random.seed(0)

    data = Calls(lambda index: (index, np.random.rand()))
    options = {"num_workers": 2, "worker_type": "thread", "worker_init_fn": seed_everything}
    loader = DataLoader(data, 10, shuffle=True, **options)
    epochs = [next(iter(loader)) for _ in range(3)]
    assert started == [(0, 0), (1, 1)] * 3
    assert not epochs[1][0].equal(epochs[2][0])
    assert not epochs[1][1].equal(epochs[2][1])


def test_exiting_while_a_daemon_thread_computes_is_clean():
    code = """
        import threading, time, numpy as np, pyflame_vision.transforms as T
        def work():
            while True:
                T.Resize(99)(np.zeros((300, 300, 3), np.uint8))
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
        print("done")
    """
    assert run_python(code) == "done\n"


def test_an_iterator_does_not_hang_a_forked_child():
    code = """
        import os
        from pyflame_vision.datasets import DataLoader
        batches = iter(DataLoader(range(9), num_workers=1))
        if os.fork() == 0:
            try:
                list(batches)
            except RuntimeError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
    """
    assert "parent process" in run_python(code)


def test_ranks_draw_what_one_machine_draws(image_folder):
    dataset = ImageFolder(image_folder, training(4))

    def load(ranks, rank):
        sampler = datasets.DistributedSampler(dataset, ranks, rank)
        return listed(DataLoader(dataset, 1, sampler=sampler, seed=5))

    assert [load(2, 0), load(2, 1)] == [load(1, 0)[::2], load(1, 0)[1::2]]


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("wrap", [lambda transform: transform, in_python])
def test_timings_cover_each_kind_of_work(image_folder, workers, wrap):
    loader = DataLoader(ImageFolder(image_folder, wrap(training())), 2, num_workers=workers)
    for _ in range(2):
        list(loader)
        seconds = dataclasses.asdict(loader.timings)
        assert seconds.pop("samples") == 24
        assert min(seconds.values()) > 0, seconds
    assert "waiting for consumer" in str(loader.timings)


def test_memory_does_not_grow_with_the_samples(image_folder):
    code = """
        import gc, sys, ctypes, numpy, pyflame_vision.transforms as T
        from pyflame_vision.datasets import DataLoader, ImageFolder
        class Heap(ctypes.Structure):
            _fields_ = [(name, ctypes.c_size_t) for name in "a b c d mapped e f used g h".split()]
        heap = ctypes.CDLL(None).mallinfo2
        heap.restype = Heap
        dataset = ImageFolder(sys.argv[1], T.Compose([T.CenterCrop(4), T.ToTensor()]))
        loader = DataLoader(dataset, 8, sampler=[0, 8, 16] * 1000, num_workers=2)
        def after_an_epoch():
            sum(1 for _ in loader), gc.collect()
            return heap().used + heap().mapped, sys.getallocatedblocks()
        # A leak shows in every epoch, but a worker's first buffers only in one.
        print(*numpy.median(numpy.diff([after_an_epoch() for _ in range(12)], axis=0), axis=0))
    """
    heap_bytes, objects = map(float, run_python(code, image_folder).split())
    assert heap_bytes < 3000 * 32  # The least that one lost allocation per sample would take.
    assert objects < 3000 / 8


@pytest.mark.parametrize("name", ["dataset", "batch_size", "sampler", "batch_sampler", "drop_last"])
@pytest.mark.parametrize("loader", [DataLoader, torch.utils.data.DataLoader])
def test_what_the_samplers_were_built_from_cannot_be_replaced(loader, name):
    with pytest.raises(ValueError, match=name):
        setattr(loader(range(4), 2), name, None)


class Pinnable:
    def pin_memory(self):
        return f"pinned for {torch.cuda.current_device()}"


@pytest.mark.parametrize(("workers", "kind"), [(0, None), (2, "thread"), (2, "process")])
def test_any_batch_is_pinned_for_the_consumers_device(monkeypatch, workers, kind):
    thread = threading.local()
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: getattr(thread, "device", 0))
    monkeypatch.setattr(torch.cuda, "set_device", lambda device: setattr(thread, "device", device))
    torch.cuda.set_device(3)
    options = {"num_workers": workers, "worker_type": kind, "pin_memory": True}
    loader = DataLoader([{"x": Pinnable()}], None, **options)
    assert list(loader) == [{"x": "pinned for 3"}]
