#include "models/parts.h"

#include <cmath>

namespace pyflame_vision::models {

ModulePtr conv(int64_t in_channels, int64_t out_channels, const ConvShape& shape) {
  const auto square = [](int64_t side) { return Size{static_cast<int>(side)}; };
  const nn::Sliding sliding{square(shape.stride),
                            square((shape.kernel - int64_t{1}) / 2 * shape.dilation),
                            square(shape.dilation)};
  const double fan_out = static_cast<double>(out_channels) * shape.kernel * shape.kernel;
  return initialised(nn::Conv2d(in_channels, out_channels, square(shape.kernel), sliding,
                                static_cast<int>(shape.groups), shape.bias),
                     {nn::Init::Kind::normal, std::sqrt(2 / fan_out)});
}

ModulePtr initialised(ModulePtr layer, nn::Init weight) {
  layer->add("weight", nn::Parameter{Value::parameter(layer->parameter("weight").shape(), weight)});
  if (const nn::MaybeValue bias = layer->find_parameter("bias"))
    layer->add("bias", nn::Parameter{Value::parameter(bias->shape(), {})});
  return layer;
}

NormLayer or_batch_norm(NormLayer given, const nn::BatchNormOptions& options) {
  if (given) return given;
  return [options](int64_t channels) { return nn::BatchNorm2d(channels, options); };
}

ModulePtr assembled(const Behaviour& behaviour, const nn::Named<ModulePtr>& children,
                    nn::Named<nn::Setting> settings) {
  ModulePtr module = nn::make_module(behaviour, std::move(settings));
  for (const auto& [name, child] : children)
    if (child) module->add(name, child);
  return module;
}

std::vector<Value> maps_by_size(const Module& model, const Value& x) {
  const ModulePtr features = model.find("features");
  if (!features) fail(model.kind(), "it has no child features");
  std::vector<Value> maps;
  const auto sides = [](const Value& map) {
    return map.shape().slice(std::min(map.ndim(), 2), map.ndim());
  };
  for (const auto& [name, layer] : features->children()) {
    const Value map = layer->forward(maps.empty() ? x : maps.back());
    if (!maps.empty() && sides(maps.back()) == sides(map)) maps.pop_back();
    maps.push_back(map);
  }
  return maps;
}

}  // namespace pyflame_vision::models
