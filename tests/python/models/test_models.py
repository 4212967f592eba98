"""The architectures against torchvision's."""

import functools

import pytest
import torch
import torchvision
from nn_support import assert_within_range, normal, randomised
from ops_support import every_target

from pyflame_vision import ValidationError, models, nn


def oracle(make, *arguments, **options):
    with torch.device("meta"):  # Drawing the weights twice would take most of the time.
        model = make(*arguments, **options)
    model = randomised(model.to_empty(device="cpu")).requires_grad_(False)
    # With each norm's statistics near its input's, deep models keep their signal.
    for norm in (m for m in model.modules() if isinstance(m, torch.nn.BatchNorm2d)):
        norm.register_forward_pre_hook(settle_once)
    return model


def settle_once(norm, inputs):
    norm.running_var *= inputs[0].square().mean()
    norm.running_mean *= inputs[0].std()
    norm.weight *= 0.7
    norm._forward_pre_hooks.clear()


def check(ours, theirs, *shape):
    x = normal(*shape) * torch.linspace(0.5, 2, shape[0]).view(-1, 1, 1, 1)
    want = theirs(x)
    state = theirs.state_dict()
    assert [(k, v.shape) for k, v in ours.named_parameters()] == [
        (k, v.shape) for k, v in theirs.named_parameters()
    ]
    ours.load_state_dict(state)
    got = ours(x)
    assert (got[0] - got[1]).abs().max() > 5e-3 * (got.max() - got.min()), "the input must matter"
    assert_within_range(got, want, 1e-4)


HUGE = ("vit_l_16", "vit_l_32", "vit_h_14", "convnext_large")


@pytest.mark.parametrize("name", models.list_models(exclude=HUGE))
def test_logits(name):
    size = {"vit_b_16": 80, "vit_b_32": 96}.get(name)
    options = {"image_size": size} if size else {}
    theirs = oracle(torchvision.models.get_model, name, **options)
    check(models.get_model(name, **options), theirs, 2, 3, size or 97, size or 75)


@pytest.mark.parametrize("name", HUGE)
def test_logits_of_the_largest_with_their_blocks_tied(name):
    """All their weights would take gigabytes, so each stage repeats its first block."""
    options = {"image_size": 3 * int(name[-2:])} if name.startswith("vit") else {}

    def tied(library):
        model = library.get_model(name, **options)
        assert sum(p.numel() for p in model.parameters()) > 190e6
        for stage in [model.encoder.layers] if options else model.features[1::2]:
            for index in range(len(stage)):
                stage[index] = stage[0]
        return model

    ours, size = tied(models), options.get("image_size", 45)
    check(ours, oracle(tied, torchvision.models), 2, 3, size, size)


@pytest.mark.parametrize("name", models.list_models())
def test_parameter_counts_are_the_published_ones(name):
    weights = models.get_model_weights(name).DEFAULT
    options = {"image_size": 518} if name == "vit_h_14" else {}
    count = sum(p.numel() for p in models.get_model(name, **options).parameters())
    assert count == weights.meta["num_params"]


def frozen_norm(M):
    return functools.partial(M.BatchNorm2d, eps=0.01)


@pytest.mark.parametrize(
    "make",
    [
        lambda L, M: L.resnet50(replace_stride_with_dilation=[False, True, True], num_classes=7),
        lambda L, M: L.ResNet(L.resnet.BasicBlock, [1, 2, 1, 1], norm_layer=frozen_norm(M)),
        lambda L, M: L.mobilenet_v2(width_mult=0.35),
        lambda L, M: L.mobilenet_v3_small(width_mult=1.25, reduced_tail=True, dilated=True),
        lambda L, M: L.EfficientNet(
            [L.efficientnet.MBConvConfig(4, 5, 2, 20, 30, 2, 1.1, 1.2)], 0.1
        ),
        lambda L, M: L.ConvNeXt([L.convnext.CNBlockConfig(12, 20, 2)]),
        lambda L, M: L.VisionTransformer(42, 14, 2, 3, 24, 50, representation_size=9),
    ],
)
@every_target
def test_options(make):
    check(make(models, nn), oracle(make, torchvision.models, torch.nn), 2, 3, 42, 42)


