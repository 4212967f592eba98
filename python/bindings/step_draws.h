#pragma once

// A random step's `draw` and `with`, for Python: its `Draws` cross the border as a dict.

#include <nanobind/stl/variant.h>

#include "pyflame_vision/core/error.h"
#include "transform_casters.h"

namespace pyflame_vision::python {

struct DrawBinding {
  nb::dict (*draw)(const transforms::Transform&, transforms::Sample&, const transforms::Call&);
  transforms::Transform (*with)(const transforms::Transform&, nb::handle params,
                                nb::handle convert);
};

void add_draw_binding(std::string_view step_name, DrawBinding binding);
void bind_step_draws(nb::module_& module);

/// Orders and flags are tensors, as in torchvision.
nb::object draw_to_python(const std::vector<int64_t>& order);
nb::object draw_to_python(const std::vector<bool>& flags);

template <class Value>
nb::object draw_to_python(const Value& value) {
  if constexpr (requires { value.has_value(); })
    return value ? draw_to_python(*value) : nb::none();
  else
    return nb::cast(value, nb::rv_policy::copy);
}

[[noreturn]] void refuse_draw(const char* op, const char* key, nb::handle given);

/// `convert(value, as_tensor)` brings a user's arrays and numbers to what the casters take.
template <class Value>
void draw_from_python(const char* op, const char* key, nb::handle params, nb::handle convert,
                      Value& value) {
  if (key[0] == '_') return;
  constexpr bool kIsTensor = std::is_same_v<Value, std::optional<Tensor>>;
  const nb::object given = params[key];
  if (!kIsTensor && nb::try_cast(given, value, /*convert=*/false)) return;
  if (!nb::try_cast(convert(given, kIsTensor), value)) refuse_draw(op, key, given);
}

/// A random step whose draws are given.
template <class T>
struct WithDraws {
  T step;
  typename T::Draws draws;

  static constexpr const char* kName = T::kName;
  static constexpr auto fields() { return std::tuple{}; }
  void check() const {
    transforms::for_each_within(step.with(draws), [](const auto& one) {
      if constexpr (requires { one.check(); }) one.check();
    });
  }
  void apply(transforms::Sample& sample, const transforms::Call& call) const {
    transforms::apply_step(step.with(draws), sample, call);
  }
};

template <class T>
const T& step_in(const transforms::Transform& transform) {
  const T* step = transform.as<T>();
  PYFLAME_VISION_ASSERT(step != nullptr);
  return *step;
}

template <class T>
nb::dict draw_as_dict(const transforms::Transform& transform, transforms::Sample& sample,
                      const transforms::Call& call) {
  const T& step = step_in<T>(transform);
  if constexpr (requires { step.chance(); }) call.note("applied", true);
  nb::dict params;
  if (const auto draws = transforms::draws_of(step, sample, call)) {
    transforms::for_each_within(T::Draws::fields(), [&](const auto& one) {
      params[one.name] = draw_to_python((*draws).*one.member);
    });
  }
  return params;
}

template <class T>
transforms::Transform with_dict(const transforms::Transform& transform, nb::handle params,
                                nb::handle convert) {
  WithDraws<T> fixed{step_in<T>(transform), {}};
  constexpr bool kMayDrawNothing =
      requires(transforms::Sample & sample, const transforms::Call& call) {
    std::declval<const T&>().draw(sample, call).has_value();
  };
  if (kMayDrawNothing && nb::len(params) == 0) return {transforms::Compose{}, transform.api()};
  transforms::for_each_within(T::Draws::fields(), [&](const auto& one) {
    draw_from_python(T::kName, one.name, params, convert, fixed.draws.*one.member);
  });
  return {std::move(fixed), transform.api()};
}

}  // namespace pyflame_vision::python
