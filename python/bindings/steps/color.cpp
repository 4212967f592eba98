#include "bind_step.h"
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
}

}  // namespace pyflame_vision::python
