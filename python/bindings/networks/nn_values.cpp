#include "casters.h"
#include "gil.h"
#include "pyflame_vision/nn/functional.h"
#include "pyflame_vision/nn/plan.h"

namespace pyflame_vision::python {
namespace {

void bind_nn_functions(nb::module_& module) {
  using Kind = nn::Activation::Kind;
  nb::enum_<Kind>(module, "Activation")
      .value("relu", Kind::relu)
      .value("relu6", Kind::relu6)
      .value("leaky_relu", Kind::leaky_relu)
      .value("sigmoid", Kind::sigmoid)
      .value("tanh", Kind::tanh)
      .value("silu", Kind::silu)
      .value("gelu", Kind::gelu)
      .value("gelu_tanh", Kind::gelu_tanh)
      .value("hardsigmoid", Kind::hardsigmoid)
      .value("hardswish", Kind::hardswish);
  nb::class_<nn::Sliding>(module, "Sliding").def(nb::init<Size, Size, Size, bool, bool>());

  module.def("activate", [](const nn::Value& x, Kind kind, float slope) {
    return nn::activate(x, {kind, slope});
  });
  module.def("conv2d", nn::conv2d);
  module.def("linear", nn::linear);
  module.def("batch_norm", nn::batch_norm);
  module.def("layer_norm", nn::layer_norm);
  module.def("max_pool2d", nn::max_pool2d);
  module.def("avg_pool2d", nn::avg_pool2d);
  module.def("adaptive_avg_pool2d", nn::adaptive_avg_pool2d);
  module.def("adaptive_max_pool2d", nn::adaptive_max_pool2d);
  module.def("mean", nn::mean);
  module.def("softmax", nn::softmax);
  module.def("matmul", nn::matmul);
  module.def("cat",
             [](const std::vector<nn::Value>& values, int axis) { return nn::cat(values, axis); });
  nb::class_<nn::Attended>(module, "Attended")
      .def_ro("output", &nn::Attended::output, nb::rv_policy::copy)
      .def_ro("weights", &nn::Attended::weights, nb::rv_policy::copy);
  module.def("scaled_dot_product_attention", nn::scaled_dot_product_attention);
  module.def("multi_head_attention", nn::multi_head_attention);
}

}  // namespace

void bind_nn_values(nb::module_& module) {
  using nn::Value;
  const auto without_gil = nb::call_guard<ReleaseGil>();
  nb::class_<Value>(module, "Value")
      .def_static("input", &Value::input)
      .def_static("constant", nb::overload_cast<const Tensor&>(&Value::constant))
      .def_static("number", nb::overload_cast<double>(&Value::constant))
      .def_prop_ro("shape", [](const Value& self) { return self.shape(); })
      .def(
          "tensor", [](const Value& self) { return self.tensor(); }, without_gil)
      .def("reshape", &Value::reshape)
      .def("flatten", &Value::flatten)
      .def("permute", &Value::permute)
      .def("transpose", &Value::transpose)
      .def("expand", &Value::expand)
      .def("narrow", &Value::narrow)
      .def("select", &Value::select)
      .def("unsqueeze", &Value::unsqueeze)
      .def("add", [](const Value& a, const Value& b) { return a + b; })
      .def("sub", [](const Value& a, const Value& b) { return a - b; })
      .def("mul", [](const Value& a, const Value& b) { return a * b; })
      .def("div", [](const Value& a, const Value& b) { return a / b; });
  bind_nn_functions(module);

  nb::class_<nn::Arenas>(module, "Arenas").def(nb::init<>());
  nb::class_<nn::Plan>(module, "Plan")
      .def(
          "run",
          [](const nn::Plan& self, const std::vector<Tensor>& inputs) { return self.run(inputs); },
          without_gil)
      .def("explain", &nn::Plan::explain)
      .def("flops", &nn::Plan::flops);
  module.def(
      "make_plan",
      [](const std::vector<Value>& inputs, const std::vector<Value>& outputs,
         const nn::Arenas& arenas) { return nn::Plan(inputs, outputs, arenas); },
      without_gil);
  module.def("measure_peak_flops", nn::measure_peak_flops, without_gil);
}

}  // namespace pyflame_vision::python
