"""Named weights, presets, downloads and `build`. torchvision's models stand in as constructors."""

import hashlib
import io as streams
import json
import pickle

import huggingface_hub
import pytest
import torch
import torchvision.models as theirs
from dataset_support import server  # noqa: F401
from support import assert_close, noise, photo, run_python

from pyflame_vision import ValidationError, datasets, io, models
from pyflame_vision._hub.repository import HubError
from pyflame_vision._loader.batches.native import NativeRequest
from pyflame_vision.models import _registry
from pyflame_vision.models._pretrained import architecture_of, build

FAMILIES = [name for name in models.__all__ if name.endswith("_Weights")]
R18, VIT = models.ResNet18_Weights, models.ViT_B_16_Weights


@pytest.mark.parametrize("name", FAMILIES)
def test_the_table_is_torchvisions(name):
    ours, want = getattr(models, name), getattr(theirs, name)
    assert theirs.get_model_weights(architecture_of(ours)) is want
    assert list(ours.__members__) == list(want.__members__)
    for key, member in ours.__members__.items():
        assert (repr(member), member.url) == (repr(want[key]), want[key].url)
        assert member.meta == {field: want[key].meta[field] for field in member.meta}
        assert repr(member.transforms()) == repr(want[key].transforms())
        assert models.get_weight(f"{name}.{key}") is member
        assert ours.verify(want[key]) is ours.verify(key) is member
        assert pickle.loads(pickle.dumps(member)) is member
        assert pickle.loads(pickle.dumps(member.value)) == member.value


@pytest.mark.parametrize("name", ["ResNet50_Weights.DEFAULT", "EfficientNet_B0_Weights.DEFAULT"])
def test_presets(name, tmp_path):
    ours = pickle.loads(pickle.dumps(models.get_weight(name).transforms(crop_size=200)))
    want = theirs.get_weight(name).transforms(crop_size=200)
    levels = (2 / 255 / 0.224 + 1e-5, 0.3 / 255 / 0.224)
    for image in (photo(), noise(3, 90, 120), noise(2, 3, 300, 270), noise(3, 90, 120) / 255):
        assert_close(ours(image), want(image), levels)
    photo().save(tmp_path / "a.png")
    opened = ours(io.open_image(tmp_path / "a.png"))
    assert isinstance(opened, torch.Tensor)
    assert torch.equal(opened, ours(photo()))


def test_a_preset_takes_the_native_batch_path(image_folder):
    dataset = datasets.ImageFolder(image_folder, transform=R18.DEFAULT.transforms())
    assert NativeRequest.of(dataset, [0, 1]) is not None
    assert torch.equal(next(iter(datasets.DataLoader(dataset, 2)))[0][1], dataset[1][0])


class Recorder:
    def __init__(self, **options):
        self.options = options

    def load_state_dict(self, state):
        if "bad" in state:
            raise ValidationError("unexpected key 'bad'")
        self.state = state


@pytest.fixture
def served(server, tmp_path, monkeypatch):  # noqa: F811
    """Points ResNet-18's weights at the loopback server. Gives the file's name and its folder."""
    buffer = streams.BytesIO()
    torch.save({"fc.weight": torch.ones(7, 2)}, buffer)
    name = f"resnet18-{hashlib.sha256(buffer.getvalue()).hexdigest()[:8]}.pth"
    server.pages[name] = buffer.getvalue()
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(R18.DEFAULT.value, "url", server.url + name)
    return name, tmp_path / "hub" / "checkpoints"


def test_an_enum_downloads_once_into_torchs_cache(served, server, capsys):  # noqa: F811
    name, folder = served
    for weights in (R18.DEFAULT, "DEFAULT", theirs.ResNet18_Weights.DEFAULT, R18.DEFAULT.value):
        assert build(R18, Recorder, weights, True, {}).options == {"num_classes": 7}
    with pytest.warns(UserWarning, match="IMAGENET1K_V1"):
        assert "fc.weight" in build(R18, Recorder, None, True, {"pretrained": True}).state
    assert server.requests == [f"/{name}"]
    assert [path.name for path in folder.iterdir()] == [name]
    assert "100%" in capsys.readouterr().err
    code = """
        import sys
        from pyflame_vision import models
        print(models.load_weights(sys.argv[1])["fc.weight"].shape)
        assert not {"torch", "huggingface_hub", "urllib.request"} & set(sys.modules)
    """
    assert "(7, 2)" in run_python(code, R18.DEFAULT.url)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("name", "checks"), [("best.pth", True), ("m-20240115.pth", True), ("m-deadbeef.pth", False)]
)
def test_urls_that_end_alike_do_not_share_a_file(served, server, name, checks):  # noqa: F811
    served[1].mkdir(parents=True)
    torch.save({"bias": torch.zeros(1)}, served[1] / name)  # As torch leaves a third URL's.
    for run in (1, 2, 1):
        buffer = streams.BytesIO()
        torch.save({"bias": torch.full((1,), run)}, buffer)
        server.pages[f"{run}/{name}"] = buffer.getvalue()
        state = models.load_weights(f"{server.url}{run}/{name}", progress=False, check_hash=checks)
        assert state["bias"].item() == run
    assert server.requests == [f"/1/{name}", f"/2/{name}"]


