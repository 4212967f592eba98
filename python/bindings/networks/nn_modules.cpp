// Python keeps a module's parts as attributes. It takes them from a module built here, and to run
// one, hands them back.

#include <nanobind/stl/function.h>
#include <nanobind/stl/variant.h>

#include "casters.h"
#include "pyflame_vision/models/models.h"
#include "pyflame_vision/nn/layers.h"

namespace pyflame_vision::python {
namespace {

using nn::Module;
using nn::ModulePtr;
using nn::Value;

/// One of Python's modules among ours. It is used only while the GIL is held.
class ForeignModule final : public Module {
 public:
  ForeignModule(nb::object held, std::function<Value(Value)> forward)
      : Module("foreign"), object(std::move(held)), forward_(std::move(forward)) {}

  Value forward(const Value& x) const override { return forward_(x); }

  nb::object object;

 private:
  std::function<Value(Value)> forward_;
};

const nn::Behaviour& behaviour_named(const std::string& kind) {
  for (const auto& known : {nn::layer_behaviours(), models::model_behaviours()})
    for (const nn::Behaviour* behaviour : known)
      if (kind == behaviour->kind) return *behaviour;
  fail("Module", "there is no kind ", kind);
}

void bind_layers(nb::module_& module) {
  module.def("Conv2d", nn::Conv2d);
  module.def("Linear", nn::Linear);
  nb::class_<nn::BatchNormOptions>(module, "BatchNormOptions")
      .def(nb::init<double, std::optional<double>, bool, bool>());
  module.def("BatchNorm1d", nn::BatchNorm1d);
  module.def("BatchNorm2d", nn::BatchNorm2d);
  module.def("LayerNorm", nn::LayerNorm);
  module.def("MaxPool2d", nn::MaxPool2d);
  module.def("AvgPool2d", nn::AvgPool2d);
  module.def("AdaptiveAvgPool2d", nn::AdaptiveAvgPool2d);
  module.def("LeakyReLU", nn::LeakyReLU);
  module.def("GELU", nn::GELU);
  module.def("Softmax", nn::Softmax);
  module.def("Dropout", nn::Dropout);
  module.def("Flatten", nn::Flatten);
  module.def("Permute", nn::Permute);
  module.def("MultiheadAttention", nn::MultiheadAttention);
}

using Norm = std::optional<models::NormLayer>;

models::NormLayer or_default(const Norm& norm) { return norm.value_or(nullptr); }

void bind_resnet(nb::module_& module) {
  using models::ResidualBlock;
  module.def("residual_block", [](bool bottleneck, int64_t in_planes, int64_t planes, int stride,
                                  const std::optional<ModulePtr>& downsample, int groups,
                                  int64_t base_width, int dilation, const Norm& norm) {
    const ResidualBlock block{in_planes, planes,     stride,   downsample.value_or(nullptr),
                              groups,    base_width, dilation, or_default(norm)};
    return bottleneck ? models::Bottleneck(block) : models::BasicBlock(block);
  });
  using MakeBlock =
      std::function<ModulePtr(int64_t, int64_t, int, std::optional<ModulePtr>, int, int64_t, int)>;
  module.def("ResNet", [](const MakeBlock& make, int expansion, const std::array<int, 4>& layers,
                          int64_t num_classes, int groups, int64_t width_per_group,
                          const std::array<bool, 3>& dilate, const Norm& norm) {
    const auto block = [&](const ResidualBlock& b) {
      return make(b.in_planes, b.planes, b.stride, b.downsample, b.groups, b.base_width,
                  b.dilation);
    };
    return models::ResNet(
        {block, expansion, layers, num_classes, groups, width_per_group, dilate, or_default(norm)});
  });
  module.def("resnet_options", [](const std::string& name) {
    const models::ResNetOptions options = models::resnet_options(name);
    return std::tuple{options.expansion, options.layers, options.groups, options.width_per_group};
  });
}

void bind_other_models(nb::module_& module) {
  using namespace models;
  nb::class_<InvertedStage>(module, "InvertedStage")
      .def(nb::init<double, int, int, int64_t, int64_t, int>())
      .def("scaled", &InvertedStage::scaled);
  module.def("MBConv", [](const InvertedStage& stage, const Norm& norm) {
    return MBConv(stage, or_default(norm));
  });
  module.def("EfficientNet",
             [](const std::vector<InvertedStage>& stages, double dropout, int64_t num_classes,
                const Norm& norm, std::optional<int64_t> last_channel) {
               return EfficientNet({stages, dropout, num_classes, or_default(norm), last_channel});
             });
  module.def("efficientnet_options", [](const std::string& name) {
    const EfficientNetOptions options = efficientnet_options(name);
    return std::tuple{options.stages, options.dropout};
  });

  module.def("MobileNetV2", [](int64_t num_classes, double width_mult,
                               const decltype(MobileNetV2Options::stages)& stages,
                               int round_nearest, const Norm& norm, double dropout) {
    return MobileNetV2({num_classes, width_mult, stages, round_nearest, or_default(norm), dropout});
  });
  nb::class_<MobileBlock>(module, "MobileBlock")
      .def(nb::init<int64_t, int, int64_t, int64_t, bool, bool, int, int>())
      .def("scaled", &MobileBlock::scaled);
  module.def("MobileNetV3", [](const std::vector<MobileBlock>& blocks, int64_t last_channel,
                               int64_t num_classes, const Norm& norm, double dropout) {
    return MobileNetV3({blocks, last_channel, num_classes, or_default(norm), dropout});
  });
  module.def("mobilenet_v3_options",
             [](const std::string& name, double width_mult, bool reduced_tail, bool dilated) {
               const MobileNetV3Options options =
                   mobilenet_v3_options(name, width_mult, reduced_tail, dilated);
               return std::tuple{options.blocks, options.last_channel};
             });

  nb::class_<ConvNeXtStage>(module, "ConvNeXtStage")
      .def(nb::init<int64_t, std::optional<int64_t>, int>());
  module.def("ConvNeXt", [](const std::vector<ConvNeXtStage>& stages, double layer_scale,
                            int64_t num_classes, const Norm& norm) {
    return ConvNeXt({stages, layer_scale, num_classes, or_default(norm)});
  });
  module.def("convnext_options",
             [](const std::string& name) { return convnext_options(name).stages; });

  module.def("VisionTransformer",
             [](int image_size, int patch_size, int layers, int heads, int64_t hidden_dim,
                int64_t mlp_dim, int64_t num_classes, std::optional<int64_t> representation_size,
                const Norm& norm, double eps) {
               return VisionTransformer({image_size, patch_size, layers, heads, hidden_dim, mlp_dim,
                                         num_classes, representation_size, or_default(norm), eps});
             });
  module.def("vit_options", [](const std::string& name) {
    const VisionTransformerOptions options = vit_options(name);
    return std::tuple{options.patch_size, options.num_layers, options.num_heads, options.hidden_dim,
                      options.mlp_dim};
  });
  module.def("head_of", head_of);
}

}  // namespace

void bind_nn_modules(nb::module_& module) {
  nb::class_<Module>(module, "Module")
      .def_prop_ro("kind", &Module::kind)
      .def_prop_ro("settings", &Module::settings)
      .def_prop_ro("children", &Module::children)
      .def_prop_ro("parameters",
                   [](const Module& self) {
                     std::vector<std::tuple<std::string, nn::MaybeValue, bool>> all;
                     for (const auto& [name, each] : self.parameters())
                       all.emplace_back(name, each.value, each.is_buffer);
                     return all;
                   })
      .def_prop_ro("foreign",
                   [](const Module& self) {
                     const auto* foreign = dynamic_cast<const ForeignModule*>(&self);
                     return foreign != nullptr ? foreign->object : nb::none();
                   })
      .def("add_child", [](Module& self, const std::string& name,
                           const ModulePtr& child) { self.add(name, child); })
      .def("add_parameter", [](Module& self, const std::string& name,
                               const Value& value) { self.add(name, nn::Parameter{value}); })
      .def("forward", &Module::forward)
      .def("features", &Module::features);
  module.def("bare_module", [](const std::string& kind, const nn::Named<nn::Setting>& settings) {
    return std::make_shared<Module>(behaviour_named(kind), settings);
  });
  module.def("foreign_module",
             [](nb::object object, std::function<Value(Value)> forward) -> ModulePtr {
               return std::make_shared<ForeignModule>(std::move(object), std::move(forward));
             });
  module.def("check_state_dict",
             [](const nn::Named<Dims>& expected, const nn::Named<Dims>& given, bool strict) {
               const nn::KeyMismatch keys = nn::check_state_dict(expected, given, strict);
               return std::tuple{keys.missing, keys.unexpected};
             });
  bind_layers(module);
  bind_resnet(module);
  bind_other_models(module);
}

}  // namespace pyflame_vision::python