@pytest.mark.parametrize("name", ["resnet18", "efficientnet_b0", "mobilenet_v3_small"])
def test_state_dicts_go_to_torch(name):
    ours, theirs = models.get_model(name), torchvision.models.get_model(name).eval()
    assert list(ours.state_dict()) == list(theirs.state_dict())
    theirs.load_state_dict(ours.state_dict())
    assert_within_range(ours(normal(1, 3, 64, 64)), theirs(normal(1, 3, 64, 64)).detach(), 1e-4)


@pytest.mark.parametrize("M", [nn, torch.nn])
def test_swapping_the_head(M):
    model, x = models.resnet18(), normal(2, 3, 40, 40)
    assert model(x).shape == (2, 1000)
    head = model.fc = M.Linear(model.fc.in_features, 10)
    logits = model(x)
    features = model.remove_fc()(x)
    assert_within_range(logits, head(features).detach())
    assert_within_range(nn.Sequential(*list(model.children())[:-1])(x).flatten(1), features)
    assert_within_range(model.forward_features(x)[-1].mean((2, 3)), features)


@pytest.mark.parametrize(
    ("name", "shapes", "width"),
    [
        ("resnet50", [(256, 56, 56), (512, 28, 28), (1024, 14, 14), (2048, 7, 7)], 2048),
        (
            "mobilenet_v2",
            [(16, 112, 112), (24, 56, 56), (32, 28, 28), (96, 14, 14), (1280, 7, 7)],
            1280,
        ),
        ("convnext_tiny", [(96, 56, 56), (192, 28, 28), (384, 14, 14), (768, 7, 7)], 768),
        ("vit_b_16", [(197, 768)], 768),
    ],
)
def test_shapes_without_computing(name, shapes, width):
    model, spec = models.get_model(name), nn.TensorSpec((5, 3, 224, 224))
    assert model(spec) == nn.TensorSpec((5, 1000))
    assert [each.shape[1:] for each in model.forward_features(spec)] == shapes
    assert model.remove_fc()(spec).shape == (5, width)


def test_the_summary_and_the_plan():
    model = models.resnet18()
    assert model.summary().splitlines()[-1].split() == [
        "total",
        "ResNet",
        "(1,",
        "1000)",
        "11,689,512",
    ]
    assert "(fc): Linear(in_features=512, out_features=1000, bias=True)" in repr(model)
    assert "im2patch" in models.VisionTransformer(32, 16, 1, 1, 8, 8).explain((1, 3, 32, 32))


def test_a_transformer_names_the_size_it_needs():
    with pytest.raises(ValidationError, match=r"must be \[N, 3, 224, 224\]"):
        models.vit_b_32()(normal(1, 3, 256, 256))


@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v3_small", "convnext_tiny"])
def test_an_image_without_a_batch_axis_is_named(name):
    model = models.get_model(name)
    for method in (model, model.forward_features):
        with pytest.raises(ValueError, match=r"got \[3, 64, 64\]; for one image, give image\[None"):
            method(nn.TensorSpec((3, 64, 64)))


def test_a_subclass_may_override_forward_impl():
    class Doubled(models.ResNet):
        def _forward_impl(self, x):
            return super()._forward_impl(x) * 2

    plain = models.resnet18().eval()
    doubled = Doubled(models.resnet.BasicBlock, [2, 2, 2, 2]).eval()
    doubled.load_state_dict(plain.state_dict())
    image = torch.rand(1, 3, 32, 32)
    assert plain(image).abs().max() > 0
    assert torch.equal(doubled(image), plain(image) * 2)


@pytest.mark.parametrize("stage", [(6, 5, 1, 16, 16, 1), (1, 3, 2, 16, 24, 2)])
def test_mbconv_alone(stage):
    theirs = torchvision.models.efficientnet
    want = theirs.MBConv(theirs.MBConvConfig(*stage), 0.1, torch.nn.BatchNorm2d).eval()
    block = models.MBConv(models.MBConvConfig(*stage), 0.1).eval()
    block.load_state_dict(want.state_dict())
    batch = torch.rand(2, 16, 9, 9, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        torch.testing.assert_close(block(batch), want(batch))
    assert type(models.EfficientNet([models.MBConvConfig(*stage)], 0).features[1][0]) is type(block)