@pytest.mark.parametrize("page", [b"<!DOCTYPE html><html>Sign in</html>", b'{"error": 401}', b""])
def test_a_page_is_not_kept_as_weights(served, server, page):  # noqa: F811
    server.pages["best.pth"] = page
    with pytest.raises(OSError, match=r"best\.pth.*not weights"):
        models.load_weights(server.url + "best.pth", progress=False)
    server.pages["best.pth"] = server.pages[served[0]]
    assert list(models.load_weights(server.url + "best.pth", progress=False)) == ["fc.weight"]


def test_a_wrong_download_is_not_kept(served, server, capsys):  # noqa: F811
    name, folder = served
    server.pages[name] += b"x"
    with pytest.raises(RuntimeError, match=f"{name}.*SHA-256"):
        R18.DEFAULT.get_state_dict(progress=False)
    assert list(folder.iterdir()) == []
    assert capsys.readouterr().err == ""
    assert list(R18.DEFAULT.get_state_dict(check_hash=False)) == ["fc.weight"]


def test_the_checkpoint_sizes_the_model():
    state = {
        "conv_proj.weight": torch.ones(4, 3, 16, 16),
        "encoder.pos_embedding": torch.ones(1, 10, 4),
        "encoder.layers.encoder_layer_0.mlp.linear_1.weight": torch.ones(8, 4),
        "heads.head.weight": torch.ones(5, 4),
    }
    model = build(VIT, Recorder, state, True, {})
    assert model.options == {"num_classes": 5, "image_size": 48}
    assert "encoder.layers.encoder_layer_0.mlp.0.weight" in model.state
    assert build(VIT, Recorder, state, True, {"num_classes": 2}).options["num_classes"] == 2
    state = {"classifier.3.weight": torch.ones(3, 9), "classifier.0.weight": torch.ones(9, 4)}
    model = build(R18, Recorder, state, True, {})
    assert model.options == {"num_classes": 3}


def test_refusals(tmp_path):
    models.save_weights({"bad": torch.ones(1)}, tmp_path / "w")
    for weights, error, cause in [
        (VIT.DEFAULT, TypeError, "ViT_B_16_Weights.IMAGENET1K_V1"),
        (theirs.ResNet50_Weights.DEFAULT, TypeError, "ResNet50_Weights"),
        ("IMAGENET1K_V2", ValidationError, "not one of IMAGENET1K_V1, DEFAULT"),
        (True, TypeError, "got bool"),
        ("hf://nothing", ValidationError, "owner/name"),
        (tmp_path / "w", ValidationError, f"'bad'.*{tmp_path}/w"),
    ]:
        with pytest.raises(error, match=cause):
            build(R18, Recorder, weights, True, {})
    with pytest.raises(ValueError, match="has DEFAULT, IMAGENET1K_V1"):
        models.get_weight("ResNet18_Weights.BEST")


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setattr(_registry, "_MODELS", {})

    @_registry.register(R18)
    def resnet18(*, weights=None, progress=True, **kwargs):
        return build(R18, Recorder, weights, progress, kwargs)

    @_registry.register(VIT)
    def vit_b_16(*, weights=None, progress=True, **kwargs):
        return build(VIT, Recorder, weights, progress, kwargs)

    return resnet18


def test_the_registry(registry):
    assert models.list_models() == ["resnet18", "vit_b_16"]
    assert models.list_models(include="*1*", exclude=["res*"]) == ["vit_b_16"]
    assert models.list_models(module=io) == []
    assert models.get_model_builder("ResNet18") is registry
    assert models.get_model_weights("resnet18") is models.get_model_weights(registry) is R18
    assert models.get_model("resnet18", num_classes=3).options == {"num_classes": 3}
    with pytest.raises(ValueError, match="Unknown model alexnet"):
        models.get_model("alexnet")


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """A folder that stands in for every Hugging Face repository."""

    def download(name, file, revision):
        if not (path := tmp_path / (revision or "") / file).exists():
            raise huggingface_hub.errors.EntryNotFoundError("404")
        return str(path)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return tmp_path


