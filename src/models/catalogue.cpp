#include "models/parts.h"

namespace pyflame_vision::models {

ModulePtr get_model(std::string_view name, int64_t num_classes, int image_size) {
  const auto with_classes = [&](auto options) {
    options.num_classes = num_classes;
    return options;
  };
  if (name == "mobilenet_v2") return MobileNetV2({.num_classes = num_classes});
  if (name.starts_with("mobilenet")) return MobileNetV3(with_classes(mobilenet_v3_options(name)));
  if (name.starts_with("efficientnet"))
    return EfficientNet(with_classes(efficientnet_options(name)));
  if (name.starts_with("convnext")) return ConvNeXt(with_classes(convnext_options(name)));
  if (!name.starts_with("vit")) return ResNet(with_classes(resnet_options(name)));
  VisionTransformerOptions options = with_classes(vit_options(name));
  options.image_size = image_size;
  return VisionTransformer(options);
}

std::string head_of(std::string_view kind) {
  constexpr std::pair<std::string_view, const char*> kHeads[] = {
      {"ResNet", "fc"},
      {"EfficientNet", "classifier.1"},
      {"MobileNetV2", "classifier.1"},
      {"MobileNetV3", "classifier.3"},
      {"ConvNeXt", "classifier.2"},
      {"VisionTransformer", "heads.head"}};
  for (const auto& [model, path] : kHeads)
    if (model == kind) return path;
  fail("remove_fc", "a ", kind, " has no head");
}

void remove_fc(Module& model) {
  const std::string path = head_of(model.kind());
  const size_t dot = path.rfind('.');
  if (!model.find(path)) fail("remove_fc", "the model has no ", path);
  (dot == std::string::npos ? model : *model.find(path.substr(0, dot)))
      .add(path.substr(dot + 1), nn::Identity());
}

Behaviours model_behaviours() {
  Behaviours all;
  for (const Behaviours& more :
       {resnet_behaviours(), mobile_behaviours(), convnext_behaviours(), vit_behaviours()})
    all.insert(all.end(), more.begin(), more.end());
  return all;
}

}  // namespace pyflame_vision::models
