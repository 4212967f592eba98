"""`state_dict` and `load_state_dict`."""

import io
import itertools
import json
import pickle
import signal

import numpy as np
import pytest
import torch
from loader_support import Calls, listed, training
from support import ROOT, run_python

import pyflame_vision
import pyflame_vision.transforms as T
from pyflame_vision import ValidationError, datasets
from pyflame_vision.datasets import DataLoader, ImageFolder


def cropped(index):
    return index, T.RandomCrop(1)(np.arange(999.0)[None])


DATA = Calls(cropped, 14)


class NumpyShuffle:
    def __iter__(self):
        return iter(np.random.permutation(14).tolist())


class Rotating:
    turn = 0

    def __iter__(self):
        self.turn += 1
        return iter(np.roll(np.arange(14), self.turn))


class StatefulRotating(Rotating):
    def state_dict(self):
        return {"turn": self.turn}

    def load_state_dict(self, state):
        self.turn = state["turn"]


class Stream(datasets.IterableDataset):
    def __iter__(self):
        return map(cropped, range(14))


LOADERS = {
    "sequential": lambda: {},
    "global generator": lambda: {"shuffle": True},
    "seed": lambda: {"shuffle": True, "seed": 3},
    "torch's generator": lambda: {"shuffle": True, "generator": torch.Generator().manual_seed(1)},
    "our generator": lambda: {"shuffle": True, "generator": pyflame_vision.Generator(1)},
    "replacement": lambda: {
        "sampler": datasets.RandomSampler(DATA, True, generator=pyflame_vision.Generator(2))
    },
    "distributed": lambda: {"sampler": datasets.DistributedSampler(DATA, 2, 1), "batch_size": 2},
    "stateful": lambda: {"sampler": StatefulRotating()},
    "unbatched": lambda: {"batch_size": None, "shuffle": True},
    "stream": lambda: {"dataset": Stream()},
}


def make(kind, **options):
    return DataLoader(**{"dataset": DATA, "batch_size": 4, **LOADERS[kind](), **options})


@pytest.mark.parametrize("kind", LOADERS)
@pytest.mark.parametrize("taken", [0, 1, 3, 4, 99])
@pytest.mark.parametrize(("workers", "later_workers"), [(0, 2), (2, 0)])
def test_the_rest_of_the_epoch_and_the_next_come_as_they_would(kind, taken, workers, later_workers):
    if kind == "stream":  # What a stream gives depends on its workers.
        later_workers = workers
    torch.manual_seed(0)
    loader = make(kind, num_workers=workers)
    list(loader)
    if kind == "distributed":
        loader.sampler.set_epoch(1)
    batches = iter(loader)
    list(itertools.islice(batches, taken))
    state = json.loads(json.dumps(loader.state_dict()))
    want = [listed(batches if taken < 99 else loader), listed(loader)]

    torch.manual_seed(99)
    before = torch.get_rng_state()
    resumed = make(kind, num_workers=later_workers)
    resumed.load_state_dict(state)
    assert resumed.state_dict() == state
    assert [listed(resumed), listed(resumed)] == want
    assert torch.get_rng_state().equal(before)


@pytest.mark.parametrize("worker_type", ["thread", "process"])
def test_stopping_after_every_batch(image_folder, worker_type):
    def new():
        dataset = ImageFolder(image_folder, training(4))
        return DataLoader(dataset, 5, True, num_workers=2, worker_type=worker_type)

    torch.manual_seed(0)
    state = new().state_dict()
    want, got = listed(new()), []
    for _ in want:
        torch.seed()
        loader = new()
        loader.load_state_dict(state)
        got.append(next(iter(loader)))
        checkpoint = io.BytesIO()
        torch.save(loader.state_dict(), checkpoint)
        state = torch.load(io.BytesIO(checkpoint.getvalue()), weights_only=True)
    assert listed(got) == want


def test_a_program_that_restores_torchs_generator_keeps_drawing_from_it():
    def train(batches):
        return [(listed([batch]), torch.rand(1).item()) for batch in batches]

    loader = make("global generator")
    batches = iter(loader)
    train([next(batches)])
    state, generator = loader.state_dict(), torch.get_rng_state()
    want = train(batches) + train(loader)
    resumed = make("global generator")
    resumed.load_state_dict(state)
    torch.set_rng_state(generator)
    assert train(resumed) + train(resumed) == want


def endless():
    while True:
        yield np.random.randint(14)


@pytest.mark.parametrize(
    "sampler", [NumpyShuffle, endless, lambda: torch.utils.data.RandomSampler(DATA)]
)
def test_samplers_that_draw_from_global_generators(sampler):
    loader = DataLoader(DATA, 2, sampler=sampler(), num_workers=2)
    batches = iter(loader)
    next(batches), next(batches)
    state = loader.state_dict()
    want = listed(itertools.islice(batches, 9))
    resumed = DataLoader(DATA, 2, sampler=sampler())
    resumed.load_state_dict(state)
    assert listed(itertools.islice(resumed, 9)) == want


