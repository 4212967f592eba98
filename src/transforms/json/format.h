#pragma once

// What the writer and the reader agree on.

#include <bit>
#include <optional>
#include <tuple>
#include <type_traits>

#include "transforms/json/names.h"

namespace pyflame_vision::transforms::json {

inline constexpr std::string_view kFormat = "pyflame_vision.transform";
inline constexpr int kVersion = 1;
/// How deep steps may lie within steps.
inline constexpr int kDeepest = 64;

static_assert(std::endian::native == std::endian::little, "tensors are stored little-endian");

template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;
template <class T>
concept Two = std::is_same_v<T, OneOrTwo<decltype(T::first)>>;
template <class T>
concept Mapping = requires {
  typename T::mapped_type;
};
template <class T>
concept Record = requires {
  members_of(std::type_identity<T>());
};
template <class T>
concept NamedEnum = requires(T value) {
  stored_name(value);
};

template <Record T, class Visit>
void for_each_member(Visit&& visit) {
  std::apply([&](auto... members) { (visit(members), ...); }, members_of(std::type_identity<T>()));
}

/// Calls `visit(std::type_identity<T>())` for each step T until it returns true.
template <class Visit>
bool find_step(Visit&& visit) {
  return [&]<class... Steps>(std::type_identity<std::tuple<Steps...>>) {
    return (visit(std::type_identity<Steps>()) || ...);
  }(std::type_identity<AllSteps>());
}

}  // namespace pyflame_vision::transforms::json
