"""Modules of one's own, their state, and when they plan again."""

import copy
import operator
import pickle
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from nn_support import assert_within_range, normal, randomised, twins

import pyflame_vision
from pyflame_vision import ValidationError, _core, nn

EXPRESSIONS = [
    lambda x: (2 - x) / 3 + x.mean((2, 3), keepdim=True) * -x,
    lambda x: x.permute(0, 2, 3, 1).reshape(2, -1, 6)[:, 1::3, None, -2].unsqueeze(0).squeeze(),
    lambda x: torch.cat([x[..., :2], x.sigmoid(), x[:1].expand(2, -1, -1, -1)], -1),
    lambda x: (x.flatten(2) @ x.flatten(2).transpose(1, 2)).softmax(1).mean(0),
    lambda x: torch.flatten(torch.relu(x), 1).mean() + torch.ones(3),
    lambda x: sum(
        a * b[:, :2, :, None] for a, b in zip(x.chunk(3, 1), x.unbind(3)[:3], strict=True)
    ),
    lambda x: x.view(x.size(0), 3, 2, 20).transpose(1, 2).contiguous().view(4, -1).tanh(),
    lambda x: x[:1, :1].squeeze((0, -1)).clone() + x.mean(()),
    lambda x: torch.cat([x, *x[:0].chunk(2)]),
    lambda x: x,
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
@pytest.mark.parametrize("after_conv", [False, True])
def test_tensor_methods(expression, after_conv):
    def make(M):
        class Net(M.Module):
            def __init__(self):
                super().__init__()
                self.first = M.Conv2d(6, 6, 1) if after_conv else M.Identity()

            def forward(self, x):
                return expression(self.first(x))

        return Net()

    ours, theirs = twins(make, nn)
    assert_within_range(ours(normal(2, 6, 4, 5)), theirs(normal(2, 6, 4, 5)))


def two_headed(M):
    class Net(M.Module):
        def __init__(self):
            super().__init__()
            self.token = M.Parameter(torch.zeros(1, 4))
            self.register_buffer("offset", torch.zeros(4))
            self.heads = M.ModuleList([M.Linear(4, 4), M.Linear(4, 2)])
            self.relu = M.ReLU(inplace=True)

        def forward(self, x, y, scale=1):
            z = self.heads[0](x + self.token.expand(len(x), -1)) - self.offset
            self.relu(z)
            z *= scale
            return {"features": z, "more": [self.heads[1](z + y), "text"]}

    return Net()


def test_many_inputs_and_outputs():
    ours, theirs = twins(two_headed, nn)
    x, y = normal(3, 4), normal(3, 4, seed=2)
    for arguments in ((x, x), (x, y), (x, y, 3), (x[:1], y)):
        got, want = ours(*arguments), theirs(*arguments)
        assert got["more"].pop() == want["more"].pop()
        torch.testing.assert_close(got, want)
    assert list(ours.state_dict()) == list(theirs.state_dict())
    theirs.load_state_dict(ours.state_dict())


def test_results_are_in_the_inputs_framework_and_never_overwritten():
    layer, x = nn.Linear(4, 2), normal(3, 4)
    first = layer(x)
    kept = first.clone()
    for given in (x * 2, x.numpy().astype(np.float64)[::-1], pyflame_vision.Tensor(x)):
        assert type(layer(given)) is type(given)
    assert first.equal(kept)
    assert layer.forward(x).equal(kept)


def small():
    return nn.Sequential(nn.Conv2d(2, 3, 1), nn.BatchNorm2d(3), nn.Flatten(), nn.Linear(12, 2))


def test_it_plans_once_for_each_shape(monkeypatch):
    plans, make_plan, model = [], _core.make_plan, small()
    monkeypatch.setattr(_core, "make_plan", lambda *a: plans.append(a) or make_plan(*a))
    for batch in (1, 2, 1, 2):
        model(normal(batch, 2, 2, 2))
        small()  # Other modules' changes do not count.
    assert len(plans) == 2


CHANGES = [
    lambda m: m[0].weight.data.fill_(0.5),
    lambda m: operator.imul(m[0].weight, 2),
    lambda m: m[1].running_mean.copy_(torch.ones(3)),
    lambda m: m[3].bias.__setitem__(0, 7),
    lambda m: torch.nn.init.constant_(m[3].weight, 2),
    lambda m: setattr(m[1], "eps", 3),
    lambda m: setattr(m[0], "bias", None),
    lambda m: m.__setitem__(-1, nn.Linear(12, 2)),
    lambda m: m.append(nn.Sigmoid()),
    lambda m: m.load_state_dict(small().state_dict()),
]


@pytest.mark.parametrize("change", CHANGES)
def test_any_change_takes_effect(change):
    model, x = small(), normal(1, 2, 2, 2)
    before = model(x)
    change(model)
    assert not model(x).equal(before)
    assert model(x).equal(copy.deepcopy(model)(x))
    assert model(x).equal(pickle.loads(pickle.dumps(model))(x))


def test_weights_cannot_change_behind_its_back():
    source, layer = np.ones((1, 2), np.float32), nn.Linear(2, 1, bias=False)
    layer.weight = nn.Parameter(source)
    source[:] = 5
    assert layer(np.ones(2, np.float32)).item() == 2
    with pytest.raises(ValueError, match="read-only"):
        layer.weight.numpy()[:] = 0


def test_torchs_layers_work_within_ours_and_their_changes_are_seen():
    M = torch.nn
    head = M.Sequential(
        M.Conv2d(2, 4, 1),
        M.BatchNorm2d(4),
        M.ReLU6(),
        M.MaxPool2d(2),
        M.AdaptiveAvgPool2d(1),
        M.Flatten(),
        M.Dropout(),
        M.LayerNorm(4),
        M.GELU(),
        M.Linear(4, 3),
        M.Softmax(1),
    )
    model, x = nn.Sequential(randomised(head).train()), normal(2, 2, 4, 4)
    for change in (lambda: None, head[9].weight.data.neg_, lambda: head.__setitem__(8, M.SiLU())):
        change()
        assert_within_range(model(x), head(x).detach())
    assert list(model.state_dict()) == [f"0.{key}" for key in head.state_dict()]
    with pytest.raises(NotImplementedError, match="softplus"):
        nn.Sequential(M.Softplus())(x)


def test_hooks_see_real_tensors():
    model, x, seen = small(), normal(1, 2, 2, 2), []
    model(x)
    handle = model[0].register_forward_hook(
        lambda module, inputs, output: seen.append((*inputs, output))
    )
    model(x)
    handle.remove()
    torch.testing.assert_close(seen, [(x, model[0](x))])


def test_many_threads_run_one_model():
    model = nn.Sequential(nn.Conv2d(32, 32, 3), nn.SiLU(), nn.Conv2d(32, 8, 1))
    inputs = [normal(1, 32, 30 + i % 3, 30, seed=i) for i in range(48)]
    with ThreadPoolExecutor(8) as pool:
        got = list(pool.map(model, inputs))
    pyflame_vision.set_num_threads(1)
    torch.testing.assert_close(got, list(map(model, inputs)), rtol=0, atol=0)


def test_a_state_dict_that_does_not_fit_is_named_and_changes_nothing():
    model, state = small(), small().state_dict()
    before = model.state_dict()
    for change, message in (
        ({"3.weight": torch.zeros(5, 12)}, r"3.weight is .5, 12. but must be .2, 12."),
        ({"extra": torch.zeros(1)}, "unexpected keys: extra"),
    ):
        with pytest.raises(RuntimeError, match=message):
            model.load_state_dict({**state, **change})
    del state["0.bias"], state["1.num_batches_tracked"]
    with pytest.raises(ValidationError, match=r"missing keys: 0\.bias$"):
        model.load_state_dict(state)
    torch.testing.assert_close(model.state_dict(), before)
    assert model.load_state_dict(state, strict=False) == (["0.bias"], [])


@pytest.mark.parametrize(
    "ask", [nn.Module.train, nn.Module.requires_grad_, lambda m: m[0].weight.requires_grad_()]
)
def test_asking_to_train_says_what_to_do(ask):
    with pytest.raises(NotImplementedError, match=r"only infer.*load_state_dict"):
        ask(small().eval().to("cpu").train(False))


def test_a_forward_that_looks_at_numbers_is_told_why_it_cannot():
    class Branching(nn.Module):
        def forward(self, x):
            return x if x.mean() > 0 else -x

    with pytest.raises(TypeError, match="traced once"):
        Branching()(normal(3))
    with pytest.raises(TypeError, match=r"must hold floats.*transforms"):
        nn.ReLU()(torch.zeros(3, dtype=torch.uint8))


def test_a_read_only_view_is_copied_too():
    source = np.ones(2, np.float32)
    parameter = nn.Parameter(np.broadcast_to(source, (2,)))
    source[:] = 5
    assert parameter.numpy().tolist() == [1, 1]


def test_arithmetic_in_place_changes_the_parameter_itself():
    parameter = same = nn.Parameter([1.0, 2.0])
    same += 3
    same *= 4
    same -= np.array([0, 2])
    same /= 2
    assert parameter.numpy().tolist() == [8, 9]


def test_forward_may_look_at_a_parameters_numbers():
    def make(M):
        class Net(M.Module):
            def __init__(self):
                super().__init__()
                self.register_buffer("mask", torch.tensor([0.0, 1, 2]))
                self.register_buffer("gain", torch.zeros(1))

            def forward(self, x):
                y = x * (self.mask == 0) + x * (self.mask != self.gain) * 2 + x * (self.mask > 1)
                return y * float(self.gain) if self.gain else y

        return Net()

    ours, theirs, x = make(nn), make(torch.nn), normal(3)
    for gain in (0, 2):
        ours.gain.fill_(gain)
        theirs.gain.fill_(gain)
        assert ours(x).equal(theirs(x))


def scaled(M):
    class Scaled(M.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("scale", torch.ones(1), persistent=False)

        def forward(self, x):
            return x * self.scale

    return Scaled()


@pytest.mark.parametrize("M", [nn, torch.nn])
def test_a_buffer_that_is_not_persistent_is_watched_but_not_saved(M):
    model, x = nn.Sequential(scaled(M)), torch.ones(1)
    assert model(x).item() == 1
    model[0].scale.fill_(2)
    assert model(x).item() == 2
    model[0].scale = torch.full((1,), 3.0)
    assert copy.deepcopy(model)(x).item() == model(x).item() == 3
    assert [name for name, _ in model.named_buffers()] == ["0.scale"]
    assert not model.state_dict()
    assert model.load_state_dict({}) == ([], [])


def test_settings_and_hooks_of_torchs_layers_are_watched():
    model, x = nn.Sequential(torch.nn.LeakyReLU(0.25)), -torch.ones(1)
    assert model(x).item() == -0.25
    model[0].negative_slope = 0.5
    assert model(x).item() == -0.5
    model[0].register_forward_hook(lambda module, inputs, output: output * 4)
    assert model(x).item() == -2


def test_a_mask_of_bools_is_not_taken_for_numbers():
    module, mask = nn.Module(), torch.ones(2, 2).tril().bool()
    with pytest.raises(ValidationError, match="0 and -inf for attention"):
        module.register_buffer("mask", mask)
    module.register_buffer("mask", torch.zeros(2, 2))
    with pytest.raises(ValidationError, match="0 and -inf for attention"):
        module.load_state_dict({"mask": mask})
    theirs = torch.nn.Module()
    theirs.register_buffer("mask", ~mask)
    nn.Sequential(theirs).load_state_dict({"0.mask": mask})
    assert theirs.mask.equal(mask)


def module_of(forward, M=nn):
    return type("Net", (M.Module,), {"forward": lambda self, x: forward(x * 1, M)})()


def changed(part, other):
    part += 1
    return other


@pytest.mark.parametrize(
    "forward",
    [
        lambda x, M: changed(M.Identity()(x), x),
        lambda x, M: M.Sequential(M.Dropout(0), M.ReLU(inplace=True))(x) + x,
        lambda x, M: changed(x.contiguous(), x),
        lambda x, M: changed(x.clone(), x),
        lambda x, M: changed(*x.chunk(2, 2)),
        lambda x, M: changed(x[..., ::2], x[..., 1::2]),
        lambda x, M: changed(x.transpose(0, 1).flatten(), x),
        lambda x, M: changed((y := x.transpose(0, 1)).contiguous(), y),
        lambda x, M: changed(y := x.flatten(), y).view(x.shape),
    ],
)
def test_operations_in_place_mean_what_they_do_in_torch(forward):
    x = normal(2, 3, 4)
    assert module_of(forward)(x).equal(module_of(forward, torch.nn)(x))


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.view(-1),
        lambda x: x.flatten(start_dim=1),
        lambda x: x.permute(2, 0, 1)[1:],
        lambda x: x.transpose(0, -1).unsqueeze(0),
        lambda x: x.expand(1, -1, -1, -1).squeeze(),
        lambda x: x[0, 1, 2],
        lambda x: torch.flatten(x),
        nn.Flatten(),
        nn.Permute([0, 2, 1]),
    ],
)
def test_a_change_through_a_view_is_refused_and_not_lost(view):
    for forward in (lambda x, _: changed(view(x), x), lambda x, _: changed(x, view(x))):
        with pytest.raises(ValidationError, match="another view of its numbers"):
            module_of(forward)(normal(2, 3, 4))


