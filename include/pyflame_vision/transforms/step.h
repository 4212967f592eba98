#pragma once

// What a step is, and how one is applied.

#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "pyflame_vision/core/random.h"
#include "pyflame_vision/transforms/draw_log.h"
#include "pyflame_vision/transforms/sample.h"

namespace pyflame_vision::transforms {

/// Which of torchvision's two APIs to match, where they round or draw differently.
enum class Api : uint8_t { v1, v2 };

/// A symmetric interpolation kernel: its values at even steps from 0 to `radius`.
struct SampledKernel {
  double radius = 0;
  std::span<const double> values;
};

/// Choices that a container makes for all the steps inside it.
struct Options {
  bool pillow_exact = false;
  bool merge_resamples = false;
  bool pictures_as_tensors = false;
  SampledKernel kernel = {};
};

/// What a step is applied with.
struct Call {
  Random& random;
  Api api = Api::v2;
  /// Where the step names what it drew, if anyone listens.
  DrawLog::Notes* notes = nullptr;
  Options options = {};

  /// Adds to the values under `name`, which must be a literal.
  void append_note(const char* name, double value) const {
    if (notes != nullptr) notes->push_back({name, value});
  }
  /// Replaces them.
  template <class Values>
  void note_all(const char* name, const Values& values) const {
    if (notes == nullptr) return;
    std::erase_if(*notes, [&](const auto& old) { return std::string_view(old.name) == name; });
    for (const auto value : values) append_note(name, static_cast<double>(value));
  }
  template <class... Values>
  void note(const char* name, Values... values) const {
    note_all(name, std::initializer_list<double>{static_cast<double>(values)...});
  }
  /// Draws whether a step with probability `p` applies, and notes that.
  bool applies(double p) const {
    const bool applied = random.chance(p);
    note("applied", applied);
    return applied;
  }

  bool follows_pillow(const Image& image) const {
    return is_picture(image) && !options.pictures_as_tensors;
  }
  bool is_picture(const Image& image) const {
    return image.kind == Kind::picture || (image.kind == Kind::file && api == Api::v1);
  }
  /// Whether v1's arithmetic for tensors applies. v1 takes no NumPy arrays, so they get v2's.
  bool follows_v1_tensors(const Image& image) const {
    return api == Api::v1 &&
           (image.kind == Kind::tensor || (is_picture(image) && options.pictures_as_tensors));
  }
};

/// One argument of a step. A step lists them in `fields()`, and its Python binding follows.
template <class Owner, class Value>
struct Field {
  using Type = Value;
  const char* name;
  Value Owner::*member;
};

template <class Owner, class Value>
constexpr Field<Owner, Value> field(const char* name, Value Owner::*member) {
  return {name, member};
}

/// A random step is its draws, and the steps that they give:
/// - `Draws` lists its `fields()` under the keys of torchvision's `make_params`. A key that starts
///   with an underscore is left out there.
/// - `draw(sample, call)` gives them, or an empty optional to leave the sample as it is.
/// - `with(draws)` gives a step, or an optional, a list or a tuple of steps.
/// - `chance()`, if it has one, is the probability that any of this happens.
template <class T>
concept RandomStep = requires(const T& step, const typename T::Draws& draws) {
  step.with(draws);
};

/// The `Draws` of a step that only draws whether it applies. It needs no `draw`.
struct NoDraws {
  static constexpr auto fields() { return std::tuple{}; }
};

/// A step is a plain struct of arguments. It is random, or its `apply` adds nodes to the graphs of
/// a sample; it computes nothing. It may have `check()`, which refuses bad arguments.
template <class T>
concept Step = requires {
  T::kName;
  T::fields();
}
&&(RandomStep<T> ||
   requires(const T& step, Sample& sample, const Call& call) { step.apply(sample, call); });

/// Visits what is inside optionals, variants, lists and tuples, however they are nested.
template <class Value, class Visit>
void for_each_within(const Value& value, const Visit& visit) {
  const auto enter = [&](const auto& inner) { for_each_within(inner, visit); };
  if constexpr (requires { value.has_value(); }) {
    if (value) enter(*value);
  } else if constexpr (requires { value.valueless_by_exception(); }) {
    std::visit(enter, value);
  } else if constexpr (requires { value.begin(); }) {
    for (const auto& item : value) enter(item);
  } else if constexpr (requires { std::tuple_size<Value>::value; }) {
    std::apply([&](const auto&... items) { (enter(items), ...); }, value);
  } else {
    visit(value);
  }
}

/// Notes the numbers among the draws, each under its field's name.
template <class Draws>
void note_draws(const Draws& draws, const Call& call) {
  if (call.notes == nullptr) return;
  for_each_within(Draws::fields(), [&](const auto& one) {
    if (one.name[0] == '_') return;
    for_each_within(draws.*one.member, [&]<class Value>(const Value& value) {
      if constexpr (std::is_arithmetic_v<Value>)
        call.append_note(one.name, static_cast<double>(value));
    });
  });
}

/// What a random step draws once it is known to apply.
template <RandomStep T>
std::optional<typename T::Draws> draws_of(const T& step, Sample& sample, const Call& call) {
  if constexpr (std::is_same_v<typename T::Draws, NoDraws>) {
    return NoDraws{};
  } else {
    std::optional<typename T::Draws> draws = step.draw(sample, call);
    if constexpr (!std::is_same_v<decltype(step.draw(sample, call)), typename T::Draws>)
      call.note("applied", draws.has_value());
    if (draws) note_draws(*draws, call);
    return draws;
  }
}

/// Applies a step of either sort, or each of those that `with` gave.
template <class Steps>
void apply_step(const Steps& steps, Sample& sample, const Call& call) {
  for_each_within(steps, [&]<class T>(const T& step) {
    if constexpr (RandomStep<T>) {
      if constexpr (requires { step.chance(); }) {
        if (!call.applies(step.chance())) return;
      }
      if (const auto draws = draws_of(step, sample, call))
        apply_step(step.with(*draws), sample, call);
    } else {
      step.apply(sample, call);
    }
  });
}

}  // namespace pyflame_vision::transforms
