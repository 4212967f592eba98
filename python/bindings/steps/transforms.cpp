#include "pyflame_vision/transforms.h"

#include <set>

#include "bind_step.h"
#include "borrowed_random.h"
#include "gil.h"

namespace pyflame_vision::python {
namespace {

using namespace transforms;

void bind_enums(nb::module_& module) {
  nb::enum_<Api>(module, "Api").value("V1", Api::v1).value("V2", Api::v2);
  nb::enum_<InterpolationMode>(module, "Interpolation")
      .value("NEAREST", InterpolationMode::nearest)
      .value("NEAREST_EXACT", InterpolationMode::nearest_exact)
      .value("BILINEAR", InterpolationMode::bilinear)
      .value("BICUBIC", InterpolationMode::bicubic)
      .value("BOX", InterpolationMode::box)
      .value("HAMMING", InterpolationMode::hamming)
      .value("LANCZOS", InterpolationMode::lanczos);
  nb::enum_<PaddingMode>(module, "PaddingMode")
      .value("constant", PaddingMode::constant)
      .value("edge", PaddingMode::edge)
      .value("reflect", PaddingMode::reflect)
      .value("symmetric", PaddingMode::symmetric);
}

void write_note(DrawLog& log, const std::string& name, const std::vector<double>& values) {
  static auto& names = *new std::set<std::string>;  // Notes point into it. The GIL guards it.
  const char* kept = names.insert(name).first->c_str();
  DrawLog::Notes notes;
  notes.reserve(values.size());
  for (const double value : values) notes.push_back({kept, value});
  log.write(std::move(notes));
}

}  // namespace

void bind_transforms(nb::module_& module) {
  bind_enums(module);
  nb::class_<DrawLog>(module, "DrawLog")
      .def(nb::new_([] { return std::make_shared<DrawLog>(); }))
      .def("read", &DrawLog::read)
      .def("write", write_note);
  nb::class_<Transform>(module, "Transform")
      .def_prop_ro("name", &Transform::name)
      .def_prop_ro("api", &Transform::api)
      .def("set_log", &Transform::set_log)
      .def("set_generator", [](Transform& self, nb::handle source) {
        self.set_generator([held = shared_reference(source)](const auto& draw) {
          const AcquireGil gil;
          with_random(held.get(), draw);
        });
      });
  bind_steps(module, std::type_identity<BasicSteps>());
  module.def("crop_shortfall", [](Size padded, Size size) {
    return RandomCrop{.size = size, .pad_if_needed = true}.shortfall(padded);
  });
  module.def("placeholder", [](const Dims& shape, DType dtype, Kind kind) {
    const Tensor one = Tensor::empty({}, dtype);
    Dims strides = shape;
    for (int axis = 0; axis < shape.size(); ++axis) strides[axis] = 0;
    return Image(Tensor(one.bytes(), dtype, shape, strides, one.owner()), kind);
  });
  module.def("match_pillow_version", match_pillow_version);
}

}  // namespace pyflame_vision::python
