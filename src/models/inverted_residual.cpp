#include "models/inverted_residual.h"

namespace pyflame_vision::models {
namespace {

Value forward_excitation(const Module& self, const Value& x) {
  return x * self.chain({"avgpool", "fc1", "activation", "fc2", "scale_activation"}, x);
}

Value forward_inverted_residual(const Module& self, const Value& x) {
  const Value branch = self.call(self.find("conv") ? "conv" : "block", x);
  return nn::flag_of(self, "use_res_connect") ? branch + x : branch;
}

Value forward_pooled_classifier(const Module& self, const Value& x) {
  const Value map = self.call("features", x);
  const Value pooled =
      self.find("avgpool") ? self.call("avgpool", map) : nn::adaptive_avg_pool2d(map, {1, 1});
  return self.call("classifier", pooled.flatten(1));
}

constexpr Behaviour kExcitation{"SqueezeExcitation", forward_excitation};

}  // namespace

const Behaviour kInvertedResidual{"InvertedResidual", forward_inverted_residual};
const Behaviour kMBConv{"MBConv", forward_inverted_residual};
const Behaviour kEfficientNet{"EfficientNet", forward_pooled_classifier, maps_by_size};
const Behaviour kMobileNetV2{"MobileNetV2", forward_pooled_classifier, maps_by_size};
const Behaviour kMobileNetV3{"MobileNetV3", forward_pooled_classifier, maps_by_size};

int64_t round_channels(double channels, int multiple) {
  if (!(channels > 0 && channels < 1 << 24) || multiple < 1)
    fail("models", "cannot round ", channels, " channels to a multiple of ", multiple);
  const int64_t nearest =
      std::max<int64_t>(static_cast<int64_t>(channels + multiple / 2.0) / multiple, 1) * multiple;
  return static_cast<double>(nearest) < 0.9 * channels ? nearest + multiple : nearest;
}

ModulePtr conv_unit(int64_t in_channels, int64_t out_channels, const ConvShape& shape,
                    const NormLayer& norm, ActivationLayer activation) {
  std::vector layers{conv(in_channels, out_channels, shape), norm(out_channels)};
  if (activation != nullptr) layers.push_back(activation());
  return nn::Sequential(layers);
}

ModulePtr squeeze_excitation(int64_t channels, int64_t squeezed, ActivationLayer activation,
                             ActivationLayer gate) {
  return assembled(kExcitation, {{"avgpool", nn::AdaptiveAvgPool2d({1, 1})},
                                 {"fc1", conv(channels, squeezed, {.bias = true})},
                                 {"fc2", conv(squeezed, channels, {.bias = true})},
                                 {"activation", activation()},
                                 {"scale_activation", gate()}});
}

std::vector<ModulePtr> inverted_layers(const MobileBlock& block, const NormLayer& norm,
                                       ActivationLayer activation, const ModulePtr& excitation) {
  const int64_t wide = block.expanded_channels;
  std::vector<ModulePtr> layers;
  if (wide != block.in_channels)
    layers.push_back(conv_unit(block.in_channels, wide, {}, norm, activation));
  const int stride = block.dilation > 1 ? 1 : block.stride;
  layers.push_back(
      conv_unit(wide, wide, {block.kernel, stride, wide, block.dilation}, norm, activation));
  if (excitation) layers.push_back(excitation);
  layers.push_back(conv_unit(wide, block.out_channels, {}, norm, nullptr));
  return layers;
}

ModulePtr inverted_residual(const char* name, const MobileBlock& block,
                            const std::vector<ModulePtr>& layers, const Behaviour& behaviour) {
  return assembled(
      behaviour, {{name, nn::Sequential(layers)}},
      {{"out_channels", block.out_channels},
       {"use_res_connect", block.stride == 1 && block.in_channels == block.out_channels}});
}

ModulePtr pooled_classifier(const Behaviour& behaviour, const std::vector<ModulePtr>& features,
                            const std::vector<ModulePtr>& classifier) {
  return assembled(
      behaviour,
      {{"features", nn::Sequential(features)},
       {"avgpool", &behaviour == &kMobileNetV2 ? nullptr : nn::AdaptiveAvgPool2d({1, 1})},
       {"classifier", nn::Sequential(classifier)}});
}

Behaviours mobile_behaviours() {
  return {&kExcitation, &kInvertedResidual, &kMBConv, &kEfficientNet, &kMobileNetV2, &kMobileNetV3};
}

}  // namespace pyflame_vision::models
