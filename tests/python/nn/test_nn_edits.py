"""An edit takes effect or raises, a draw is not frozen, and plans share their memory."""

import collections
import copy
import dataclasses
import functools
import operator
import random
import subprocess
import sys
import warnings
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from nn_support import assert_within_range, normal, twins

import pyflame_vision
from pyflame_vision import ValidationError, _core, models, nn


@dataclasses.dataclass(slots=True)
class Settings:
    shift: float = 0


def with_attributes(M):
    class Net(M.Module):
        def __init__(self):
            super().__init__()
            self.fc = M.Linear(4, 2)
            self.array, self.tensor = np.ones(2, "f4"), torch.ones(2)
            self.config = {"steps": [1.0, (np.ones(1),)], "more": SimpleNamespace(t=1)}
            self.settings, self.queue = Settings(), collections.deque([1])
            self.unregistered = [M.LeakyReLU(0.5)]

        def forward(self, x):
            steps = self.config["steps"]
            y = self.fc(x) * torch.tensor(self.array) * self.tensor * steps[0] * len(steps)
            y = y * float(steps[1][0][0]) / self.config["more"].t + self.settings.shift
            return self.unregistered[0](y * sum(self.queue) - 99)

    return Net()


EDITS = [
    lambda m: [v.copy_(v * 0.5) for v in m.state_dict().values()],
    lambda m: m.state_dict()["fc.bias"].data.add_(1),
    lambda m: m.state_dict()["fc.weight"].T[1:].detach().zero_(),
    lambda m: torch._foreach_mul_(list(m.state_dict().values()), 2),
    lambda m: torch.add(normal(2), 1, out=m.state_dict()["fc.bias"]),
    torch.inference_mode()(lambda m: m.state_dict()["fc.bias"][0].data.fill_(3)),
    lambda m: operator.setitem(m.fc.weight[0], 1, 5.0),
    lambda m: [row.zero_() for row in m.fc.weight],
    lambda m: m.fc.weight.data.view(-1)[3:].mul_(2),
    lambda m: m.fc.weight.transpose(0, 1)[2].fill_(4),
    lambda m: torch.narrow(m.fc.weight, 1, 1, 2).neg_(),
    lambda m: torch.nn.init.constant_(m.fc.weight[1], 2),
    lambda m: torch.from_numpy(m.fc.weight.numpy()).zero_(),
    lambda m: m.array.fill(3),
    lambda m: m.tensor.data.mul_(3),
    lambda m: m.tensor.numpy().fill(2),
    lambda m: m.config["steps"].append(0),
    lambda m: operator.setitem(m.config["steps"], 0, 2),
    lambda m: m.config["steps"][1][0].fill(2),
    lambda m: setattr(m.config["more"], "t", 3),
    lambda m: setattr(m.settings, "shift", 3),
    lambda m: m.queue.append(1),
    lambda m: setattr(m.unregistered[0], "negative_slope", 0.25),
]


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
def test_an_edit_does_what_it_does_in_torch(edit):
    (ours, theirs), x = twins(with_attributes, nn), normal(3, 4)
    before = ours(x)
    edit(ours)
    edit(theirs)
    assert not ours(x).equal(before)
    torch.testing.assert_close(ours(x), theirs(x))


def with_indirect_settings(M):
    class Options:
        gain, table = 1, np.ones(1)

        def scaled(self, x):
            return x * self.gain * float(self.table[0])

    class Constants:
        shift = 0

    class Net(M.Module):
        temperature = 1

        def __init__(self):
            super().__init__()
            self.scaled, self.constants, self.look_up = Options().scaled, Constants, {"k": 1}.get
            self.times = functools.partial(lambda x, by: x * by, by=1)

        def forward(self, x):
            y = self.times(self.scaled(x)) * self.look_up("k")
            return y / self.temperature + self.constants.shift

    return Net()


@pytest.mark.parametrize(
    "edit",
    [
        lambda m: setattr(type(m), "temperature", 2),
        lambda m: setattr(m.constants, "shift", 2),
        lambda m: setattr(m.scaled.__self__, "gain", 2),
        lambda m: setattr(type(m.scaled.__self__), "gain", 2),
        lambda m: m.scaled.__self__.table.fill(2),
        lambda m: m.look_up.__self__.update(k=2),
        lambda m: m.times.keywords.update(by=2),
    ],
)
def test_an_edit_behind_a_class_a_method_or_a_partial(edit):
    ours, theirs, x = with_indirect_settings(nn), with_indirect_settings(torch.nn), normal(3, 4)
    before = ours(x)
    edit(ours)
    edit(theirs)
    assert not ours(x).equal(before)
    torch.testing.assert_close(ours(x), theirs(x))


PROGRAM = """
import numpy as np, torch, edited_settings
from edited_settings import scaled
SHIFT, TABLE, OPTIONS, squash = 0, np.ones(1), {"k": 1}, torch.nn.functional.tanh

def build(M):
    global ACTIVATION
    divisor, ACTIVATION = 1, M.LeakyReLU(0.5)

    class Net(M.Module):
        def forward(self, x):
            y = squash(scaled(x)) * float(TABLE[0]) * sum(OPTIONS[k] for k in "k") / divisor
            return ACTIVATION(y + SHIFT + edited_settings.BIAS + self.unread)

        def divide(self):
            nonlocal divisor
            divisor = 2

    Net.unread = 0
    return Net()
"""


@pytest.fixture
def program(tmp_path, monkeypatch):
    """A script's `build`, beside a module of settings that it imports."""
    (tmp_path / "edited_settings.py").write_text("GAIN, BIAS = 1, 0\nscaled = lambda x: x * GAIN")
    monkeypatch.syspath_prepend(tmp_path)
    exec(PROGRAM, script := {"__name__": "script"})
    yield script
    del sys.modules["edited_settings"]


