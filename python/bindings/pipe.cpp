#include "bind_step.h"
#include "pyflame_vision/transforms/pipe_steps.h"

namespace pyflame_vision::python {

void bind_pipe(nb::module_& module) {
  bind_steps(module, std::type_identity<transforms::PipeSteps>());
}

}  // namespace pyflame_vision::python
