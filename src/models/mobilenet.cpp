// Sandler et al., 2018, and Howard et al., 2019.

#include "models/inverted_residual.h"

namespace pyflame_vision::models {
namespace {

constexpr nn::Init kMobileLinearInit{nn::Init::Kind::normal, 0.01};

/// A row of the third paper's tables. Its input is the output of the row above, or 16 channels.
struct MobileRow {
  int kernel;
  int expanded;
  int out;
  bool squeezes;
  bool hardswish;
  int stride;
};

constexpr MobileRow kLargeRows[] = {
    {3, 16, 16, false, false, 1}, {3, 64, 24, false, false, 2}, {3, 72, 24, false, false, 1},
    {5, 72, 40, true, false, 2},  {5, 120, 40, true, false, 1}, {5, 120, 40, true, false, 1},
    {3, 240, 80, false, true, 2}, {3, 200, 80, false, true, 1}, {3, 184, 80, false, true, 1},
    {3, 184, 80, false, true, 1}, {3, 480, 112, true, true, 1}, {3, 672, 112, true, true, 1},
    {5, 672, 160, true, true, 2}, {5, 960, 160, true, true, 1}, {5, 960, 160, true, true, 1},
};

constexpr MobileRow kSmallRows[] = {
    {3, 16, 16, true, false, 2}, {3, 72, 24, false, false, 2}, {3, 88, 24, false, false, 1},
    {5, 96, 40, true, true, 2},  {5, 240, 40, true, true, 1},  {5, 240, 40, true, true, 1},
    {5, 120, 48, true, true, 1}, {5, 144, 48, true, true, 1},  {5, 288, 96, true, true, 2},
    {5, 576, 96, true, true, 1}, {5, 576, 96, true, true, 1},
};

struct MobileVariant {
  std::string_view name;
  std::span<const MobileRow> rows;
  int last_channel;
};

constexpr std::array<MobileVariant, 2> kMobileNets{{
    {"mobilenet_v3_large", kLargeRows, 1280},
    {"mobilenet_v3_small", kSmallRows, 1024},
}};

}  // namespace

ModulePtr MobileNetV2(const MobileNetV2Options& options) {
  const auto stages = options.stages.value_or(std::vector<std::array<int, 4>>{{1, 16, 1, 1},
                                                                              {6, 24, 2, 2},
                                                                              {6, 32, 3, 2},
                                                                              {6, 64, 4, 2},
                                                                              {6, 96, 3, 1},
                                                                              {6, 160, 3, 2},
                                                                              {6, 320, 1, 1}});
  const NormLayer norm = or_batch_norm(options.norm_layer);
  int64_t channels = round_channels(32 * options.width_mult, options.round_nearest);
  std::vector features{conv_unit(3, channels, {3, 2}, norm, nn::ReLU6)};
  for (const auto& [expansion, width, count, stride] : stages) {
    const int64_t out = round_channels(width * options.width_mult, options.round_nearest);
    for (int i = 0; i < count; ++i, channels = out) {
      const MobileBlock block{channels, 3,     channels * expansion, out,
                              false,    false, i == 0 ? stride : 1};
      // Here the narrowing convolution and its norm are not grouped.
      std::vector<ModulePtr> layers = inverted_layers(block, norm, nn::ReLU6, nullptr);
      const ModulePtr narrowing = layers.back();
      layers.back() = narrowing->find("0");
      layers.push_back(narrowing->find("1"));
      features.push_back(inverted_residual("conv", block, layers));
    }
  }
  const int64_t last =
      round_channels(1280 * std::max(options.width_mult, 1.0), options.round_nearest);
  features.push_back(conv_unit(channels, last, {}, norm, nn::ReLU6));
  return pooled_classifier(kMobileNetV2, features,
                           {nn::Dropout(options.dropout),
                            initialised(nn::Linear(last, options.num_classes), kMobileLinearInit)});
}

MobileBlock MobileBlock::scaled(double width) const {
  MobileBlock block = *this;
  for (int64_t* channels : {&block.in_channels, &block.expanded_channels, &block.out_channels})
    *channels = round_channels(static_cast<double>(*channels) * width);
  return block;
}

ModulePtr MobileNetV3(const MobileNetV3Options& options) {
  if (options.blocks.empty()) fail("MobileNetV3", "it needs at least one block");
  const NormLayer norm = or_batch_norm(options.norm_layer, {.eps = 0.001, .momentum = 0.01});
  std::vector features{conv_unit(3, options.blocks[0].in_channels, {3, 2}, norm, nn::Hardswish)};
  for (const MobileBlock& block : options.blocks) {
    const int64_t wide = block.expanded_channels, quarter = wide / 4;
    const ModulePtr excitation =
        block.squeezes ? squeeze_excitation(wide, round_channels(static_cast<double>(quarter)),
                                            nn::ReLU, nn::Hardsigmoid)
                       : nullptr;
    features.push_back(inverted_residual(
        "block", block,
        inverted_layers(block, norm, block.hardswish ? nn::Hardswish : nn::ReLU, excitation)));
  }
  const int64_t narrow = options.blocks.back().out_channels;
  features.push_back(conv_unit(narrow, 6 * narrow, {}, norm, nn::Hardswish));
  return pooled_classifier(
      kMobileNetV3, features,
      {initialised(nn::Linear(6 * narrow, options.last_channel), kMobileLinearInit),
       nn::Hardswish(), nn::Dropout(options.dropout),
       initialised(nn::Linear(options.last_channel, options.num_classes), kMobileLinearInit)});
}

MobileNetV3Options mobilenet_v3_options(std::string_view name, double width_mult, bool reduced_tail,
                                        bool dilated) {
  const MobileVariant& variant = variant_named(kMobileNets, name);
  MobileNetV3Options options{
      {}, round_channels(variant.last_channel * (reduced_tail ? 0.5 : 1) * width_mult)};
  int channels = 16;
  for (size_t i = 0; i < variant.rows.size(); ++i) {
    MobileRow row = variant.rows[i];
    // The tail is the last three blocks, which work at the smallest size.
    const size_t from_end = variant.rows.size() - i;
    if (reduced_tail && from_end <= 3) row.out /= 2;
    if (reduced_tail && from_end <= 2) row.expanded /= 2;
    const MobileBlock block{std::exchange(channels, row.out),
                            row.kernel,
                            row.expanded,
                            row.out,
                            row.squeezes,
                            row.hardswish,
                            row.stride,
                            dilated && from_end <= 3 ? 2 : 1};
    options.blocks.push_back(block.scaled(width_mult));
  }
  return options;
}

}  // namespace pyflame_vision::models
