#pragma once

#include "pyflame_vision/core/error.h"
#include "transform_casters.h"

namespace pyflame_vision::python {

template <class Value>
auto argument_for(const char* name) {
  constexpr bool kIsOptional = requires(Value value) { value.has_value(); };
  if constexpr (kIsOptional)
    return nb::arg(name).none();
  else
    return nb::arg(name);
}

template <class T>
const T& step_in(const transforms::Transform& transform) {
  const T* step = transform.as<T>();
  PYFLAME_VISION_ASSERT(step != nullptr);
  return *step;
}

// Defines `Name(api, field...)`, which gives a checked Transform.
template <class T, class... Fields>
void bind_step(nb::module_& module, Fields... fields) {
  module.def(
      T::kName,
      [=](transforms::Api api, typename Fields::Type... values) {
        T step{};
        ((step.*fields.member = std::move(values)), ...);
        return transforms::Transform(std::move(step), api);
      },
      nb::arg("api"), argument_for<typename Fields::Type>(fields.name)...);
}

/// Binds a list of steps: `bind_steps(module, std::type_identity<List>())`.
template <class... Steps>
void bind_steps([[maybe_unused]] nb::module_& module,
                std::type_identity<std::tuple<Steps...>> /*list*/) {
  (std::apply([&](auto... fields) { bind_step<Steps>(module, fields...); }, Steps::fields()), ...);
}

}  // namespace pyflame_vision::python
