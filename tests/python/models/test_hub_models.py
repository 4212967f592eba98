"""Repositories and checkpoints give the model that their own library would, or are refused."""

import json

import huggingface_hub
import lightning
import pytest
import timm
import torch
import torchvision
import transformers
from nn_support import assert_within_range, randomised
from support import noise
from timm.models._hub import save_for_hf
from torch.optim.swa_utils import AveragedModel

from pyflame_vision import ValidationError, limits, models
from pyflame_vision._hub.repository import HubError

X = noise(2, 3, 32, 32, dtype=torch.float32)
RESNET18 = {"layer_type": "basic", "depths": [2, 2, 2, 2], "hidden_sizes": [64, 128, 256, 512]}


def ready(model):
    return randomised(model).requires_grad_(False)


def configured(folder, config):
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def meta_of(folder, config):
    return models.Weights.from_hub(configured(folder, config)).meta


@pytest.fixture(scope="module")
def their_resnet():
    config = transformers.ResNetConfig(**RESNET18, num_labels=3)
    return ready(transformers.ResNetForImageClassification(config))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("resnet18", {"num_classes": 5, "zero_init_last": False, "drop_rate": 0.2}),
        ("resnet18", {"num_classes": 0}),
        ("efficientnet_b0", {"num_classes": 0}),
        ("efficientnet_b2", {"num_classes": 5}),
        ("convnext_tiny", {"num_classes": 5}),
        ("vit_base_patch32_224", {"num_classes": 5, "img_size": 32}),
    ],
)
def test_timms_models(name, arguments, tmp_path):
    theirs = ready(timm.create_model(name, **arguments))
    save_for_hf(theirs, tmp_path, model_args=arguments, safe_serialization=True)
    assert_within_range(models.get_model(tmp_path)(X), theirs(X), 1e-4)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("resnet18", {"act_layer": "silu"}),
        ("resnet50", {"output_stride": 16}),
        ("wide_resnet50_2", {"global_pool": "max"}),
        ("resnext50_32x4d", {"global_pool": ""}),
        ("resnet18", {"in_chans": 1}),
        ("resnet18", {"num_classes": 7}),
        ("efficientnet_b0", {"bn_eps": 1e-3}),
        ("efficientnet_b0", {"pad_type": "same"}),
        ("convnext_tiny", {"head_norm_first": True}),
        ("vit_base_patch16_224", {"num_heads": 6}),
        ("vit_base_patch16_224", {"img_size": [224, 448]}),
    ],
)
def test_timms_arguments_are_refused_by_name(name, arguments, tmp_path):
    config = {"architecture": name, "num_classes": 5, "pretrained_cfg": {}, "model_args": arguments}
    with pytest.raises(ValidationError, match=rf"config\.json of .*model_args\.{min(arguments)}"):
        models.get_model(configured(tmp_path, config))


def test_timms_class_names(tmp_path):
    names, top = ["b", "a"], {"architecture": "resnet18", "num_classes": 2}
    for config in (
        {**top, "pretrained_cfg": {}, "label_names": {"1": "a", "0": "b"}},
        {**top, "pretrained_cfg": {"label_names": ["x", "y"]}, "label_names": names},
        {**top, "pretrained_cfg": {"label_names": names}},
        {**top, "labels": names},
    ):
        assert meta_of(tmp_path, config)["categories"] == names
    described = {**top, "label_names": names, "label_descriptions": {"a": "ant", "b": "bee"}}
    assert meta_of(tmp_path, described)["label_descriptions"]["b"] == "bee"
    assert "categories" not in meta_of(tmp_path, top)
    for wrong in ({"0": "a", "2": "c"}, ["a", "b", "c"], "ab"):
        with pytest.raises(ValidationError, match="label_names"):
            meta_of(tmp_path, {**top, "label_names": wrong})


def test_timms_model_saved_by_transformers(tmp_path):
    config = transformers.TimmWrapperConfig(architecture="resnet18", num_labels=3)
    theirs = ready(transformers.TimmWrapperForImageClassification(config))
    theirs.save_pretrained(tmp_path)
    assert_within_range(models.get_model(tmp_path)(X), theirs(X).logits, 1e-4)


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ({"model_type": "vit", "hidden_act": "gelu_new"}, "hidden_act"),
        ({"model_type": "vit", "num_attention_heads": 6}, "num_attention_heads = 6"),
        ({"model_type": "vit", "image_size": [224, 448]}, "image_size"),
        ({"model_type": "vit", "pruned_heads": {"0": [1]}}, "pruned_heads"),
        ({"model_type": "vit", "architectures": ["ViTModel"]}, "ViTModel"),
        ({"model_type": "vit", "auto_map": {"AutoModel": "mine.Net"}}, "auto_map"),
        ({"model_type": "resnet", "quantization_config": {"bits": 8}}, "quantization_config"),
        ({"model_type": "resnet", "embedding_size": 32}, "embedding_size = 32"),
        ({"model_type": "resnet", "id2label": {"1": "a"}}, "id2label"),
        ({"model_type": "detr"}, "holds a detr"),
        ({"architecture": "resnet18", "pretrained_cfg": {}, "novelty": 1}, "novelty"),
        ({"architecture": "tf_efficientnet_b0"}, "holds a tf_efficientnet_b0"),
    ],
)
def test_a_models_setting_is_refused_by_name(config, named, tmp_path):
    with pytest.raises(ValidationError, match=named):
        models.get_model(configured(tmp_path, config))


