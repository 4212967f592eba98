#pragma once

// Classifiers with torchvision's names and shapes for every parameter, so state dicts go both ways.
// `features` gives a ResNet's four stages; the last map of each size for the other convolutional
// models; and a vision transformer's final tokens.

#include <functional>
#include <optional>

#include "pyflame_vision/nn/module.h"

namespace pyflame_vision::models {

using nn::ModulePtr;

/// Makes the normalisation for this many channels. If it is empty, the family's own is used.
using NormLayer = std::function<ModulePtr(int64_t)>;

struct ResidualBlock {
  int64_t in_planes;
  int64_t planes;
  int stride = 1;
  /// Brings the input to the output's shape, where they differ.
  ModulePtr downsample = nullptr;
  int groups = 1;
  int64_t base_width = 64;
  int dilation = 1;
  NormLayer norm_layer = {};
};

ModulePtr BasicBlock(const ResidualBlock& block);
ModulePtr Bottleneck(const ResidualBlock& block);

struct ResNetOptions {
  std::function<ModulePtr(const ResidualBlock&)> block;
  /// A block's output channels for each of its `planes`.
  int expansion;
  std::array<int, 4> layers;
  int64_t num_classes = 1000;
  int groups = 1;
  int64_t width_per_group = 64;
  std::array<bool, 3> replace_stride_with_dilation = {};
  NormLayer norm_layer = {};
};

ModulePtr ResNet(const ResNetOptions& options);

/// `count` inverted residual blocks, of which the first changes the size and the channels.
struct InvertedStage {
  double expand_ratio;
  int kernel;
  int stride;
  int64_t in_channels;
  int64_t out_channels;
  int count;

  /// EfficientNet's compound scaling.
  InvertedStage scaled(double width, double depth) const;
};

/// The first block of a stage.
ModulePtr MBConv(const InvertedStage& stage, const NormLayer& norm_layer = {});

struct EfficientNetOptions {
  std::vector<InvertedStage> stages;
  double dropout = 0.2;
  int64_t num_classes = 1000;
  NormLayer norm_layer = {};
  std::optional<int64_t> last_channel = {};
};

ModulePtr EfficientNet(const EfficientNetOptions& options);

struct MobileNetV2Options {
  int64_t num_classes = 1000;
  double width_mult = 1;
  /// Each is (expansion, channels, blocks, stride). By default, the paper's.
  std::optional<std::vector<std::array<int, 4>>> stages = {};
  int round_nearest = 8;
  NormLayer norm_layer = {};
  double dropout = 0.2;
};

ModulePtr MobileNetV2(const MobileNetV2Options& options = {});

struct MobileBlock {
  int64_t in_channels;
  int kernel;
  int64_t expanded_channels;
  int64_t out_channels;
  bool squeezes;
  bool hardswish;
  int stride;
  int dilation = 1;

  MobileBlock scaled(double width) const;
};

struct MobileNetV3Options {
  std::vector<MobileBlock> blocks;
  int64_t last_channel;
  int64_t num_classes = 1000;
  NormLayer norm_layer = {};
  double dropout = 0.2;
};

ModulePtr MobileNetV3(const MobileNetV3Options& options);

struct ConvNeXtStage {
  int64_t channels;
  /// Those of the next stage, at half the size. The last has none.
  std::optional<int64_t> next_channels;
  int count;
};

struct ConvNeXtOptions {
  std::vector<ConvNeXtStage> stages;
  double layer_scale = 1e-6;
  int64_t num_classes = 1000;
  NormLayer norm_layer = {};
};

ModulePtr ConvNeXt(const ConvNeXtOptions& options);

struct VisionTransformerOptions {
  int image_size;
  int patch_size;
  int num_layers;
  int num_heads;
  int64_t hidden_dim;
  int64_t mlp_dim;
  int64_t num_classes = 1000;
  std::optional<int64_t> representation_size = {};
  NormLayer norm_layer = {};
  double layer_norm_eps = 1e-6;
};

ModulePtr VisionTransformer(const VisionTransformerOptions& options);

// The published variants, by torchvision's names, such as "resnext50_32x4d".
ResNetOptions resnet_options(std::string_view name);
EfficientNetOptions efficientnet_options(std::string_view name);
MobileNetV3Options mobilenet_v3_options(std::string_view name, double width_mult = 1,
                                        bool reduced_tail = false, bool dilated = false);
ConvNeXtOptions convnext_options(std::string_view name);
VisionTransformerOptions vit_options(std::string_view name);

/// Any of them, with random weights. `image_size` is for vision transformers.
ModulePtr get_model(std::string_view name, int64_t num_classes = 1000, int image_size = 224);

/// The dotted path of a model's last linear layer.
std::string head_of(std::string_view kind);
/// Replaces that layer with Identity, so that the model gives what went into it.
void remove_fc(nn::Module& model);

/// Those of the models and their blocks.
std::vector<const nn::Behaviour*> model_behaviours();

}  // namespace pyflame_vision::models
