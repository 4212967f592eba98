#include "bind_step.h"
#include "borrowed_random.h"
#include "pyflame_vision/transforms.h"

namespace pyflame_vision::python {

void bind_color(nb::module_& module) {
  using namespace transforms;
  nb::enum_<Quality>(module, "Quality")
      .value("brightness", Quality::brightness)
      .value("contrast", Quality::contrast)
      .value("saturation", Quality::saturation)
      .value("hue", Quality::hue)
      .value("sharpness", Quality::sharpness);
  nb::enum_<ColorSpace>(module, "ColorSpace")
      .value("RGB", ColorSpace::rgb)
      .value("BGR", ColorSpace::bgr)
      .value("GRAY", ColorSpace::gray)
      .value("HSV", ColorSpace::hsv);
  bind_steps(module, std::type_identity<ColorSteps>());

  module.def("draw_jitter", [](nb::handle source, const Transform& step) {
    const auto draws =
        drawn_from(source, [&](Random& random) { return step_in<ColorJitter>(step).draw(random); });
    return std::pair{draws.order, draws.factors};
  });
  module.def("draw_distortion", [](nb::handle source, const Transform& step, int channels) {
    const auto draws = drawn_from(source, [&](Random& random) {
      return step_in<RandomPhotometricDistort>(step).draw(channels, random);
    });
    return std::tuple{draws.factors, draws.contrast_first, draws.channels};
  });
}

}  // namespace pyflame_vision::python
