"""Our modules within torch's: training, saving and gradients."""

import copy
import io

import pytest
import torch
from nn_support import normal

from pyflame_vision import ValidationError, nn


def backbone(M=nn):
    return M.Sequential(M.Conv2d(2, 3, 1), M.BatchNorm2d(3), M.Flatten(), M.Linear(12, 4))


class Net(torch.nn.Module):
    def __init__(self, M=nn):
        super().__init__()
        self.backbone, self.head = backbone(M), torch.nn.Linear(4, 2)

    def forward(self, x):
        return self.head(self.backbone(x))


X = normal(5, 2, 2, 2)


def step(net, forward=None):
    optimiser = torch.optim.AdamW(net.parameters(), 0.1)
    (forward or net)(X).sum().backward()
    optimiser.step()


@pytest.mark.parametrize("mode", [Net.train, Net.eval, lambda net: net, copy.deepcopy])
def test_training_says_what_to_do(mode):
    with pytest.raises(NotImplementedError, match=r"torchvision's model.*requires_grad_\(False\)"):
        step(mode(Net()))


def test_so_does_training_through_a_part_or_with_a_new_layer():
    net = Net().train()
    with pytest.raises(NotImplementedError, match="being trained"):
        net.backbone[0].forward(X).sum().backward()
    net.backbone.requires_grad_(False)[3] = torch.nn.Linear(12, 4)
    with pytest.raises(NotImplementedError, match="being trained"):
        step(net)


@pytest.mark.parametrize(
    "freeze",
    [
        lambda net: net.backbone.requires_grad_(False),
        lambda net: [setattr(p, "requires_grad", False) for p in net.backbone.parameters()],
        lambda net: (net.requires_grad_(False), net.head.requires_grad_()),
        lambda net: [setattr(p, "requires_grad", "head" in k) for k, p in net.named_parameters()],
        lambda net: setattr(net, "forward", lambda x: net.head(torch.no_grad()(net.backbone)(x))),
    ],
)
def test_a_frozen_backbone_lets_the_head_train(freeze):
    net = Net()
    freeze(net)
    features, head = net.backbone(X), net.head.weight.clone()
    step(net.train())
    assert net.backbone(X).equal(features)
    assert not net.head.weight.equal(head)


def test_a_copy_stays_frozen():
    net = Net()
    net.backbone.requires_grad_(False)
    step(twin := copy.deepcopy(net))
    assert not twin.head.weight.equal(net.head.weight)


def test_inference_within_torch_needs_no_care():
    ours = backbone()
    parent = torch.nn.Sequential(ours, nn.ReLU()).to("cpu").float()
    assert sum(p.numel() for p in parent.parameters()) == sum(p.numel() for p in ours.parameters())
    assert (parent(X).numpy() == ours(X).relu().numpy()).all()
    assert torch.compile(parent, backend="eager")(X).equal(parent(X))
    with pytest.raises(ValidationError, match="not float64"):
        parent.double()
    with pytest.raises(NotImplementedError, match="only register_forward_hook"):
        ours.register_forward_pre_hook(print)


def reloaded(value, **options):
    torch.save(value, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), **options)


def test_the_parent_saves_and_loads_our_weights():
    net, other, theirs = Net(), Net(), Net(torch.nn).eval()
    other(X)
    state = reloaded(net.state_dict(), weights_only=True)
    assert list(state) == list(theirs.state_dict())
    other.load_state_dict(state)
    theirs.load_state_dict(net.state_dict())
    torch.testing.assert_close(theirs(X), net(X))
    for twin in (other, reloaded(net, weights_only=False), copy.deepcopy(net)):
        assert twin(X).equal(net(X))
    del state["backbone.0.bias"]
    state.update({"backbone.0.more": X, "backbone.3.bias": X})
    with pytest.raises(
        RuntimeError, match=r"(?s)Missing.*0\.bias.*Unexpected.*0\.more.*3\.bias is"
    ):
        other.load_state_dict(state)


def test_the_parents_parameters_are_ours():
    net, other = Net(), Net()
    held = list(net.parameters())
    net.load_state_dict(other.state_dict())
    torch.testing.assert_close(held, list(other.parameters()))
    average = torch.optim.swa_utils.AveragedModel(Net())
    average.update_parameters(net)
    assert average(X).equal(other(X))


def test_lightning_trains_a_head_and_its_checkpoint_holds_the_backbone(tmp_path):
    lightning = pytest.importorskip("lightning")

    class Lit(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.backbone, self.head = backbone(), torch.nn.Linear(4, 2)
            self.example_input_array = X

        forward = Net.forward

        def training_step(self, batch):
            return self(batch).sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    def fit(model):
        loader = torch.utils.data.DataLoader(X, 5)
        options = {"logger": False, "enable_progress_bar": False, "accelerator": "cpu"}
        lightning.Trainer(max_epochs=1, default_root_dir=tmp_path, **options).fit(model, loader)

    model = Lit()
    with pytest.raises(NotImplementedError, match="being trained"):
        fit(model)
    model.backbone.requires_grad_(False)
    fit(model)
    assert Lit.load_from_checkpoint(next(tmp_path.rglob("*.ckpt")))(X).equal(model(X))


@pytest.mark.parametrize("call", [backbone(), nn.functional.relu])
def test_an_input_that_requires_a_gradient(call):
    x = X.clone().requires_grad_()
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert call(x).equal(call(X))
    with pytest.raises(ValidationError, match="Keep torchvision") as error:
        call(x)
    assert "detach" not in str(error.value)
