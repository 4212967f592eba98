"""Programs that subclass, copy or reach into a loader give what they give under torch's."""

import copy
import itertools
import pickle
import random

import numpy as np
import pytest
import torch
from loader_support import Calls
from torch.utils import data

from pyflame_vision.datasets import DataLoader

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")
TEN = list(range(10))
PROGRAMS = []
program = PROGRAMS.append


def values(loader):
    return [batch.tolist() for batch in loader]


class Stream(data.IterableDataset):
    def __iter__(self):
        return iter(TEN)


@program
def attributes_with_our_names(base):
    names = ["seed", "device", "skipped", "timings", "_device", "_seed", "_run", "_samplers"]

    class Before(base):
        def __init__(self):
            for name in names:
                setattr(self, name, 7)
            super().__init__(TEN, 4, shuffle=True)

    class After(base):
        def __init__(self):
            super().__init__(TEN, 4, shuffle=True)
            for name in names:
                setattr(self, name, 7)

    properties = type("Properties", (base,), dict.fromkeys(names, property(lambda _: 7)))
    loaders = Before(), After(), properties(TEN, 4, shuffle=True)
    return [(values(each), [getattr(each, name) for name in names]) for each in loaders]


@program
def own_iterator(base):
    class Shifted(base):
        def _get_iterator(self):
            return (batch + 1 for batch in super()._get_iterator())

    return values(Shifted(TEN, 4))


@program
def wrapper_that_skips_init(base):
    class Wrapper(base):
        def __init__(self, inner):
            self.inner = inner

        def __iter__(self):
            return iter(self.inner)

    wrapper = Wrapper(base(TEN, 4))
    if hasattr(wrapper, "state_dict"):  # As Lightning does.
        wrapper.load_state_dict(wrapper.state_dict())
    return values(copy.deepcopy(wrapper)), getattr(wrapper, "worker_type", None)


@program
def samplers_with_no_state_to_give(base):
    class LoadsOnly(data.SequentialSampler):
        def load_state_dict(self, state):
            self.start = state["start"]

    class WantsTheStep(LoadsOnly):
        def state_dict(self, step):
            return {"start": step}

    class NotYet(LoadsOnly):
        def state_dict(self):
            return {"start": self.start}

    loaders = [base(TEN, 4, sampler=kind(TEN)) for kind in (LoadsOnly, WantsTheStep, NotYet)]
    for loader in loaders if base is DataLoader else ():
        loader.load_state_dict(loader.state_dict())
    return [values(loader) for loader in loaders]


@program
def persistent_workers_are_dropped(base):
    dataset = Calls(int)
    loader = base(dataset, 4, num_workers=1, persistent_workers=True)
    epochs = [values(loader)]
    dataset.function = lambda index: -index
    under_way = iter(loader)
    loader._iterator = None
    epochs += values(under_way), values(loader)
    loader._iterator._shutdown_workers()
    return epochs


@program
def iterator_is_shut_down(base):
    batches = iter(base(TEN, 4, num_workers=1))
    first = next(batches).tolist()
    batches._shutdown_workers()
    return first


@program
def copies_keep_a_changed_batch_size(base):
    loader = base(TEN, 2)
    loader.batch_sampler.batch_size = 5
    return values(copy.deepcopy(loader)), values(pickle.loads(pickle.dumps(loader)))


@program
def rebuilt_from_public_attributes(base):
    loader = base(TEN, 4)
    values(loader)
    public = {name: value for name, value in vars(loader).items() if name[0] != "_"}
    return values(base(**{**public, "batch_sampler": None}))


@program
def samplers_of_a_stream(base):
    loader = copy.deepcopy(base(Stream(), 4))
    return list(itertools.islice(loader.batch_sampler, 2)), values(loader)


@program
def collate_fn_that_is_falsy(base):
    return [type(batch) for batch in base(TEN, 4, collate_fn=torch.nn.Sequential())]


@program
def what_a_worker_sends(base):
    def sample(_):
        return [np.frombuffer(b"ab", np.uint8), data.get_worker_info().worker_method]

    (((array, method),),) = base(Calls(sample, 1), num_workers=1, collate_fn=list)
    array += 1
    return array.tolist(), method


@program
def dataset_that_seeds_once(base):
    def sample(index):
        if index in (0, 2):
            np.random.seed(index)
            random.seed(index)
        return np.array([np.random.rand(), random.random()])

    return values(base(Calls(sample), 2, num_workers=2))


@pytest.mark.parametrize("run", PROGRAMS)
def test_it_gives_what_torchs_loader_gives(run):
    torch.manual_seed(0)
    expected = run(data.DataLoader)
    torch.manual_seed(0)
    assert run(DataLoader) == expected


def test_a_seed_that_is_assigned_counts():
    loader = DataLoader(TEN, 4, shuffle=True)
    loader.seed = 3
    assert values(loader) == values(DataLoader(TEN, 4, shuffle=True, seed=3))
