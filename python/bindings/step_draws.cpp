#include "step_draws.h"

#include <map>

#include "pyflame_vision/transforms/containers.h"
#include "relayed_random.h"

namespace pyflame_vision::python {
namespace {

using namespace transforms;

std::map<std::string_view, DrawBinding>& draw_bindings() {
  static std::map<std::string_view, DrawBinding> bindings;
  return bindings;
}

/// The options, such as a user's interpolation, that stand around a single step.
const WithOptions* options_around(const Transform& step) {
  const auto* options = step.as<WithOptions>();
  return options != nullptr && options->transforms.size() == 1 ? options : nullptr;
}

nb::dict draw_params(const Transform& step, std::vector<Image> images, std::vector<Boxes> boxes,
                     std::vector<KeyPoints> points, nb::handle source, DrawLog* log) {
  const WithOptions* options = options_around(step);
  const Transform& inner = options != nullptr ? options->transforms.front() : step;
  nb::dict params;
  const auto found = draw_bindings().find(inner.name());
  if (found == draw_bindings().end()) return params;
  Sample sample{std::move(images), std::move(boxes), std::move(points)};
  DrawLog::Notes notes;
  with_lent_random(source, [&](Random& random) {
    params = found->second.draw(inner, sample, {random, inner.api(), &notes});
  });
  if (log != nullptr) log->write(std::move(notes));
  return params;
}

Transform with_params(const Transform& step, nb::handle params, nb::handle convert) {
  if (const WithOptions* options = options_around(step)) {
    WithOptions around = *options;
    around.transforms.front() = with_params(options->transforms.front(), params, convert);
    return {std::move(around), step.api()};
  }
  const auto found = draw_bindings().find(step.name());
  return found == draw_bindings().end() ? step : found->second.with(step, params, convert);
}

template <class Element, class Values>
nb::object as_tensor(const Values& values, DType dtype) {
  Tensor result = Tensor::empty({std::ssize(values)}, dtype);
  std::copy(values.begin(), values.end(), result.data<Element>());
  return nb::cast(std::move(result));
}

}  // namespace

nb::object draw_to_python(const std::vector<int64_t>& order) {
  return as_tensor<int64_t>(order, DType::int64);
}

nb::object draw_to_python(const std::vector<bool>& flags) {
  return as_tensor<bool>(flags, DType::boolean);
}

void refuse_draw(const char* op, const char* key, nb::handle given) {
  fail<TypeError>(op, "params['", key, "'] is ", nb::repr(given).c_str(),
                  ", which is not of the type that make_params gives");
}

void add_draw_binding(std::string_view step_name, DrawBinding binding) {
  draw_bindings()[step_name] = binding;
}

void bind_step_draws(nb::module_& module) {
  module.def("draw_params", draw_params, nb::arg("step"), nb::arg("images"), nb::arg("boxes"),
             nb::arg("points"), nb::arg("source"), nb::arg("log").none());
  module.def("with_params", with_params);
}

}  // namespace pyflame_vision::python
