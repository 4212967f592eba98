"""What a user's dataset draws from. What is right under torch's loader is right under ours."""

import random
import threading

import numpy as np
import pytest
import torch
from loader_support import Calls, every_worker, listed, training

import pyflame_vision
import pyflame_vision.transforms as T
from pyflame_vision import _core
from pyflame_vision.datasets import DataLoader, ImageFolder
from pyflame_vision.transforms import v2

GRID = torch.arange(900).reshape(1, 30, 30)


def restoring(transform, index):
    state = torch.get_rng_state()
    first = transform(GRID)
    torch.set_rng_state(state)
    return first, transform(GRID)


def forking(transform, index):
    with torch.random.fork_rng(devices=[]):
        first = transform(GRID)
    return first, transform(GRID)


def reseeding(seed_with):
    def twice(transform, index):
        seed = int(torch.randint(2**31, ()))
        return [(seed_with(seed), transform(GRID))[1] for _ in range(2)]

    return twice


@every_worker
@pytest.mark.parametrize(
    "twice",
    [restoring, forking, reseeding(torch.manual_seed), reseeding(pyflame_vision.manual_seed)],
)
@pytest.mark.parametrize("api", [T, v2])
def test_rewinding_gives_an_image_and_its_mask_the_same_draws(workers, twice, api):
    transform = api.Compose([api.RandomCrop(2), api.RandomHorizontalFlip()])
    batches = list(DataLoader(Calls(lambda index: twice(transform, index), 24), 4, **workers))
    images, masks = (torch.cat(column) for column in zip(*batches, strict=True))
    assert images.equal(masks)
    assert len(images.unique(dim=0)) > 20


@every_worker
@pytest.mark.parametrize("container", [T.RandomChoice, T.RandomOrder])
def test_v1s_containers_follow_pythons_generator_once_it_is_rewound(workers, container):
    transform = container([T.Lambda(lambda x, n=n: 7 * x + n) for n in range(6)])

    def twice(index):
        state = random.getstate(), torch.get_rng_state()
        first = transform(1)
        random.setstate(state[0])
        torch.set_rng_state(state[1])
        return first, transform(1)

    ((first, second),) = DataLoader(Calls(twice, 40), 40, **workers)
    assert first.equal(second)
    assert len(first.unique()) >= 4


def from_everything(index):
    return torch.rand(()), np.random.rand(), random.random(), T.RandomCrop(1)(GRID).item()


def seed_everything(seed):
    torch.manual_seed(seed), np.random.seed(seed), random.seed(seed)


@every_worker
def test_seeded_runs_repeat_and_no_draw_comes_twice(workers):
    def run(seed):
        seed_everything(seed)
        loader = DataLoader(Calls(from_everything, 12), 3, shuffle=True, **workers)
        return listed(loader) + listed(loader)

    first = run(1)
    assert first == run(1) != run(2)
    for column in range(3):
        assert len({value for batch in first for value in batch[column]}) == 24


@every_worker
def test_a_dataset_that_seeds_torch_does_not_freeze_dropout(workers):
    data = Calls(lambda index: (torch.manual_seed(index % 2), T.RandomCrop(1)(GRID))[1], 20)
    masks = [torch.rand(()).item() for _ in DataLoader(data, 2, **workers)]
    assert len(set(masks)) == 10


@pytest.mark.parametrize("hook", ["target_transform", "collate_fn"])
def test_users_code_beside_the_native_job_repeats_and_leaves_the_program_alone(image_folder, hook):
    def noisy(value):
        return torch.rand(()) + np.random.rand() + random.random()

    def run():
        seed_everything(0)
        dataset = ImageFolder(image_folder, training(4), noisy if hook != "collate_fn" else None)
        collate = (lambda samples: (None, noisy(None))) if hook == "collate_fn" else None
        loader = DataLoader(dataset, 4, num_workers=2, collate_fn=collate)
        assert loader.worker_type == "thread"
        return torch.hstack([drawn for _, drawn in loader]).tolist(), np.random.rand()

    drawn, afterwards = run()
    assert (drawn, afterwards) == run()
    assert len(set(drawn)) == len(drawn)
    assert afterwards == np.random.RandomState(0).rand()


def test_a_transform_never_rewinds_torch_over_another_threads_draws():
    stop, crop = threading.Event(), T.Compose([T.RandomResizedCrop(64), T.ColorJitter(0.4, 0.4)])

    def augment():
        while not stop.is_set():
            crop(torch.zeros(3, 99, 99, dtype=torch.uint8))

    thread = threading.Thread(target=augment)
    thread.start()
    try:
        drawn = torch.cat([torch.randint(2**62, (5,)) for _ in range(20000)])
    finally:
        stop.set()
        thread.join()
    assert len(drawn.unique()) == len(drawn)


def test_a_generator_of_unknown_layout_is_reached_through_its_saved_state():
    class Opaque:
        def __init__(self, generator):
            self.get_state, self.set_state = generator.get_state, generator.set_state

    direct, hidden = (torch.Generator().manual_seed(3) for _ in range(2))
    for count in (1, 700, 5):
        want = _core.draw_words(direct, count).numpy()
        assert np.array_equal(_core.draw_words(Opaque(hidden), count).numpy(), want)
        assert torch.randn(3, generator=hidden).equal(torch.randn(3, generator=direct))
