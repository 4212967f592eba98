#include "pyflame_vision/transforms/pipe.h"
#include "bind_step.h"
#include "borrowed_random.h"
#include "gil.h"
#include "pyflame_vision/runtime/evaluate.h"
#include "pyflame_vision/transforms/pipe_steps.h"

namespace pyflame_vision::python {

void bind_pipe(nb::module_& module) {
  using namespace transforms;
  bind_steps(module, std::type_identity<PipeSteps>());

  const auto without_gil = nb::call_guard<ReleaseGil>();
  nb::class_<Pipe>(module, "Pipe")
      .def(nb::init<const Image&>())
      .def(nb::init<std::vector<Image>>())
      .def("crop", nb::overload_cast<Rect>(&Pipe::crop, nb::const_))
      .def("crop_each", nb::overload_cast<const std::vector<Rect>&>(&Pipe::crop, nb::const_))
      .def("resize", &Pipe::resize)
      .def("border", nb::overload_cast<Padding, PaddingMode, Fill>(&Pipe::border, nb::const_))
      .def("border_for_crops", nb::overload_cast<PaddingMode, Fill>(&Pipe::border, nb::const_))
      .def("cvt_color", &Pipe::cvt_color)
      .def("normalize", &Pipe::normalize)
      .def("add", &Pipe::add)
      .def("sub", &Pipe::sub)
      .def("mul", &Pipe::mul)
      .def("div", &Pipe::div)
      .def("cast", &Pipe::cast)
      .def("saturate_cast", &Pipe::saturate_cast)
      .def("to_planar", &Pipe::to_planar)
      .def("apply",
           [](const Pipe& self, const Transform& step, nb::handle source) {
             return drawn_from(source, [&](Random& random) { return self.apply(step, random); });
           })
      .def_prop_ro("shape", &Pipe::shape)
      .def_prop_ro("dtype", &Pipe::dtype)
      .def_prop_ro("first", [](const Pipe& self) { return self.images().front(); })
      .def("run", nb::overload_cast<>(&Pipe::run, nb::const_), without_gil)
      .def("run_into", nb::overload_cast<const Tensor&>(&Pipe::run, nb::const_), without_gil)
      .def(
          "cuda_source", [](const Pipe& self) { return cuda_source(self.images()); }, without_gil)
      .def("source", [](const Pipe& self) { return decode_path(self.source()); });
}

}  // namespace pyflame_vision::python