@pytest.mark.parametrize(
    ("forward", "error", "message"),
    [
        (lambda x, _: x * (x == x.relu()), TypeError, "traced once"),
        (lambda x, _: x * (x != np.float32(0)), TypeError, "traced once"),
        (lambda x, _: SimpleNamespace(logits=x), TypeError, "got a SimpleNamespace"),
        (lambda x, _: operator.setitem(x, 0, 1), TypeError, "join the parts with cat"),
        (lambda x, _: operator.iadd(x.mean(0), x), ValidationError, r"place of \[3\]"),
        (lambda x, _: x.cumsum(0), AttributeError, "has no cumsum; it has add, chunk"),
        (lambda x, _: x.softmax(None), TypeError, "give dim"),
        (lambda x, _: x.chunk(0), ValidationError, "must be positive"),
        (lambda x, _: x.squeeze(2), ValidationError, "has no axis 2"),
        (lambda x, M: M.MaxPool2d(3, padding="same"), ValidationError, "one number or two"),
        (lambda x, M: M.ReLU().to(np.float32).half(), ValidationError, "not float16"),
        (lambda x, M: M.ReLU().cuda(), ValidationError, "not cuda"),
    ],
)
def test_what_cannot_be_done_is_explained(forward, error, message):
    with pytest.raises(error, match=message):
        module_of(forward)(normal(2, 3))
