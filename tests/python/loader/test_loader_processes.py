"""Workers that are processes."""

import gc
import multiprocessing
import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from loader_support import Calls, eventually, global_draws, listed, training
from support import ROOT, run_python

import pyflame_vision
import pyflame_vision.transforms as T
from pyflame_vision import datasets
from pyflame_vision.datasets import DataLoader, ImageFolder, get_worker_info


def in_processes(dataset, *arguments, num_workers=2, **options):
    return DataLoader(
        dataset, *arguments, num_workers=num_workers, worker_type="process", **options
    )


@pytest.fixture(autouse=True)
def no_worker_is_left():
    yield
    gc.collect()
    assert eventually(lambda: not multiprocessing.active_children())


def test_they_give_the_batches_of_threads(image_folder):
    dataset = ImageFolder(image_folder, training(64))
    got, want = (list(make(dataset, 7, True, seed=2)) for make in (in_processes, DataLoader))
    torch.testing.assert_close(got, want, rtol=0, atol=0)
    got[0][0] += 1  # It is ours to write.


def test_draws_from_global_generators_follow_the_seed_alone():
    dataset = Calls(lambda index: (*global_draws(index), torch.rand(())))
    np.random.seed(0)
    loaders = [in_processes(dataset, 3, num_workers=count, seed=4) for count in (0, 1, 3)]
    first, *others = (listed(loader) + listed(loader) for loader in loaders)
    assert others == [first, first]
    draws = [value for batch in first for column in (1, 2, 4) for value in batch[column]]
    assert len(np.unique(np.round(draws, 6))) == 60
    assert np.random.rand() == np.random.RandomState(0).rand()


def test_a_transforms_own_generator_does_not_repeat_in_each_worker():
    crop = T.Compose([T.RandomCrop(1)], generator=pyflame_vision.Generator(0))
    loader = in_processes(Calls(lambda index: crop(np.arange(60000.0)[None]).item(), 4))
    assert len({batch.item() for batch in [*loader, *loader]}) == 8


def test_spawn_without_torch():
    code = """
        import sys
        sys.path.insert(0, sys.argv[1])
        from loader_support import Calls, global_draws, listed
        from pyflame_vision.datasets import DataLoader
        def load(**options):
            return listed(DataLoader(Calls(global_draws), 4, seed=1, **options))
        print(load(multiprocessing_context="spawn", num_workers=2) == load(worker_type="process"))
        print("torch" in sys.modules)
    """
    assert run_python(code, ROOT / "tests/python/support") == "True\nFalse\n"


@pytest.mark.parametrize("data", [None, datasets, torch.utils.data])
def test_a_dataset_can_ask_for_them(data):
    class Heavy(Calls):
        worker_type = "process"

    heavy = Heavy(lambda index: os.getpid())
    if data is not None:
        heavy = data.Subset(data.ConcatDataset([range(3), heavy]), range(3, 13))
    (pids,) = DataLoader(heavy, 10, num_workers=1)
    assert os.getpid() not in pids.tolist()


def test_any_value_comes_back():
    sample = {
        "flags": torch.tensor([True]),
        "half": torch.ones(40000, dtype=torch.bfloat16),
        "view": torch.arange(90000).reshape(300, 300).T,
        "empty": torch.empty(0, 4),
    }
    (got,) = in_processes([sample], None)
    torch.testing.assert_close(got, sample, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.bool, torch.bfloat16, torch.float32, torch.complex64])
def test_large_batches_are_torchs(dtype):
    samples = [torch.randn(300, 1000).T.to(dtype) for _ in range(8)]
    want = list(torch.utils.data.DataLoader(samples, 4))
    torch.testing.assert_close(list(in_processes(samples, 4)), want, check_stride=True)


@pytest.mark.parametrize("persistent", [False, True])
def test_initialising_and_persistence(persistent):
    def mark(worker):
        get_worker_info().dataset.function = lambda index: (worker, os.getpid())

    loader = in_processes(
        Calls(None), 10, worker_init_fn=mark, persistent_workers=persistent, num_workers=1
    )
    first = next(iter(loader))
    assert first[0].tolist() == [0] * 10
    assert first[1].equal(next(iter(loader))[1]) == persistent


class NeedsTwo(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def throw(error):
    raise error


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda i: os.kill(os.getpid(), signal.SIGKILL), RuntimeError, r"signal 9.*samples \[0\]"),
        (lambda i: os._exit(3), RuntimeError, "exited with code 3"),
        (lambda i: open("/no/such/file"), FileNotFoundError, "sample 0: No such.*/no/such"),  # noqa: SIM115
        (lambda i: throw(NeedsTwo(1, 2)), RuntimeError, "NeedsTwo: sample 0: 1 and 2"),
        (lambda i: threading.Lock(), TypeError, "cannot pickle"),
    ],
)
def test_failures_are_reported(function, error, message):
    with pytest.raises(error, match=message):
        list(in_processes(Calls(function), collate_fn=list))


def test_a_dropped_iterator_ends_stalled_workers():
    batches = iter(in_processes(Calls(lambda index: time.sleep(999))))
    assert len(multiprocessing.active_children()) == 2
    del batches
    assert eventually(lambda: not multiprocessing.active_children())


@pytest.mark.parametrize("context", ["fork", "forkserver"])
def test_workers_do_not_outlive_a_killed_parent(context):
    code = """
        import os, sys, time, multiprocessing
        from pyflame_vision.datasets import DataLoader
        options = {"num_workers": 1, "multiprocessing_context": sys.argv[1]}
        batches = iter(DataLoader([0, 999], None, collate_fn=time.sleep, **options))
        next(batches)
        time.sleep(0.1)
        print(multiprocessing.active_children()[0].pid, flush=True)
        os._exit(0)
    """
    status = Path(f"/proc/{int(run_python(code, context))}/status")
    assert eventually(lambda: not status.exists() or "zombie" in status.read_text())
