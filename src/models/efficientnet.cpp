// Tan and Le, 2019.

#include <cmath>

#include "models/inverted_residual.h"

namespace pyflame_vision::models {
namespace {

constexpr std::array<InvertedStage, 7> kB0Stages{{
    {1, 3, 1, 32, 16, 1},
    {6, 3, 2, 16, 24, 2},
    {6, 5, 2, 24, 40, 2},
    {6, 3, 2, 40, 80, 3},
    {6, 5, 1, 80, 112, 3},
    {6, 5, 2, 112, 192, 4},
    {6, 3, 1, 192, 320, 1},
}};

struct EfficientNetVariant {
  std::string_view name;
  double width;
  double depth;
  double dropout;
};

constexpr std::array<EfficientNetVariant, 5> kEfficientNets{{
    {"efficientnet_b0", 1.0, 1.0, 0.2},
    {"efficientnet_b1", 1.0, 1.1, 0.2},
    {"efficientnet_b2", 1.1, 1.2, 0.3},
    {"efficientnet_b3", 1.2, 1.4, 0.3},
    {"efficientnet_b4", 1.4, 1.8, 0.4},
}};

ModulePtr efficient_stage(InvertedStage stage, const NormLayer& norm) {
  std::vector<ModulePtr> blocks;
  for (int i = 0; i < stage.count; ++i, stage.in_channels = stage.out_channels, stage.stride = 1)
    blocks.push_back(MBConv(stage, norm));
  return nn::Sequential(blocks);
}

}  // namespace

InvertedStage InvertedStage::scaled(double width, double depth) const {
  if (!(depth >= 0 && count * depth < 1 << 16))
    fail("EfficientNet", "cannot scale ", count, " blocks by ", depth);
  return {expand_ratio,
          kernel,
          stride,
          round_channels(static_cast<double>(in_channels) * width),
          round_channels(static_cast<double>(out_channels) * width),
          static_cast<int>(std::ceil(count * depth))};
}

ModulePtr MBConv(const InvertedStage& stage, const NormLayer& norm_layer) {
  const int64_t wide = round_channels(static_cast<double>(stage.in_channels) * stage.expand_ratio);
  const MobileBlock block{stage.in_channels, stage.kernel, wide, stage.out_channels, true, false,
                          stage.stride};
  const ModulePtr excitation =
      squeeze_excitation(wide, std::max<int64_t>(stage.in_channels / 4, 1), nn::SiLU, nn::Sigmoid);
  return inverted_residual("block", block,
                           inverted_layers(block, or_batch_norm(norm_layer), nn::SiLU, excitation),
                           kMBConv);
}

ModulePtr EfficientNet(const EfficientNetOptions& options) {
  if (options.stages.empty()) fail("EfficientNet", "it needs at least one stage");
  const NormLayer norm = or_batch_norm(options.norm_layer);
  std::vector features{conv_unit(3, options.stages[0].in_channels, {3, 2}, norm, nn::SiLU)};
  for (const InvertedStage& stage : options.stages)
    features.push_back(efficient_stage(stage, norm));
  const int64_t narrow = options.stages.back().out_channels,
                last = options.last_channel.value_or(4 * narrow);
  features.push_back(conv_unit(narrow, last, {}, norm, nn::SiLU));
  const nn::Init init{nn::Init::Kind::uniform, 1 / std::sqrt(options.num_classes)};
  return pooled_classifier(
      kEfficientNet, features,
      {nn::Dropout(options.dropout), initialised(nn::Linear(last, options.num_classes), init)});
}

EfficientNetOptions efficientnet_options(std::string_view name) {
  const EfficientNetVariant& variant = variant_named(kEfficientNets, name);
  EfficientNetOptions options{{}, variant.dropout};
  for (const InvertedStage& stage : kB0Stages)
    options.stages.push_back(stage.scaled(variant.width, variant.depth));
  return options;
}

}  // namespace pyflame_vision::models
