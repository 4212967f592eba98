#pragma once

#include "step_draws.h"

namespace pyflame_vision::python {

template <class Value>
auto argument_for(const char* name) {
  constexpr bool kIsOptional = requires(Value value) { value.has_value(); };
  if constexpr (kIsOptional)
    return nb::arg(name).none();
  else
    return nb::arg(name);
}

// Defines `Name(api, field...)`, which gives a checked Transform, and binds a random step's draws.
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
  if constexpr (transforms::RandomStep<T>)
    add_draw_binding(T::kName, {draw_as_dict<T>, with_dict<T>});
}

/// Binds a list of steps: `bind_steps(module, std::type_identity<List>())`.
template <class... Steps>
void bind_steps([[maybe_unused]] nb::module_& module,
                std::type_identity<std::tuple<Steps...>> /*list*/) {
  (std::apply([&](auto... fields) { bind_step<Steps>(module, fields...); }, Steps::fields()), ...);
}

}  // namespace pyflame_vision::python