def test_a_repository_of_transformers_resnet(repository, registry):
    config = {"model_type": "resnet", "layer_type": "basic", "depths": [2, 2, 2, 2]}
    config["hidden_sizes"] = [64, 128, 256, 512]
    config["id2label"] = {"1": "dog", "0": "cat"}
    processor = {"size": 224, "crop_pct": 0.875, "resample": 3}
    processor |= {"image_mean": [0.1] * 3, "image_std": [0.2] * 3}
    (folder := repository / "v2").mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    keys = {
        "resnet.embedder.embedder.convolution.weight": "conv1.weight",
        "resnet.encoder.stages.1.layers.0.shortcut.convolution.bias": "layer2.0.downsample.0.bias",
        "resnet.encoder.stages.3.layers.1.layer.0.convolution.weight": "layer4.1.conv1.weight",
        "classifier.1.weight": "fc.weight",
    }
    torch.save(dict.fromkeys(keys, torch.ones(2, 2)), folder / "pytorch_model.bin")

    weights = models.Weights.from_hub("me/pets@v2")
    classes = {"categories": ["cat", "dog"], "num_classes": 2}
    assert weights.meta == {"architecture": "resnet18", **classes}
    assert (weights.transforms().resize_size, weights.transforms().crop_size) == ([256], [224])
    assert list(models.get_model("hf://me/pets@v2").state) == list(keys.values())
    with pytest.raises(ValidationError, match="weights of a resnet18"):
        models.get_model("vit_b_16", weights=weights)
    with pytest.raises(HubError, match=r"model\.safetensors of hf://me/pets: 404"):
        models.load_weights("me/pets")
    (folder / "config.json").write_text(json.dumps({**config, "downsample_in_bottleneck": True}))
    with pytest.raises(ValidationError, match=r"config\.json of hf://me/pets@v2: downsample_in"):
        models.get_model("me/pets@v2")


def test_transformers_projections_are_joined(tmp_path):
    layer = "vit.encoder.layer.0"
    state = {"vit.embeddings.cls_token": torch.ones(1)}
    state[f"{layer}.layernorm_before.weight"] = torch.ones(1)
    parts = {
        role: noise(2, 3, seed=len(role) + ord(role[0])).T for role in ("value", "query", "key")
    }
    state |= {f"{layer}.attention.attention.{role}.weight": parts[role] for role in parts}
    torch.save(state, tmp_path / "w")
    got = models.load_weights(tmp_path / "w")
    joined = got.pop("encoder.layers.encoder_layer_0.self_attention.in_proj_weight")
    assert torch.equal(joined, torch.cat([parts["query"], parts["key"], parts["value"]]))
    assert list(got) == ["class_token", "encoder.layers.encoder_layer_0.ln_1.weight"]
    assert list(models.load_weights(tmp_path / "w", convert_keys=False)) == list(state)
    state.popitem()
    torch.save(state, tmp_path / "w")
    with pytest.raises(ValidationError, match=rf"key\.weight' is missing.*{tmp_path}/w"):
        models.load_weights(tmp_path / "w")


def test_timms_vit_layout():
    want = theirs.VisionTransformer(32, 16, 1, 2, 8, 16).state_dict()
    layers = ["patch_embed.proj", "norm1", "attn.qkv", "attn.proj", "norm2", "mlp.fc1", "mlp.fc2"]
    layers = [layers[0], *(f"blocks.0.{layer}" for layer in layers[1:]), "norm", "head"]
    keys = ["cls_token", *(f"{layer}.{leaf}" for layer in layers for leaf in ("weight", "bias"))]
    keys.insert(3, "pos_embed")
    model = build(VIT, Recorder, dict(zip(keys, want.values(), strict=True)), True, {})
    assert list(model.state) == list(want)


@pytest.mark.parametrize(
    ("name", "resize", "eps"),
    [
        ("timm/resnet18.a1_in1k", [235], None),
        ("timm/resnet50.a1_in1k", [235], None),
        ("google/vit-base-patch16-224", [224, 224], 1e-12),
    ],
)
def test_real_configs(name, resize, eps):
    try:
        weights = models.Weights.from_hub(name, progress=False)
    except HubError as error:
        pytest.skip(f"Hugging Face cannot be reached: {error}")
    assert weights.transforms().resize_size == resize
    assert weights.meta.get("layer_norm_eps") == eps
    assert weights.meta["categories"][281].split(",")[0] == "tabby"
