// Liu et al., 2022.

#include "models/parts.h"

namespace pyflame_vision::models {
namespace {

Value forward_convnext_block(const Module& self, const Value& x) {
  return self.call("block", x) * self.parameter("layer_scale") + x;
}

Value forward_convnext(const Module& self, const Value& x) {
  return self.chain({"features", "avgpool", "classifier"}, x);
}

constexpr Behaviour kConvNeXtBlock{"CNBlock", forward_convnext_block};
constexpr Behaviour kConvNeXt{"ConvNeXt", forward_convnext, maps_by_size};
constexpr double kConvNeXtEps = 1e-6;

ModulePtr narrowly_drawn(ModulePtr layer) {
  return initialised(std::move(layer), {nn::Init::Kind::normal, 0.02});
}

ModulePtr shrinking_conv(int64_t in_channels, int64_t out_channels, int factor) {
  return narrowly_drawn(
      nn::Conv2d(in_channels, out_channels, {factor, factor}, {{factor, factor}}));
}

ModulePtr convnext_block(int64_t channels, double layer_scale) {
  const ModulePtr layers = nn::Sequential({
      narrowly_drawn(conv(channels, channels, {.kernel = 7, .groups = channels, .bias = true})),
      nn::Permute({0, 2, 3, 1}),
      nn::LayerNorm({channels}, kConvNeXtEps),
      narrowly_drawn(nn::Linear(channels, 4 * channels)),
      nn::GELU(),
      narrowly_drawn(nn::Linear(4 * channels, channels)),
      nn::Permute({0, 3, 1, 2}),
  });
  ModulePtr block = assembled(kConvNeXtBlock, {{"block", layers}});
  block->add("layer_scale", nn::Parameter{Value::parameter(
                                {channels, 1, 1}, {nn::Init::Kind::constant, layer_scale})});
  return block;
}

struct ConvNeXtVariant {
  std::string_view name;
  int64_t channels;
  int third_stage;
};

constexpr std::array<ConvNeXtVariant, 4> kConvNeXts{{
    {"convnext_tiny", 96, 9},
    {"convnext_small", 96, 27},
    {"convnext_base", 128, 27},
    {"convnext_large", 192, 27},
}};

}  // namespace

ModulePtr ConvNeXt(const ConvNeXtOptions& options) {
  if (options.stages.empty()) fail("ConvNeXt", "it needs at least one stage");
  const auto norm = [&](int64_t channels) {
    return options.norm_layer ? options.norm_layer(channels)
                              : nn::LayerNorm2d({channels}, kConvNeXtEps);
  };
  int64_t channels = options.stages[0].channels;
  std::vector features{nn::Sequential({shrinking_conv(3, channels, 4), norm(channels)})};
  for (const ConvNeXtStage& stage : options.stages) {
    std::vector<ModulePtr> blocks;
    while (std::ssize(blocks) < stage.count)
      blocks.push_back(convnext_block(stage.channels, options.layer_scale));
    features.push_back(nn::Sequential(blocks));
    channels = stage.next_channels.value_or(stage.channels);
    if (stage.next_channels)
      features.push_back(
          nn::Sequential({norm(stage.channels), shrinking_conv(stage.channels, channels, 2)}));
  }
  return assembled(kConvNeXt,
                   {{"features", nn::Sequential(features)},
                    {"avgpool", nn::AdaptiveAvgPool2d({1, 1})},
                    {"classifier",
                     nn::Sequential({norm(channels), nn::Flatten(),
                                     narrowly_drawn(nn::Linear(channels, options.num_classes))})}});
}

ConvNeXtOptions convnext_options(std::string_view name) {
  const ConvNeXtVariant& variant = variant_named(kConvNeXts, name);
  const int64_t c = variant.channels;
  return {{{c, 2 * c, 3}, {2 * c, 4 * c, 3}, {4 * c, 8 * c, variant.third_stage}, {8 * c, {}, 3}}};
}

Behaviours convnext_behaviours() { return {&kConvNeXtBlock, &kConvNeXt}; }

}  // namespace pyflame_vision::models