def test_shards_in_a_folder_and_in_the_cache(their_resnet, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    folder = tmp_path / "models--me--net" / "snapshots" / ("0" * 40)
    their_resnet.save_pretrained(folder, max_shard_size="20MB")
    index = folder / "model.safetensors.index.json"
    want = their_resnet(X).logits
    for model in (
        models.get_model(f"me/net@{folder.name}"),
        models.get_model(str(folder)),
        models.resnet18(weights=folder),
        models.resnet18(weights=index),
    ):
        assert_within_range(model(X), want, 1e-4)
    monkeypatch.setattr(limits, "max_tensor_bytes", 30_000_000)
    with pytest.raises(ValidationError, match="max_tensor_bytes"):
        models.load_weights(folder)


def test_a_wrong_index_is_refused(tmp_path):
    models.save_weights({"a": X, "b": X}, tmp_path / "one")
    for places, error, cause in [
        ({"a": "one"}, ValidationError, "disagree about 'b'"),
        (dict.fromkeys("abc", "one"), ValidationError, "disagree about 'c'"),
        ({"a": "../one"}, ValidationError, "no file beside it"),
        ({"a": str(tmp_path / "one")}, ValidationError, "no file beside it"),
        ({"a": "t\nwo"}, HubError, r"has no t\\nwo"),
        (None, ValidationError, "no weight_map"),
    ]:
        (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
        with pytest.raises(error, match=cause):
            models.load_weights(tmp_path)


def test_a_folder_comes_before_a_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    for name in ("me/net", "resnet18"):
        (tmp_path / name).mkdir(parents=True)
    models.save_weights({"w": X}, "me/net/model.safetensors")
    assert torch.equal(models.load_weights("me/net")["w"], X)
    with pytest.raises(HubError, match="hf://me/net"):
        models.load_weights("hf://me/net")
    assert models.get_model("resnet18").fc.out_features == 1000


def test_transformers_vit_in_memory_and_on_disk(tmp_path):
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.ViTConfig(**sizes, intermediate_size=24, image_size=32)
    theirs = ready(transformers.ViTForImageClassification(config))
    theirs.save_pretrained(tmp_path)
    torch.save(theirs.state_dict(), tmp_path / "w.pth")
    for source in (tmp_path, tmp_path / "w.pth"):
        ours = models.VisionTransformer(32, 16, 2, 2, 16, 24, num_classes=2, layer_norm_eps=1e-12)
        ours.load_state_dict(models.load_weights(source))
        assert_within_range(ours(X), theirs(X).logits, 1e-4)


def test_a_network_inside_another_module(their_resnet, tmp_path):
    plain = ready(torchvision.models.resnet18(num_classes=3))
    for name, network, want in [
        ("model", plain, plain(X)),
        ("net", AveragedModel(plain), plain(X)),
        ("resnet", their_resnet, their_resnet(X).logits),
    ]:
        holder = lightning.LightningModule()
        holder.add_module(name, network)
        holder.criterion = torch.nn.CrossEntropyLoss(torch.ones(3))
        torch.save({"state_dict": holder.state_dict()}, tmp_path / "last.ckpt")
        assert_within_range(models.resnet18(weights=tmp_path / "last.ckpt")(X), want, 1e-4)
    assert list(models.load_weights(tmp_path / "last.ckpt")) == list(holder.state_dict())
    holder.head = torch.nn.Linear(3, 2)
    with pytest.raises(ValidationError, match=r"head\.weight.*beside the network under 'resnet\.'"):
        models.resnet18(weights=holder.state_dict())
    holder.teacher = plain
    with pytest.raises(ValidationError, match=r"several networks.*'resnet\.', 'teacher\.'"):
        models.resnet18(weights=holder.state_dict())


def test_the_average_is_read_where_its_library_reads_it(tmp_path):
    plain, average = (torch.nn.Linear(2, 2) for _ in range(2))
    own, mean = plain.state_dict(), average.state_dict()
    path = str(tmp_path / "run.pth")

    def read(checkpoint):
        torch.save(checkpoint, path)
        return models.load_weights(path)

    for checkpoint in (
        {"state_dict": own, "state_dict_ema": mean},
        {"model": own, "model_ema": mean},
        {"model": own, "model_ema": None},
    ):
        torch.testing.assert_close(read(checkpoint), timm.models.load_state_dict(path))
    for checkpoint in (
        AveragedModel(average).state_dict(),
        {"model": own, "model_ema": AveragedModel(average).state_dict()},
        {"model": own, "ema": {"module": mean, "updates": 3}},
        {"params": own, "params_ema": mean},
        {"state_dict": mean, "ema_state_dict": own},
        {"state_dict": mean, "current_model_state": own, "pytorch-lightning_version": "2.6"},
    ):
        torch.testing.assert_close(read(checkpoint), mean)
    torch.testing.assert_close(read({"model": own, "ema": {"shadow_params": [X]}}), own)
