#include "pyflame_vision/data/branches.h"

#include "casters.h"
#include "errors.h"
#include "gil.h"

namespace pyflame_vision::python {

void bind_branches(nb::module_& module) {
  using data::Branch;
  nb::class_<Branch>(module, "Branch")
      .def(nb::init<std::vector<transforms::Transform>, std::optional<Tensor>,
                    std::vector<Branch>>(),
           nb::arg("steps"), nb::arg("out").none(), nb::arg("branches"));
  module.def("follow_branches",
             [](const std::vector<Image>& images, const std::vector<Branch>& branches) {
               std::vector<std::exception_ptr> errors;
               {
                 const ReleaseGil released;
                 errors = data::follow_branches(images, branches);
               }
               std::map<size_t, nb::object> by_place;
               for (size_t i = 0; i < errors.size(); ++i)
                 if (errors[i]) by_place[i] = to_python(errors[i]);
               return by_place;
             });
}

}  // namespace pyflame_vision::python
