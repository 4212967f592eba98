"""default_collate and default_convert, against torch's."""

import collections
import copy
import enum
import itertools
import random
import types
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
import torch
from loader_support import Calls
from support import run_python
from torch.utils.data._utils import collate as theirs

import pyflame_vision
from pyflame_vision import Tensor
from pyflame_vision.datasets import DataLoader, default_collate, default_convert, pad_collate

pytestmark = pytest.mark.filterwarnings("ignore:Creating a tensor from a list")

Point = collections.namedtuple("Point", "x y")
Label = enum.IntEnum("Label", "CAT DOG")


class Row(list): ...


class Pair(tuple): ...


class Subarray(np.ndarray): ...


class Frozen(collections.abc.Sequence):
    def __init__(self, items):
        self.items = list(items)

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.items[index]


class Spread(Frozen):
    def __init__(self, x, y):
        super().__init__([x, y])


class Fields(collections.abc.Mapping):
    def __init__(self, *, x, y):
        self.fields = {"x": x, "y": y}

    def __len__(self):
        return 2

    def __iter__(self):
        return iter(self.fields)

    def __getitem__(self, key):
        return self.fields[key]


DTYPES = ["bool", "uint8", "int8", "uint16", "int32", "int64", "float16", "float32", "float64"]
NUMBERS = [
    *(True, 0, -3, 2**24 + 1, 2**63 - 1, 2**63, -(2**63) - 1, 10**400, Label.DOG),
    *(0.1, 1e300, float("nan")),
    *(np.dtype(dtype).type(3) for dtype in DTYPES),
    *(np.array(2.5), np.array(2, np.int16)),
]
ARRAYS = [
    *(np.arange(2).astype(dtype) for dtype in DTYPES),
    *(np.zeros(3), np.zeros(0), np.arange(6).reshape(2, 3).T, np.ones(2).view(Subarray)),
]
OTHERS = [
    *(None, "a", "1", b"b", np.str_("c"), Decimal(1), Path("d"), {1}, range(2), range(3)),
    *(np.array(["a", "b"]), np.array([None, 1]), np.datetime64(1, "s"), np.longdouble(1)),
]
CONTAINERS = [
    lambda x, y: [x, y],
    lambda x, y: (x, y),
    lambda x, y: (x, y, x),
    lambda x, y: Row([x, y]),
    lambda x, y: Pair([x, y]),
    lambda x, y: Frozen([x, y]),
    lambda x, y: collections.deque([x, y]),
    lambda x, y: {"x": x, "y": y},
    lambda x, y: {"x": x},
    lambda x, y: collections.OrderedDict(y=y, x=x),
    lambda x, y: collections.defaultdict(int, x=x, y=y),
    lambda x, y: collections.UserDict(x=x, y=y),
    lambda x, y: types.MappingProxyType({"x": x, "y": y}),
    lambda x, y: Fields(x=x, y=y),
    Point,
    Spread,
]


@pytest.fixture(params=[torch.Tensor, Tensor], ids=["torch", "ours"])
def tensor_class(request):
    pyflame_vision.set_tensor_type("torch" if request.param is torch.Tensor else "pyflame_vision")
    return request.param


def described(value, tensor_class):
    if isinstance(value, tensor_class):
        return "tensor", str(np.asarray(value).dtype), tuple(value.shape), repr(value.tolist())
    if isinstance(value, collections.abc.Mapping):
        return type(value), [(key, described(value[key], tensor_class)) for key in value]
    if isinstance(value, collections.abc.Sequence) and not isinstance(value, str | bytes):
        return type(value), [described(item, tensor_class) for item in value]
    return type(value), repr(value)


def outcome(function, data, tensor_class=torch.Tensor):
    try:
        result = function(data)
    except Exception as error:
        return type(error)
    return described(result, tensor_class)


def assert_collates_as_torch(batch, tensor_class):
    want = outcome(theirs.default_collate, batch)
    assert outcome(default_collate, batch, tensor_class) == want, batch
    return want


def test_every_pair_of_values(tensor_class):
    for batch in itertools.product(NUMBERS + ARRAYS + OTHERS, repeat=2):
        assert_collates_as_torch(list(batch), tensor_class)


