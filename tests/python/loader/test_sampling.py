"""Subset and weighted samplers, pad_collate, and the composite datasets, against torch."""

import numpy as np
import pytest
import torch
from support import noise, seeded
from torch.utils import data as theirs

import pyflame_vision
from pyflame_vision import Tensor, ValidationError, datasets

WEIGHTS = np.random.default_rng(0).random(3000) ** 4
SAMPLERS = [
    ("SubsetRandomSampler", list(range(5, 500, 3))),
    ("SubsetRandomSampler", []),
    ("WeightedRandomSampler", WEIGHTS, 5000),
    ("WeightedRandomSampler", [0, 2, 0, 1, 0], 50),
    ("WeightedRandomSampler", torch.tensor(WEIGHTS).float(), 1),
    ("WeightedRandomSampler", WEIGHTS, 3000, False),
    ("WeightedRandomSampler", [0, 2, 0, 1, 5], 3, False),
    ("WeightedRandomSampler", WEIGHTS, 1, False),
]


@pytest.mark.parametrize("case", SAMPLERS, ids=range(len(SAMPLERS)))
def test_samplers_draw_as_torchs(case):
    name, *args = case

    def two_epochs(module, generator=None):
        sampler = getattr(module, name)(*args, generator=generator)
        return len(sampler), list(sampler), list(sampler)

    (got, our_state), (want, their_state) = (seeded(3, two_epochs, m) for m in (datasets, theirs))
    assert got == want
    assert torch.equal(our_state, their_state)
    assert two_epochs(datasets, pyflame_vision.Generator(3)) == want
    assert two_epochs(datasets, torch.Generator().manual_seed(3)) == want


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (([1, -1], 1), "weight 1 is -1"),
        (([np.nan], 1), "weight 0 is nan"),
        (([0, 0], 1), "sum to 0"),
        (([], 1), "sum to 0"),
        (([[1]], 1), "one axis"),
        (([1], 0), "num_samples"),
        (([1], 2**40), "max_dataset_size"),
        (([1], 1, 1), "True or False"),
        (([1, 1], 3, False), "3 samples cannot be drawn from 2"),
    ],
)
def test_bad_weights(args, cause):
    with pytest.raises(ValidationError, match=cause):
        list(datasets.WeightedRandomSampler(*args))


def test_weights_can_change_between_epochs():
    sampler = datasets.WeightedRandomSampler([1, 0], 3)
    assert sampler.weights.dtype == torch.float64
    sampler.weights[:] = torch.tensor([0, 1])
    assert list(sampler) == [1, 1, 1]


@pytest.mark.parametrize("array", [torch.clone, Tensor, np.asarray])
def test_pad_collate(array):
    wide, tall = noise(3, 2, 5), noise(3, 4, 1)
    batch = [
        (array(image), {"boxes": array(torch.ones(count, 4)), "label": count, "name": "a"})
        for image, count in ((wide, 0), (tall, 2))
    ]
    images, target = datasets.pad_collate(batch, padding_value=7)
    pad = torch.nn.functional.pad
    want = torch.stack([pad(wide, (0, 0, 0, 2), value=7), pad(tall, (0, 4), value=7)])
    np.testing.assert_array_equal(np.asarray(images), want.numpy(), strict=True)
    assert type(images) is type(datasets.default_collate([array(wide)]))
    assert target["boxes"].tolist() == [[[7] * 4] * 2, [[1] * 4] * 2]
    assert (target["label"].tolist(), target["name"]) == ([0, 2], ["a", "a"])


def test_pad_collate_in_bfloat16():
    batch = [Tensor(torch.ones(length, dtype=torch.bfloat16)) for length in (1, 2)]
    assert datasets.pad_collate(batch, -2.5).torch().tolist() == [[1, -2.5], [1, 1]]


def test_what_pad_collate_refuses():
    for other in (noise(2, 2), torch.ones(3)):
        with pytest.raises(ValidationError, match="sample 1 of the batch"):
            datasets.pad_collate([noise(2), other])
    for fill in (-1, 0.5, float("nan")):
        with pytest.raises(ValidationError, match=f"{fill} does not fit in uint8"):
            datasets.pad_collate([noise(2), noise(3)], fill)
    pyflame_vision.limits.max_tensor_bytes = 1000
    with pytest.raises(ValidationError, match="max_tensor_bytes"):
        datasets.pad_collate([noise(1, 100), noise(100, 1)])


@pytest.mark.parametrize("loader", [datasets.DataLoader, theirs.DataLoader])
def test_tensor_and_stack_datasets(loader):
    def batches(module):
        rows = module.TensorDataset(noise(5, 2), torch.arange(5))
        stacks = module.StackDataset(rows, range(5)), module.StackDataset(a=rows, b=range(5))
        return [(len(each), each[-1], list(loader(each, 2))) for each in (rows, *stacks)]

    torch.testing.assert_close(batches(datasets), batches(theirs))


def test_a_stack_datasets_subclass_is_not_bypassed():
    class Summed(datasets.StackDataset):
        def __getitem__(self, index):
            return sum(super().__getitem__(index))

    (batch,) = theirs.DataLoader(Summed([1, 2], [10, 20]), 2)
    assert batch.tolist() == [11, 22]


class Three(datasets.IterableDataset):
    def __iter__(self):
        return iter(range(3))

    def __len__(self):
        return 3


def test_chain_dataset():
    chain = datasets.ChainDataset([Three(), theirs.ChainDataset([Three()])])
    assert (len(chain), list(chain)) == (6, [0, 1, 2] * 2)
    assert [batch.tolist() for batch in theirs.DataLoader(chain, 4)] == [[0, 1, 2, 0], [1, 2]]
    assert list(datasets.ChainDataset(Three() for _ in range(2))) == [0, 1, 2] * 2


def test_parts_that_do_not_fit():
    for make, cause in (
        (lambda: datasets.TensorDataset(np.ones(2), np.ones(3)), "{0: 2, 1: 3}"),
        (lambda: datasets.StackDataset(a=[1], b=[]), "{'a': 1, 'b': 0}"),
        (lambda: datasets.StackDataset([1], b=[1]), "not both"),
        (datasets.StackDataset, "at least one"),
        (lambda: len(datasets.ChainDataset([[1]])), "part 0 is a list"),
    ):
        with pytest.raises(ValidationError, match=cause):
            make()
