#include "pyflame_vision/transforms/json.h"
#include "bindings.h"
#include "gil.h"

namespace pyflame_vision::python {

void bind_json(nb::module_& module) {
  using namespace transforms;
  const auto without_gil = nb::call_guard<ReleaseGil>();
  module.def("to_json", transforms::to_json, without_gil);
  module.def("from_json", [](const nb::bytes& text) {
    return from_json({text.c_str(), text.size()});
  });
  module.def("describe_step", describe_step);
  module.def("copy_step", [](const Transform& step) { return step; });
  module.def("steps_within", [](const Transform& step) {
    const auto* compose = step.as<Compose>();
    return compose != nullptr ? compose->transforms : std::vector{step};
  });
}

}  // namespace pyflame_vision::python