def sample_maker(rng, depth):
    """Its samples are mostly alike, so that many batches collate."""
    if depth == 0 or rng.random() < 0.3:
        values = rng.sample(rng.choice([NUMBERS, NUMBERS, ARRAYS, OTHERS]), 2)
        return lambda: values[rng.random() < 0.2]
    kinds, parts = rng.sample(CONTAINERS, 2), [sample_maker(rng, depth - 1) for _ in "xy"]
    return lambda: kinds[rng.random() < 0.1](*(part() for part in parts))


def test_random_batches(tensor_class):
    rng, errors = random.Random(0), 0
    for _ in range(2000):
        make = sample_maker(rng, 2)
        batch = [make() for _ in range(rng.randint(1, 4))]
        errors += isinstance(assert_collates_as_torch(batch, tensor_class), type)
    assert 200 < errors < 1500


def test_random_samples_convert(tensor_class):
    rng = random.Random(0)
    for _ in range(1000):
        sample = sample_maker(rng, 2)()
        want = outcome(theirs.default_convert, sample)
        assert outcome(default_convert, sample, tensor_class) == want, sample


def test_every_pair_of_tensors():
    for arrays in itertools.product(ARRAYS, repeat=2):
        tensors = [torch.from_numpy(array) for array in arrays]
        want = assert_collates_as_torch(tensors, torch.Tensor)
        assert outcome(default_collate, list(map(Tensor, arrays)), Tensor) == want, arrays
    for batch in ([torch.ones(2), 1], [torch.ones(2), np.ones(3)], [torch.ones(2).to_sparse()], []):
        assert_collates_as_torch(batch, torch.Tensor)


def test_the_rules_hold_without_torch():
    printed = run_python("""
        import sys
        from pyflame_vision.datasets import default_collate
        batch = default_collate([(1, 2.5, True, "a"), (2.5, 1, False, "b")])
        print(*(column.dtype for column in batch[:3]), *batch[3], "torch" in sys.modules)
    """)
    assert printed.split() == ["float32", "float64", "bool", "a", "b", "False"]


def test_arrays_in_any_layout_give_a_contiguous_batch(tensor_class):
    image = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
    for array in (image.transpose(2, 0, 1), image[::-1], image.astype(">i4")):
        batch = default_collate([array, array])
        assert batch.is_contiguous() and batch.tolist() == [array.tolist()] * 2


def test_a_container_keeps_its_attributes_and_the_sample_is_unchanged():
    row = Row([1, 2])
    row.unit = "m"
    before = copy.copy(row)
    assert default_collate([row, row]).unit == "m"
    assert described(row, Tensor) == described(before, Tensor)


@pytest.mark.parametrize("array", [torch.zeros, np.zeros, lambda n: Tensor(np.zeros(n))])
def test_a_misfit_is_a_plain_runtime_error_that_names_the_sample(array):
    loader = DataLoader(Calls(lambda index: {"x": array(2 + (index == 6))}), 4)
    with pytest.raises(RuntimeError, match=r"sample 6: .*resize or crop to one size") as caught:
        list(loader)
    assert caught.type is RuntimeError


@pytest.mark.parametrize("kind", [Path, int, str, dict, np.ndarray, torch.Tensor])
def test_additions_to_torchs_map_count(monkeypatch, kind):
    def count(batch, *, collate_fn_map):
        assert collate_fn_map is theirs.default_collate_fn_map
        return len(batch)

    monkeypatch.setitem(theirs.default_collate_fn_map, kind, count)
    for value in (Path("a"), 1, True, "a", {"a": 1.0}, np.ones(2), torch.ones(2)):
        assert_collates_as_torch([[value]] * 3, torch.Tensor)


def test_pad_collate_follows_the_map_too(monkeypatch):
    monkeypatch.setitem(theirs.default_collate_fn_map, type(None), theirs.collate_str_fn)
    assert pad_collate([(np.ones(1), None), (np.ones(2), None)])[1] == (None, None)


def stacks_into_shared_memory(batch):
    return default_collate(batch).is_shared()


def test_only_torchs_workers_stack_into_shared_memory():
    tensors, options = torch.ones(2, 3), {"num_workers": 1, "collate_fn": stacks_into_shared_memory}
    assert list(torch.utils.data.DataLoader(tensors, 2, **options)) == [True]
    assert list(DataLoader(tensors, 2, worker_type="process", **options)) == [False]
