// Other libraries' names for the same parameters.

#include <map>
#include <set>

#include "models/weights/weight_source.h"
#include "pyflame_vision/models/weights.h"

namespace pyflame_vision::models {
namespace {

// Each replaces the first occurrence of a text, in turn. '^' stands for the start of the key.
using Renames = std::vector<std::pair<std::string, std::string>>;

void rename_keys(nn::StateDict& state, const Renames& renames, std::string_view under = "") {
  for (auto& [key, tensor] : state) {
    if (!key.starts_with(under)) continue;
    key.insert(0, 1, '^');
    for (const auto& [from, to] : renames)
      if (const size_t at = key.find(from); at != std::string::npos)
        key.replace(at, from.size(), to);
    key.erase(0, 1);
  }
}

bool has_key_ending(const nn::StateDict& state, std::string_view end) {
  return std::ranges::any_of(state, [&](const auto& item) { return item.first.ends_with(end); });
}

void drop_wrapper_prefixes(nn::StateDict& state) {
  // AveragedModel keeps a count beside the module.
  const auto is_count = [](const auto& item) { return item.first == "n_averaged"; };
  const auto is_inside = [](const auto& item) { return item.first.starts_with("module."); };
  const auto is_wrapped = [&](const auto& item) { return is_inside(item) || is_count(item); };
  rename_keys(state, {{"^_orig_mod.", "^"}, {"._orig_mod.", "."}});
  while (std::ranges::any_of(state, is_inside) && std::ranges::all_of(state, is_wrapped)) {
    std::erase_if(state, is_count);
    rename_keys(state, {{"^module.", "^"}});
  }
}

Renames transformers_vit_renames() {
  return {{"^vit.", "^"},
          // transformers 5 has these names in memory, and those of version 4 in its files.
          {"^layers.", "^encoder.layer."},
          {".attention.q_proj.", ".attention.attention.query."},
          {".attention.k_proj.", ".attention.attention.key."},
          {".attention.v_proj.", ".attention.attention.value."},
          {".attention.o_proj.", ".attention.output.dense."},
          {".mlp.fc1.", ".intermediate.dense."},
          {".mlp.fc2.", ".output.dense."},
          {"^embeddings.cls_token", "^class_token"},
          {"^embeddings.position_embeddings", "^encoder.pos_embedding"},
          {"^embeddings.patch_embeddings.projection.", "^conv_proj."},
          {"^encoder.layer.", "^encoder.layers.encoder_layer_"},
          {".layernorm_before.", ".ln_1."},
          {".layernorm_after.", ".ln_2."},
          {".attention.output.dense.", ".self_attention.out_proj."},
          {".intermediate.dense.", ".mlp.0."},
          {".output.dense.", ".mlp.3."},
          {"^layernorm.", "^encoder.ln."},
          {"^classifier.", "^heads.head."}};
}

Renames timm_vit_renames() {
  return {{"^cls_token", "^class_token"},
          {"^pos_embed", "^encoder.pos_embedding"},
          {"^patch_embed.proj.", "^conv_proj."},
          {"^blocks.", "^encoder.layers.encoder_layer_"},
          {".norm1.", ".ln_1."},
          {".norm2.", ".ln_2."},
          {".attn.qkv.", ".self_attention.in_proj_"},
          {".attn.proj.", ".self_attention.out_proj."},
          {".mlp.fc1.", ".mlp.0."},
          {".mlp.fc2.", ".mlp.3."},
          {"^norm.", "^encoder.ln."},
          {"^pre_logits.fc.", "^heads.pre_logits."},
          {"^head.", "^heads.head."}};
}

Renames transformers_resnet_renames() {
  Renames renames = {{"^resnet.", "^"},
                     {"^embedder.embedder.convolution.", "^conv1."},
                     {"^embedder.embedder.normalization.", "^bn1."},
                     {".shortcut.convolution.", ".downsample.0."},
                     {".shortcut.normalization.", ".downsample.1."},
                     {"^classifier.1.", "^fc."}};
  for (int i = 0; i < 4; ++i) {
    renames.emplace_back(concat("^encoder.stages.", i, ".layers."), concat("^layer", i + 1, '.'));
    renames.emplace_back(concat(".layer.", i, ".convolution."), concat(".conv", i + 1, '.'));
    renames.emplace_back(concat(".layer.", i, ".normalization."), concat(".bn", i + 1, '.'));
  }
  return renames;
}

void convert_timm_efficientnet(nn::StateDict& state) {
  // The first stage's blocks do not widen, so they lack the first unit.
  const Renames narrow = {{".conv_dw.", ".block.0.0."},
                          {".bn1.", ".block.0.1."},
                          {".se.", ".block.1."},
                          {".conv_pw.", ".block.2.0."},
                          {".bn2.", ".block.2.1."}};
  Renames wide = {
      {".conv_pw.", ".block.0.0."}, {".bn1.", ".block.0.1."},   {".conv_dw.", ".block.1.0."},
      {".bn2.", ".block.1.1."},     {".se.", ".block.2."},      {".conv_pwl.", ".block.3.0."},
      {".bn3.", ".block.3.1."},     {".conv_reduce.", ".fc1."}, {".conv_expand.", ".fc2."}};
  for (int i = 0; i < 7; ++i)
    wide.emplace_back(concat("^blocks.", i, '.'), concat("^features.", i + 1, '.'));
  rename_keys(state, narrow, "blocks.0.");
  rename_keys(state, wide, "blocks.");
  rename_keys(state, {{"^conv_stem.", "^features.0.0."},
                      {"^bn1.", "^features.0.1."},
                      {"^conv_head.", "^features.8.0."},
                      {"^bn2.", "^features.8.1."},
                      {"^classifier.", "^classifier.1."}});
}

void convert_timm_convnext(nn::StateDict& state) {
  Renames renames = {{"^stem.", "^features.0."},      {"^head.norm.", "^classifier.0."},
                     {"^head.fc.", "^classifier.2."}, {".conv_dw.", ".block.0."},
                     {".norm.", ".block.2."},         {".mlp.fc1.", ".block.3."},
                     {".mlp.fc2.", ".block.5."},      {".gamma", ".layer_scale"}};
  for (int i = 0; i < 4; ++i) {
    renames.emplace_back(concat("^stages.", i, ".downsample."), concat("^features.", 2 * i, '.'));
    renames.emplace_back(concat("^stages.", i, ".blocks."), concat("^features.", 2 * i + 1, '.'));
  }
  rename_keys(state, renames);
  for (auto& [key, tensor] : state)
    if (key.ends_with(".layer_scale") && tensor.ndim() == 1)
      tensor = tensor.unsqueeze(1).unsqueeze(2);
}

// torch keeps the projections of query, key and value in one matrix. Each part is let go once it is
// copied, so that the weights are never held twice.
void join_projections(nn::StateDict& state) {
  constexpr std::string_view kQuery = ".attention.attention.query.";
  std::map<std::string, Tensor*> by_key;
  for (auto& [key, tensor] : state) by_key.emplace(key, &tensor);
  std::set<std::string> joined;
  for (auto& [key, query] : state) {
    const size_t at = key.find(kQuery);
    if (at == std::string::npos || query.ndim() == 0) continue;
    const std::string layer = key.substr(0, at), leaf = key.substr(at + kQuery.size());
    const Dims part_shape = query.shape();
    Dims shape = part_shape;
    shape[0] = Dims{shape[0], 3}.product();
    const Tensor all = Tensor::empty(shape, query.dtype());
    std::byte* to = all.bytes();
    for (const char* role : {"query.", "key.", "value."}) {
      const std::string name = concat(layer, ".attention.attention.", role, leaf);
      const auto found = by_key.find(name);
      Tensor* part = found == by_key.end() ? nullptr : found->second;
      if (part == nullptr || part->shape() != part_shape || part->dtype() != all.dtype())
        fail("with_torchvision_keys", in_quotes(name), " is missing, or is not ", part_shape, ' ',
             all.dtype(), " as its query is");
      const Tensor dense = part->is_contiguous() ? *part : part->clone();
      to = std::copy(dense.begin(), dense.end(), to);
      *part = Tensor(all.bytes(), all.dtype(), shape, all.strides(), all.owner(), true);
      joined.insert(name);
    }
    key = concat(layer, ".self_attention.in_proj_", leaf);
  }
  std::erase_if(state, [&](const auto& item) { return joined.contains(item.first); });
}

}  // namespace

nn::StateDict with_torchvision_keys(nn::StateDict state) {
  drop_wrapper_prefixes(state);
  const auto has = [&](std::string_view key) {
    return std::ranges::any_of(state, [&](const auto& item) { return item.first == key; });
  };
  if ((has("vit.embeddings.cls_token") || has("embeddings.cls_token")) &&
      (has_key_ending(state, "encoder.layer.0.layernorm_before.weight") ||
       has_key_ending(state, "layers.0.layernorm_before.weight"))) {
    rename_keys(state, transformers_vit_renames());
    join_projections(state);
  } else if (has("cls_token") && has("pos_embed") && has("blocks.0.attn.qkv.weight")) {
    rename_keys(state, timm_vit_renames());
  } else if (has("conv_stem.weight") && has("blocks.0.0.se.conv_reduce.weight") &&
             has("blocks.6.0.conv_pwl.weight") && has("bn2.weight")) {
    convert_timm_efficientnet(state);
  } else if (has("stem.0.weight") && has("stages.0.blocks.0.conv_dw.weight") &&
             has("stages.0.blocks.0.gamma")) {
    convert_timm_convnext(state);
  } else if (has("resnet.embedder.embedder.convolution.weight") ||
             has("embedder.embedder.convolution.weight")) {
    rename_keys(state, transformers_resnet_renames());
  } else if (has("encoder.layers.encoder_layer_0.mlp.linear_1.weight")) {
    // torchvision's published ViTs predate its present names.
    rename_keys(state, {{".mlp.linear_1.", ".mlp.0."}, {".mlp.linear_2.", ".mlp.3."}});
  }
  std::set<std::string_view> keys;
  for (const auto& [key, tensor] : state)
    if (!keys.insert(key).second)
      fail("with_torchvision_keys", "two tensors would have the key ", in_quotes(key));
  return state;
}

}  // namespace pyflame_vision::models
