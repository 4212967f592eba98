"""What transformers makes of a config.json."""

from typing import Any

from .._hub.settings import Settings

# By width, layers, heads, the width of the MLP, and patch size.
_VITS = {
    (768, 12, 12, 3072, 16): "vit_b_16",
    (768, 12, 12, 3072, 32): "vit_b_32",
    (1024, 24, 16, 4096, 16): "vit_l_16",
    (1024, 24, 16, 4096, 32): "vit_l_32",
    (1280, 32, 16, 5120, 14): "vit_h_14",
}
_RESNETS = {
    "basic [2, 2, 2, 2]": "resnet18",
    "basic [3, 4, 6, 3]": "resnet34",
    "bottleneck [3, 4, 6, 3]": "resnet50",
    "bottleneck [3, 4, 23, 3]": "resnet101",
    "bottleneck [3, 8, 36, 3]": "resnet152",
}
# Any config may hold these. They concern training, bookkeeping, or the generation of text.
WITHOUT_EFFECT = (
    *("_name_or_path", "_commit_hash", "transformers_version", "architectures", "label2id"),
    *("dtype", "torch_dtype", "use_bfloat16", "torchscript", "tf_legacy_loss", "problem_type"),
    *("_attn_implementation_autoset", "attn_implementation", "gradient_checkpointing"),
    *("output_attentions", "output_hidden_states", "return_dict", "chunk_size_feed_forward"),
    *("initializer_range", "finetuning_task", "task_specific_params", "image_processor_type"),
    *("is_encoder_decoder", "is_decoder", "add_cross_attention", "use_cache"),
    *("tie_encoder_decoder", "tie_word_embeddings", "max_length", "min_length", "do_sample"),
    *("early_stopping", "num_beams", "num_beam_groups", "diversity_penalty", "temperature"),
    *("top_k", "top_p", "typical_p", "repetition_penalty", "length_penalty", "output_scores"),
    *("no_repeat_ngram_size", "encoder_no_repeat_ngram_size", "num_return_sequences"),
    *("return_dict_in_generate", "remove_invalid_values"),
)


def transformers_meta(config: Settings) -> dict[str, Any]:
    """A model that is not here gets a description as its architecture, and no builder takes it."""
    kind = config.get("model_type")
    names = config.labels("id2label")
    facts = {"architecture": kind and str(kind), "categories": names}
    if kind not in ("vit", "resnet", "dinov2"):
        return facts
    config.choice("num_channels", 3)
    config.choice("pruned_heads", {})
    if kind == "dinov2":
        return _dinov2(config)
    facts |= _vit(config) if kind == "vit" else _resnet(config)
    if names:
        facts["num_classes"] = int(config.choice("num_labels", len(names)))
    elif "num_labels" in config:
        facts["num_classes"] = config.integer("num_labels", 2, least=0)
    classes = config.get("architectures", [])
    if classes and not any(str(name).endswith("ForImageClassification") for name in classes):
        facts["architecture"] = f"{classes[0]}, which is no classifier"
    config.finish(WITHOUT_EFFECT)
    return facts


def _vit(config: Settings) -> dict[str, Any]:
    config.choice("hidden_act", "gelu")
    config.choice("qkv_bias", True)
    shape = {
        name: config.integer(name, default)
        for name, default in [
            ("hidden_size", 768),
            ("num_hidden_layers", 12),
            ("num_attention_heads", 12),
            ("intermediate_size", 3072),
        ]
    }
    shape["patch_size"] = config.square("patch_size", 16)
    # These concern training, and heads that a classifier does not have.
    config.pass_over("hidden_dropout_prob", "attention_probs_dropout_prob")
    config.pass_over("encoder_stride", "pooler_act", "pooler_output_size")
    width, layers, heads, mlp, patch = shape.values()
    other = "vit with " + ", ".join(f"{name} = {value}" for name, value in shape.items())
    return {
        "architecture": _VITS.get((width, layers, heads, mlp, patch), other),
        "layer_norm_eps": config.positive("layer_norm_eps", 1e-12),
        "image_size": config.square("image_size", 224),
    }


def _dinov2(config: Settings) -> dict[str, Any]:
    config.choice("hidden_act", "gelu")
    options = {
        "hidden_size": config.integer("hidden_size", 768),
        "num_hidden_layers": config.integer("num_hidden_layers", 12),
        "num_attention_heads": config.integer("num_attention_heads", 12),
        "mlp_ratio": config.positive("mlp_ratio", 4),
        "image_size": config.square("image_size", 224),
        "patch_size": config.square("patch_size", 14),
        "layer_norm_eps": config.positive("layer_norm_eps", 1e-6),
        "qkv_bias": config.flag("qkv_bias", True),
        "use_swiglu_ffn": config.flag("use_swiglu_ffn", False),
        "use_mask_token": config.flag("use_mask_token", True),
    }
    # These concern training, heads, and its use as a backbone.
    config.pass_over("hidden_dropout_prob", "attention_probs_dropout_prob", "drop_path_rate")
    config.pass_over("layerscale_value", "num_labels", "apply_layernorm", "reshape_hidden_states")
    config.pass_over("stage_names", "out_features", "out_indices", "_out_features", "_out_indices")
    others = [name for name in config.get("architectures", []) if name != "Dinov2Model"]
    config.finish(WITHOUT_EFFECT)
    if others:
        return {"architecture": f"{others[0]}, which is not the plain Dinov2Model"}
    return {"architecture": "dinov2", "options": options}


def _resnet(config: Settings) -> dict[str, Any]:
    config.choice("hidden_act", "relu")
    config.choice("downsample_in_first_stage", False)
    config.choice("downsample_in_bottleneck", False)
    block = config.choice("layer_type", "bottleneck", "basic")
    depths = config.get("depths", [3, 4, 6, 3])
    widths = config.get("hidden_sizes", [256, 512, 1024, 2048])
    stem = config.integer("embedding_size", 64)
    config.pass_over("stage_names", "out_features", "out_indices")  # For its use as a backbone.
    usual = [width * (4 if block == "bottleneck" else 1) for width in (64, 128, 256, 512)]
    known = _RESNETS.get(f"{block} {depths}") if (stem, widths) == (64, usual) else None
    return {
        "architecture": known
        or f"resnet with layer_type = {block}, depths = {depths}, hidden_sizes = {widths}, "
        f"embedding_size = {stem}"
    }
