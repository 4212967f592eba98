// He et al., 2016; with groups, ResNeXt (Xie et al., 2017); widened, Zagoruyko and Komodakis, 2016.

#include "models/parts.h"

namespace pyflame_vision::models {
namespace {

Value joined_with_shortcut(const Module& block, const Value& branch, const Value& x) {
  return block.call("relu", branch + (block.find("downsample") ? block.call("downsample", x) : x));
}

Value forward_basic_block(const Module& self, const Value& x) {
  return joined_with_shortcut(self, self.chain({"conv1", "bn1", "relu", "conv2", "bn2"}, x), x);
}

Value forward_bottleneck(const Module& self, const Value& x) {
  return joined_with_shortcut(
      self, self.chain({"conv1", "bn1", "relu", "conv2", "bn2", "relu", "conv3", "bn3"}, x), x);
}

std::vector<Value> resnet_stages(const Module& self, const Value& x) {
  std::vector<Value> maps{self.chain({"conv1", "bn1", "relu", "maxpool", "layer1"}, x)};
  for (const char* stage : {"layer2", "layer3", "layer4"})
    maps.push_back(self.call(stage, maps.back()));
  return maps;
}

Value forward_resnet(const Module& self, const Value& x) {
  return self.call("fc", self.call("avgpool", resnet_stages(self, x).back()).flatten(1));
}

constexpr Behaviour kBasicBlock{"BasicBlock", forward_basic_block};
constexpr Behaviour kBottleneck{"Bottleneck", forward_bottleneck};
constexpr Behaviour kResNet{"ResNet", forward_resnet, resnet_stages};

struct ResNetVariant {
  std::string_view name;
  bool bottleneck;
  std::array<int, 4> layers;
  int groups = 1;
  int width_per_group = 64;
};

constexpr std::array<ResNetVariant, 10> kResNets{{
    {"resnet18", false, {2, 2, 2, 2}},
    {"resnet34", false, {3, 4, 6, 3}},
    {"resnet50", true, {3, 4, 6, 3}},
    {"resnet101", true, {3, 4, 23, 3}},
    {"resnet152", true, {3, 8, 36, 3}},
    {"resnext50_32x4d", true, {3, 4, 6, 3}, 32, 4},
    {"resnext101_32x8d", true, {3, 4, 23, 3}, 32, 8},
    {"resnext101_64x4d", true, {3, 4, 23, 3}, 64, 4},
    {"wide_resnet50_2", true, {3, 4, 6, 3}, 1, 128},
    {"wide_resnet101_2", true, {3, 4, 23, 3}, 1, 128},
}};

}  // namespace

ModulePtr BasicBlock(const ResidualBlock& block) {
  if (block.groups != 1 || block.base_width != 64 || block.dilation != 1)
    fail("BasicBlock", "it has no groups, width or dilation, got ", block.groups, ", ",
         block.base_width, " and ", block.dilation);
  const NormLayer norm = or_batch_norm(block.norm_layer);
  return assembled(kBasicBlock,
                   {{"conv1", conv(block.in_planes, block.planes, {3, block.stride})},
                    {"bn1", norm(block.planes)},
                    {"relu", nn::ReLU()},
                    {"conv2", conv(block.planes, block.planes, {3})},
                    {"bn2", norm(block.planes)},
                    {"downsample", block.downsample}},
                   {{"stride", block.stride}});
}

ModulePtr Bottleneck(const ResidualBlock& block) {
  const NormLayer norm = or_batch_norm(block.norm_layer);
  const int64_t width = block.planes * block.base_width / 64 * block.groups;
  return assembled(kBottleneck,
                   {{"conv1", conv(block.in_planes, width)},
                    {"bn1", norm(width)},
                    {"conv2", conv(width, width, {3, block.stride, block.groups, block.dilation})},
                    {"bn2", norm(width)},
                    {"conv3", conv(width, 4 * block.planes)},
                    {"bn3", norm(4 * block.planes)},
                    {"relu", nn::ReLU()},
                    {"downsample", block.downsample}},
                   {{"stride", block.stride}});
}

ModulePtr ResNet(const ResNetOptions& options) {
  const NormLayer norm = or_batch_norm(options.norm_layer);
  ModulePtr model = assembled(kResNet, {{"conv1", conv(3, 64, {7, 2})},
                                        {"bn1", norm(64)},
                                        {"relu", nn::ReLU()},
                                        {"maxpool", nn::MaxPool2d({3, 3}, {{2, 2}, {1, 1}})}});
  ResidualBlock next{.in_planes = 64,
                     .planes = 64,
                     .groups = options.groups,
                     .base_width = options.width_per_group,
                     .norm_layer = norm};
  for (int stage = 0; stage < 4; ++stage, next.planes *= 2) {
    const bool dilates = stage > 0 && options.replace_stride_with_dilation[stage - 1];
    const int64_t out_planes = next.planes * options.expansion;
    ResidualBlock first = next;
    first.stride = stage > 0 && !dilates ? 2 : 1;
    if (first.stride != 1 || first.in_planes != out_planes)
      first.downsample =
          nn::Sequential({conv(first.in_planes, out_planes, {1, first.stride}), norm(out_planes)});
    next.in_planes = out_planes;
    next.dilation *= dilates ? 2 : 1;
    std::vector<ModulePtr> blocks{options.block(first)};
    while (std::ssize(blocks) < options.layers[stage]) blocks.push_back(options.block(next));
    model->add(concat("layer", stage + 1), nn::Sequential(blocks));
  }
  model->add("avgpool", nn::AdaptiveAvgPool2d({1, 1}));
  model->add("fc", nn::Linear(next.in_planes, options.num_classes));
  return model;
}

ResNetOptions resnet_options(std::string_view name) {
  const ResNetVariant& variant = variant_named(kResNets, name);
  return {.block = variant.bottleneck ? Bottleneck : BasicBlock,
          .expansion = variant.bottleneck ? 4 : 1,
          .layers = variant.layers,
          .groups = variant.groups,
          .width_per_group = variant.width_per_group};
}

Behaviours resnet_behaviours() { return {&kBasicBlock, &kBottleneck, &kResNet}; }

}  // namespace pyflame_vision::models
