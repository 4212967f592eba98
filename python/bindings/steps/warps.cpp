#include "bind_step.h"
#include "pyflame_vision/transforms.h"
#include "pyflame_vision/transforms/picture_steps.h"

namespace pyflame_vision::python {

void bind_warps(nb::module_& module) {
  using namespace transforms;
  bind_steps(module, std::type_identity<WarpSteps>());
  bind_steps(module, std::type_identity<PictureSteps>());
  module.def("solve_perspective", Perspective::solve);
}

}  // namespace pyflame_vision::python
