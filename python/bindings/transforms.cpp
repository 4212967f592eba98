#include "pyflame_vision/transforms.h"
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

// The draws alone, for `get_params` and `make_params`.
void bind_draws(nb::module_& module) {
  module.def("draw_resized_crop", [](nb::handle source, Size input, std::array<double, 2> scale,
                                     std::array<double, 2> ratio) {
    const RandomResizedCrop step{input, scale, ratio};
    step.check();
    return drawn_from(source, [&](Random& random) { return step.draw(input, random); });
  });
  module.def("draw_crop", [](nb::handle source, Api api, Size padded, Size size) {
    return drawn_from(source, [&](Random& random) {
      return RandomCrop{size}.draw(padded, {random, api});
    });
  });
  module.def("crop_shortfall", [](Size padded, Size size) {
    return RandomCrop{.size = size, .pad_if_needed = true}.shortfall(padded);
  });
}

}  // namespace

void bind_transforms(nb::module_& module) {
  bind_enums(module);
  nb::class_<DrawLog>(module, "DrawLog")
      .def(nb::new_([] { return std::make_shared<DrawLog>(); }))
      .def("read", &DrawLog::read)
      .def("write", &DrawLog::write);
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
  bind_draws(module);
  module.def("placeholder", [](const Dims& shape, DType dtype, Kind kind) {
    const Tensor one = Tensor::empty({}, dtype);
    Dims strides = shape;
    for (int axis = 0; axis < shape.size(); ++axis) strides[axis] = 0;
    return Image(Tensor(one.bytes(), dtype, shape, strides, one.owner()), kind);
  });
  module.def("match_pillow_version", match_pillow_version);
}

}  // namespace pyflame_vision::python
