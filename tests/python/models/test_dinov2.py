"""DINOv2 against transformers'."""

import json
import pickle

import pytest
import torch
import transformers
from nn_support import normal, randomised
from support import photo

from pyflame_vision import ValidationError, models
from pyflame_vision._hub.repository import HubError

TINY = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 3}
GRID_OF_5 = {"image_size": 20, "patch_size": 4}


def saved(folder, kind=transformers.Dinov2Model, **options):
    theirs = randomised(kind(transformers.Dinov2Config(**TINY | GRID_OF_5 | options)))
    theirs.save_pretrained(folder)
    return theirs.requires_grad_(False)


def assert_alike(ours, theirs, images):
    want = theirs(images)
    torch.testing.assert_close(ours(images), want.pooler_output, rtol=0, atol=1e-5)
    (tokens,) = ours.forward_features(images)
    torch.testing.assert_close(tokens, want.last_hidden_state, rtol=0, atol=1e-5)


def test_position_embeddings_are_interpolated_to_any_grid(tmp_path):
    theirs, ours = saved(tmp_path), models.get_model(tmp_path)
    # Its own grid; smaller and larger ones; as many patches in another shape; leftover pixels.
    for size in [(20, 20), (8, 8), (4, 4), (52, 52), (12, 36), (4, 100), (20, 23), (31, 18)]:
        assert_alike(ours, theirs, normal(2, 3, *size))


@pytest.mark.parametrize(
    "options",
    [
        {"use_swiglu_ffn": True},
        {"use_swiglu_ffn": True, "hidden_size": 27, "mlp_ratio": 5},
        {"qkv_bias": False, "use_mask_token": False, "mlp_ratio": 2},
        {"layer_norm_eps": 0.1, "num_attention_heads": 4, "image_size": 22, "drop_path_rate": 0.3},
    ],
)
def test_options(tmp_path, options):
    theirs = saved(tmp_path, **options)
    assert_alike(models.get_model(tmp_path), theirs, normal(3, 3, 16, 24))


def test_it_is_saved_for_transformers_and_pickles(tmp_path):
    saved(tmp_path)
    ours = models.get_model(tmp_path)
    ours.embeddings.position_embeddings.copy_(normal(1, 26, 24))
    models.save_weights(ours.state_dict(), tmp_path / "model.safetensors")
    theirs = transformers.Dinov2Model.from_pretrained(tmp_path).requires_grad_(False)
    assert_alike(pickle.loads(pickle.dumps(ours)), theirs, normal(1, 3, 12, 12))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"hidden_act": "relu"}, "hidden_act is 'relu'"),
        ({"num_register_tokens": 4}, "num_register_tokens = 4"),
        ({"model_type": "dinov2_with_registers"}, "holds a dinov2_with_registers"),
        ({"architectures": ["Dinov2ForImageClassification"]}, "not the plain Dinov2Model"),
        ({"patch_size": [4, 2]}, "patch_size"),
        ({"patch_size": 21}, "patch_size = 21"),
        ({"num_attention_heads": 5}, "num_attention_heads = 5"),
        ({"num_hidden_layers": 10**9}, "weights for 2"),
        ({"image_size": 10**12}, "max_tensor_bytes"),
        ({"hidden_size": 3 * 10**30}, "max_tensor_bytes"),
        ({"mlp_ratio": 1e300}, "max_tensor_bytes"),
        ({"image_size": 24}, r"position_embeddings.*came from"),
    ],
)
def test_what_cannot_be_followed_is_refused(tmp_path, change, cause):
    saved(tmp_path)
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(ValidationError, match=cause):
        models.get_model(tmp_path)


def test_one_image_needs_a_batch_axis():
    with pytest.raises(ValidationError, match=r"give image\[None\]"):
        models.Dinov2(**TINY)(normal(3, 28, 28))


def test_the_published_model_from_photographs():
    name = "facebook/dinov2-small"
    try:
        weights = models.Weights.from_hub(name, progress=False)
        ours = models.get_model(name, progress=False)
    except HubError as error:
        pytest.skip(f"Hugging Face cannot be reached: {error}")
    pictures = [photo("chelsea"), photo("coffee")]
    inputs = transformers.AutoImageProcessor.from_pretrained(name)(pictures, return_tensors="pt")
    want = transformers.AutoModel.from_pretrained(name).requires_grad_(False)(**inputs)
    got = ours(torch.stack([weights.transforms()(picture) for picture in pictures]))
    torch.testing.assert_close(got, want.pooler_output, rtol=0, atol=1e-4)
