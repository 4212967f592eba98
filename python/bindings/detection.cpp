#include "bind_step.h"
#include "pyflame_vision/transforms/detection_steps.h"

namespace pyflame_vision::python {

void bind_detection(nb::module_& module) {
  bind_steps(module, std::type_identity<transforms::DetectionSteps>());
}

}  // namespace pyflame_vision::python
