"""Running a program with and without the accelerator."""

import collections
import contextlib
import random
import tempfile
import warnings
from unittest import mock

import numpy as np
import torch
from PIL import Image
from support import encoded, photo
from torchvision import tv_tensors

import pyflame_vision
from pyflame_vision._accelerator import session, stretches
from pyflame_vision._accelerator.ledger import Ledger, processes_in

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PHOTO = photo().resize((190, 150))


def jpeg(mode="RGB", **options):
    return encoded(PHOTO.convert(mode), **options)


def seen(value):
    """All that a program can tell about a result. It shares no code with the accelerator's own."""
    if isinstance(value, Image.Image):
        return type(value), value.mode, value.size, value.info, value.tobytes("raw", value.mode)
    if isinstance(value, torch.Tensor):
        marks = dict(vars(value)) if isinstance(value, tv_tensors.TVTensor) else None
        plain = value.as_subclass(torch.Tensor)
        form = type(value), value.dtype, value.shape, value.stride(), value.requires_grad, marks
        return *form, plain.detach().contiguous().numpy().tobytes()
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.strides, value.flags.writeable, value.tobytes()
    if isinstance(value, dict):
        return {key: seen(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value), [seen(item) for item in value]
    return value


def attempt(function, *arguments):
    try:
        return function(*arguments)
    except Exception as error:
        return type(error), str(error)


def outcome(program):
    for seed in (torch.manual_seed, np.random.seed, random.seed):
        seed(0)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # On small images its threads mostly wait for each other.
        try:
            result = seen(program())
        finally:
            torch.set_num_threads(threads)
    return result, seen(torch.get_rng_state()), {str(warning.message) for warning in warned}


class Calls:
    """What an accelerated block did, by the last part of each name."""

    def __init__(self):
        self.taken, self.reasons = collections.Counter(), collections.defaultdict(set)

    def read(self, folder):
        for _, rows in processes_in(folder):
            for row in rows:
                name = row.name.rpartition(".")[2]
                if row.reason:
                    self.reasons[name].add(row.reason)
                else:
                    self.taken[name] += row.calls

    @property
    def fused(self):
        return sum(count for name, count in self.taken.items() if "+" in name)

    @property
    def differences(self):
        return [r for reasons in self.reasons.values() for r in reasons if "another result" in r]


@contextlib.contextmanager
def accelerated(**options):
    calls = Calls()
    with tempfile.TemporaryDirectory() as folder, pyflame_vision.accelerate(**options):
        # Set afterwards, so that the short cuts which a report turns off are tested too.
        session.ledger = Ledger(folder)
        with mock.patch.object(
            stretches, "_MOST_PATIENCE", 1
        ):  # Tests call each chain a few times.
            yield calls
        calls.read(folder)


def assert_same(program, may_differ=False):
    """Also fails if only the accelerator's own comparison kept a result right."""
    want = outcome(program)
    with accelerated() as calls:
        got = outcome(program)
    is_same = got == want  # pytest would take minutes to show how two images differ.
    assert is_same, _place_of_difference(got, want)
    assert may_differ or not calls.differences
    return calls


def _place_of_difference(got, want):
    if isinstance(got, dict) and isinstance(want, dict):
        got, want = list(got.items()), list(want.items())
    if isinstance(got, list | tuple) and isinstance(want, list | tuple) and len(got) == len(want):
        index = next(i for i, pair in enumerate(zip(got, want, strict=True)) if pair[0] != pair[1])
        return f"[{index}]" + _place_of_difference(got[index], want[index])
    return f" {got!r:.200} != {want!r:.200}"
