// Dosovitskiy et al., 2021.

#include <cmath>

#include "models/parts.h"

namespace pyflame_vision::models {
namespace {

Value forward_encoder_block(const Module& self, const Value& x) {
  const Value attended = self.chain({"ln_1", "self_attention", "dropout"}, x) + x;
  return self.chain({"ln_2", "mlp"}, attended) + attended;
}

Value forward_encoder(const Module& self, const Value& x) {
  return self.chain({"dropout", "layers", "ln"}, x + self.parameter("pos_embedding"));
}

std::vector<Value> encoded_tokens(const Module& self, const Value& x) {
  const int side = nn::integer_of(self, "image_size");
  if (x.ndim() != 4 || x.shape()[2] != side || x.shape()[3] != side)
    fail(self.kind(), "with image_size = ", side, " the input must be [N, 3, ", side, ", ", side,
         "], got ", x.shape());
  // A plan computes this convolution as im2patch and one matrix product.
  const Value patches = self.call("conv_proj", x).flatten(2).transpose(1, 2);
  const std::array tokens{self.parameter("class_token").expand({x.shape()[0], -1, -1}), patches};
  return {self.call("encoder", cat(tokens, 1))};
}

Value forward_transformer(const Module& self, const Value& x) {
  return self.call("heads", encoded_tokens(self, x)[0].select(1, 0));
}

constexpr Behaviour kEncoderBlock{"EncoderBlock", forward_encoder_block};
constexpr Behaviour kEncoder{"Encoder", forward_encoder};
constexpr Behaviour kTransformer{"VisionTransformer", forward_transformer, encoded_tokens};

ModulePtr encoder_of(const VisionTransformerOptions& options) {
  const int64_t width = options.hidden_dim;
  const auto norm = [&] {
    return options.norm_layer ? options.norm_layer(width)
                              : nn::LayerNorm({width}, options.layer_norm_eps);
  };
  const nn::Init xavier{nn::Init::Kind::uniform,
                        std::sqrt(6.0 / static_cast<double>(width + options.mlp_dim))};
  const ModulePtr layers = nn::Sequential();
  for (int i = 0; i < options.num_layers; ++i) {
    const ModulePtr mlp = nn::Sequential(
        {initialised(nn::Linear(width, options.mlp_dim), xavier), nn::GELU(), nn::Dropout(0),
         initialised(nn::Linear(options.mlp_dim, width), xavier), nn::Dropout(0)});
    layers->add(concat("encoder_layer_", i),
                assembled(kEncoderBlock,
                          {{"ln_1", norm()},
                           {"self_attention", nn::MultiheadAttention(width, options.num_heads)},
                           {"dropout", nn::Dropout(0)},
                           {"ln_2", norm()},
                           {"mlp", mlp}}));
  }
  ModulePtr encoder =
      assembled(kEncoder, {{"dropout", nn::Dropout(0)}, {"layers", layers}, {"ln", norm()}});
  const int64_t across = options.image_size / options.patch_size;
  encoder->add("pos_embedding", nn::Parameter{Value::parameter({1, across * across + 1, width},
                                                               {nn::Init::Kind::normal, 0.02})});
  return encoder;
}

ModulePtr with_unit_variance(ModulePtr layer) {
  const Dims shape = layer->parameter("weight").shape();
  return initialised(std::move(layer), {nn::Init::Kind::normal,
                                        1 / std::sqrt(shape.slice(1, shape.size()).product())});
}

struct TransformerVariant {
  std::string_view name;
  int patch_size;
  int layers;
  int heads;
  int64_t width;
};

constexpr std::array<TransformerVariant, 5> kTransformers{{
    {"vit_b_16", 16, 12, 12, 768},
    {"vit_b_32", 32, 12, 12, 768},
    {"vit_l_16", 16, 24, 16, 1024},
    {"vit_l_32", 32, 24, 16, 1024},
    {"vit_h_14", 14, 32, 16, 1280},
}};

}  // namespace

ModulePtr VisionTransformer(const VisionTransformerOptions& options) {
  if (options.patch_size < 1 || options.image_size < 1 ||
      options.image_size % options.patch_size != 0)
    fail("VisionTransformer", "image_size = ", options.image_size,
         " must be a positive multiple of patch_size = ", options.patch_size);
  const int64_t width = options.hidden_dim;
  const ModulePtr heads = nn::Sequential();
  if (options.representation_size) {
    heads->add("pre_logits", with_unit_variance(nn::Linear(width, *options.representation_size)));
    heads->add("act", nn::Tanh());
  }
  heads->add("head",
             initialised(
                 nn::Linear(options.representation_size.value_or(width), options.num_classes), {}));
  const Size patch{options.patch_size, options.patch_size};
  ModulePtr model =
      assembled(kTransformer,
                {{"conv_proj", with_unit_variance(nn::Conv2d(3, width, patch, {patch}))},
                 {"encoder", encoder_of(options)},
                 {"heads", heads}},
                {{"image_size", options.image_size},
                 {"patch_size", options.patch_size},
                 {"hidden_dim", width}});
  model->add("class_token", nn::Parameter{Value::parameter({1, 1, width}, {})});
  return model;
}

VisionTransformerOptions vit_options(std::string_view name) {
  const TransformerVariant& variant = variant_named(kTransformers, name);
  return {224, variant.patch_size, variant.layers, variant.heads, variant.width, 4 * variant.width};
}

Behaviours vit_behaviours() { return {&kEncoderBlock, &kEncoder, &kTransformer}; }

}  // namespace pyflame_vision::models