def test_one_ranks_state_serves_all():
    def new(rank):
        return DataLoader(DATA, 2, sampler=datasets.DistributedSampler(DATA, 2, rank), seed=1)

    first, second = new(0), new(1)
    next(iter(first))
    second.load_state_dict(first.state_dict())
    assert listed(second) == listed(new(1))[1:]


def test_our_samplers_jump_to_the_place():
    class Counting(list):
        looked_up = 0

        def __getitem__(self, position):
            Counting.looked_up += 1
            return super().__getitem__(position)

    def new():
        sampler = datasets.SubsetRandomSampler(Counting(range(1000)))
        return DataLoader(range(1000), 10, sampler=sampler, seed=1)

    loader, resumed = new(), new()
    batches = iter(loader)
    list(itertools.islice(batches, 98))
    resumed.load_state_dict(loader.state_dict())
    want, Counting.looked_up = listed(batches), 0
    assert listed(resumed) == want
    assert Counting.looked_up == 40


def test_a_sampler_that_cannot_repeat_is_noticed():
    loader = DataLoader(DATA, 2, sampler=Rotating())
    list(loader), next(iter(loader))
    resumed = DataLoader(DATA, 2, sampler=Rotating())
    resumed.load_state_dict(loader.state_dict())
    with pytest.raises(ValidationError, match="did not repeat the 1 batches"):
        iter(resumed)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"version": 3}, {}, "version 3"),
        ({}, {"batch_size": 5}, "batch_size = 4, but this loader has 5"),
        ({}, {"dataset": range(15)}, "samples = 14, but this loader has 15"),
        ({}, {"generator": torch.Generator()}, "another sampler or generator"),
    ],
)
def test_a_state_that_does_not_fit_is_refused(change, options, message):
    with pytest.raises(ValidationError, match=message):
        make("seed", **options).load_state_dict({**make("seed").state_dict(), **change})


def test_a_loader_pickles_in_mid_epoch():
    loader = make("seed", num_workers=1)
    next(iter(loader))
    assert listed(pickle.loads(pickle.dumps(loader))) == listed(loader)


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_state_resumes_without_torch(version):
    code = """
        import json, sys
        from pyflame_vision.datasets import DataLoader
        loader = DataLoader(range(10), 3, shuffle=True)
        stored = json.load(open(sys.argv[1]))
        loader.load_state_dict(stored["state"])
        print([batch.tolist() for batch in [*loader, *loader]] == stored["batches"])
    """
    assert run_python(code, ROOT / f"tests/data/loader_state_v{version}.json") == "True\n"


@pytest.mark.parametrize(
    "workers", [{}, {"num_workers": 2}, {"num_workers": 1, "worker_type": "process"}], ids=str
)
def test_a_batch_that_failed_comes_again_unless_the_run_went_past_it(workers):
    def rest():
        mended = DataLoader(range(4))
        mended.load_state_dict(loader.state_dict())
        return [batch.item() for batch in mended]

    loader = DataLoader(Calls(lambda index: 1 // (index - 1), 4), **workers)
    batches = iter(loader)
    next(batches)
    with pytest.raises(ZeroDivisionError):
        next(batches)
    assert rest() == [1, 2, 3]
    next(batches)
    assert rest() == [3]


def test_a_generator_restored_first_is_followed_though_validation_draws_from_it():
    torch.manual_seed(0)
    loader = make("global generator")
    list(loader)
    state, generator = loader.state_dict(), torch.get_rng_state()
    want = [listed(make("sequential")), listed(loader)]
    resumed = make("global generator")
    torch.set_rng_state(generator)
    resumed.load_state_dict(state)
    assert [listed(make("sequential")), listed(resumed)] == want


def test_a_state_saved_by_a_signal_handler_within_a_sample():
    def preempted(index):
        if len(states) == 0:
            signal.raise_signal(signal.SIGUSR1)
        return cropped(index)

    states = []
    loader = make("global generator", dataset=Calls(preempted, 14))
    previous = signal.signal(signal.SIGUSR1, lambda *_: states.append(loader.state_dict()))
    try:
        want = [listed(loader), listed(loader)]
    finally:
        signal.signal(signal.SIGUSR1, previous)
    resumed = make("global generator")
    resumed.load_state_dict(states[0])
    assert [listed(resumed), listed(resumed)] == want


def test_a_rank_and_an_epoch_may_be_numpy_integers():
    def new(rank):
        return DataLoader(DATA, 2, sampler=datasets.DistributedSampler(DATA, 2, rank), seed=1)

    assert listed(new(np.int64(1))) == listed(new(1))
    loader, resumed = new(1), new(1)
    loader.sampler.set_epoch(np.int64(3))
    batches = iter(loader)
    next(batches)
    resumed.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    assert listed(resumed) == listed(batches)


def test_a_batch_sampler_may_refill_one_list():
    class Refilling:
        def __iter__(self):
            batch = []
            for start in (0, 2, 4):
                batch[:] = start, start + 1
                yield batch

    loader = DataLoader(range(6), batch_sampler=Refilling(), num_workers=2)
    assert [batch.tolist() for batch in loader] == [[0, 1], [2, 3], [4, 5]]