@pytest.mark.parametrize(
    "edit",
    [
        "SHIFT = 2",
        "TABLE.fill(2)",
        "OPTIONS['k'] = 2",
        "ACTIVATION.negative_slope = 0.25",
        "edited_settings.BIAS = 2",
        "edited_settings.GAIN = 2",
        "scaled = lambda x: x * 3",
        "squash = torch.nn.functional.relu",
        "model.divide()",
    ],
)
def test_an_edit_to_a_global_or_a_closure(program, edit):
    program["model"] = model = program["build"](nn)
    x = normal(3, 4)
    before = model(x)
    exec(edit, program)
    assert not model(x).equal(before)
    torch.testing.assert_close(model(x), model.forward(x))


def test_a_global_that_is_only_named_like_an_attribute_is_no_edit(program, monkeypatch):
    plans, make_plan, model = [], _core.make_plan, program["build"](nn)
    monkeypatch.setattr(_core, "make_plan", lambda *a: plans.append(a) or make_plan(*a))
    for program["unread"] in range(3):
        model(normal(3, 4))
    assert len(plans) == 1


def test_a_view_that_is_kept_goes_on_working():
    layer, x = nn.Linear(2, 1, bias=False), torch.ones(2)
    with warnings.catch_warnings(action="ignore"):
        views = layer.state_dict()["weight"], torch.from_numpy(layer.weight.numpy())
    for value, view in enumerate(views * 2):
        view.fill_(value)
        assert layer(x).item() == 2 * value


def test_a_state_dict_is_edited_and_loaded_again_and_again():
    layer = nn.Linear(1, 1)
    state = layer.state_dict()
    for value in (1, 2):
        state["bias"][0] = value
        layer.load_state_dict(state)
        assert layer(torch.zeros(1)).item() == value
    assert f"{state['bias'][0]:.1f}" == "2.0"


def test_an_edit_that_cannot_reach_the_model_raises():
    layer = nn.Linear(2, 2)
    old = layer.state_dict()["weight"]
    for view in (old.numpy(), np.asarray(layer.weight[0]), np.asarray(layer.weight)):
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 1
    layer.weight.zero_()
    assert old.any()
    with pytest.raises(ValidationError, match="Take it again"):
        old.add_(1)
    pyflame_vision.set_tensor_type("pyflame_vision")
    try:
        with pytest.raises(ValueError, match="read-only"):
            layer.weight[0][1] = 1
    finally:
        pyflame_vision.set_tensor_type("auto")


def test_copies_of_a_state_dict_are_plain_and_apart():
    layer = nn.Linear(2, 2)
    bias = layer.state_dict()["bias"]
    for each in (bias.clone(), copy.deepcopy(bias), bias * 1):
        assert type(each.zero_()) is torch.Tensor
    assert layer.bias.numpy().all()


def test_looking_is_no_edit(monkeypatch):
    plans, make_plan, model = [], _core.make_plan, with_attributes(nn)
    monkeypatch.setattr(_core, "make_plan", lambda *a: plans.append(a) or make_plan(*a))
    model.tensor[0], model.history, kept = np.nan, [], []
    for _ in range(3):
        model(normal(3, 4))
        kept += model.state_dict(), model.fc.weight[0], model.fc.bias.numpy(), torch.rand(1)
        model.history.append("forward does not read this")
    assert len(plans) == 1
    reference = weakref.ref(model)
    del model
    assert reference() is None


GENERATOR = np.random.default_rng(0)


@pytest.mark.parametrize(
    "draw",
    [
        lambda m: torch.randn(4),
        lambda m: np.random.rand(4),
        lambda m: random.random(),
        lambda m: m.generators["numpy"].normal(size=4),
        lambda m: m.generators["python"].random(),
        lambda m: torch.rand(4, generator=m.generators["torch"]),
        lambda m: GENERATOR.random(),
        lambda m: np.random.default_rng().random(),
    ],
)
def test_each_call_draws_anew(draw):
    class Noisy(nn.Module):
        def forward(self, x):
            return x + draw(self)

    model = nn.Sequential(Noisy())
    model[0].generators = {
        "numpy": np.random.default_rng(0),
        "python": random.Random(0),
        "torch": torch.Generator(),
    }
    assert len({model(torch.zeros(4))[0].item() for _ in range(4)}) == 4


@pytest.mark.parametrize("M", [nn, torch.nn])
def test_the_draws_are_torchs(M):
    class Noisy(M.Module):
        def forward(self, x):
            return x + torch.randn(4)

    model = nn.Sequential(Noisy())
    torch.manual_seed(0)
    got = [model(torch.zeros(4)) for _ in range(3)]
    torch.manual_seed(0)
    assert_within_range(torch.stack(got), torch.stack([torch.randn(4) for _ in range(3)]), 0)


@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v3_small"])
def test_what_one_plan_leaves_in_the_arena_does_not_reach_another(name):
    model, x = models.get_model(name), normal(1, 3, 37, 45)
    want = model(x)
    model(torch.full((3, 3, 64, 64), torch.nan))
    assert model(x).equal(want)


ARENA = """
import numpy as np
from pyflame_vision import nn
def resident(): return int(open("/proc/self/statm").read().split()[1])
model = nn.Sequential(nn.Conv2d(1, 64, 1), nn.MaxPool2d(2), nn.AdaptiveAvgPool2d(1))
x, start = np.ones((24, 1, 96, 96), "f4"), resident()
model(x)
one = resident() - start
for batch in range(17, 24): model(x[:batch])
assert resident() - start < 1.5 * one
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_plans_share_one_arena():
    subprocess.run([sys.executable, "-c", ARENA], check=True)
