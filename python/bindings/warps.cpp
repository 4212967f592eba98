#include "bind_step.h"
#include "borrowed_random.h"
#include "pyflame_vision/transforms.h"

namespace pyflame_vision::python {

void bind_warps(nb::module_& module) {
  using namespace transforms;
  bind_steps(module, std::type_identity<WarpSteps>());
  module.def("solve_perspective", Perspective::solve);

  module.def("draw_affine", [](nb::handle source, const Transform& step, Size input) {
    const Affine drawn = drawn_from(
        source, [&](Random& random) { return step_in<RandomAffine>(step).draw(input, random); });
    return std::tuple{drawn.angle, drawn.translate, drawn.scale, drawn.shear};
  });
  module.def("draw_corners", [](nb::handle source, Size input, double distortion_scale) {
    const RandomPerspective step{distortion_scale};
    step.check();
    return drawn_from(source, [&](Random& random) { return step.draw(input, random); });
  });
  module.def("draw_displacement", [](nb::handle source, const Transform& step, Size input) {
    return drawn_from(source, [&](Random& random) {
      return step_in<ElasticTransform>(step).draw(input, random);
    });
  });
}

}  // namespace pyflame_vision::python
