// Weight files, and the table of named weights.

#include "pyflame_vision/models/weights.h"

#include "casters.h"
#include "gil.h"
#include "pyflame_vision/core/error.h"
#include "pyflame_vision/models/weight_files.h"

namespace pyflame_vision::python {
namespace {

// A key from a file need not be valid UTF-8, just as a path need not.
using KeyedTensors = std::vector<std::pair<Path, Tensor>>;

KeyedTensors keyed_tensors(const nn::StateDict& state) {
  KeyedTensors tensors;
  for (const auto& [key, tensor] : state) tensors.emplace_back(Path{key}, tensor);
  return tensors;
}

nn::StateDict from_keyed_tensors(const KeyedTensors& tensors) {
  nn::StateDict state;
  for (const auto& [key, tensor] : tensors) state.emplace_back(key.bytes, tensor);
  return state;
}

void bind_weight_files(nb::module_& module) {
  const auto without_gil = nb::call_guard<ReleaseGil>();
  module.def(
      "read_weights",
      [](const Path& path) { return keyed_tensors(models::read_weights(path.bytes)); },
      without_gil);
  // In one call, so that Python does not keep alive the tensors that the conversion replaces.
  module.def(
      "read_converted_weights",
      [](const Path& path) {
        nn::StateDict state = models::read_weights(path.bytes);
        try {
          return keyed_tensors(models::with_torchvision_keys(std::move(state)));
        } catch (const ValidationError& error) {
          throw ValidationError(concat(error.what(), " (in ", path.bytes, ')'));
        }
      },
      without_gil);
  module.def("parse_weights", [](const nb::bytes& file, const Path& name) {
    const std::span bytes(static_cast<const std::byte*>(file.data()), file.size());
    const ReleaseGil released;
    return keyed_tensors(models::parse_weights(bytes, name.bytes));
  });
  module.def(
      "write_weights",
      [](const KeyedTensors& tensors, const Path& path) {
        models::write_weights(from_keyed_tensors(tensors), path.bytes);
      },
      without_gil);
  module.def(
      "with_torchvision_keys",
      [](const KeyedTensors& tensors) {
        return keyed_tensors(models::with_torchvision_keys(from_keyed_tensors(tensors)));
      },
      without_gil);
}

}  // namespace

void bind_weights(nb::module_& module) {
  using models::Weights;
  nb::class_<Weights>(module, "NamedWeights")
      .def_ro("name", &Weights::name)
      .def_ro("resize_size", &Weights::resize_size)
      .def_ro("crop_size", &Weights::crop_size)
      .def_ro("interpolation", &Weights::interpolation)
      .def_ro("min_size", &Weights::min_size)
      .def_ro("num_params", &Weights::num_params)
      .def_ro("top1", &Weights::top1)
      .def_ro("top5", &Weights::top5)
      .def_prop_ro("url", &Weights::url);
  module.def("get_weight", [](std::string_view name) { return models::get_weight(name); });
  module.def("imagenet_categories", [] {
    const auto names = models::imagenet_categories();
    return std::vector(names.begin(), names.end());
  });
  module.def("checkpoint_folder", [] { return Path{models::checkpoint_folder()}; });
  nb::enum_<models::PresetLibrary>(module, "PresetLibrary")
      .value("torchvision", models::PresetLibrary::torchvision)
      .value("transformers", models::PresetLibrary::transformers);
  module.def(
      "classification_preset",
      [](const std::vector<int>& resize_size, std::optional<Size> crop_size, InterpolationMode mode,
         const std::vector<double>& mean, const std::vector<double>& std, bool antialias,
         models::PresetLibrary library, bool convert_rgb) {
        return models::Preset{resize_size, crop_size.value_or(Size{}), mode,    mean,       std,
                              antialias,   crop_size.has_value(),      library, convert_rgb}
            .transform();
      },
      nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
      nb::arg());
  bind_weight_files(module);
}

}  // namespace pyflame_vision::python
