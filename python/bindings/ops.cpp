#include "casters.h"
#include "gil.h"
#include "pyflame_vision/ops/patches.h"

namespace pyflame_vision::python {

void bind_ops(nb::module_& module) {
  const auto without_gil = nb::call_guard<ReleaseGil>();
  module.def("im2patch", ops::im2patch, without_gil);
  module.def("patch2im", ops::patch2im, without_gil);
}

}  // namespace pyflame_vision::python
