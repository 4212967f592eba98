#pragma once

// Arguments for which one number means what it does in Python.

#include <array>
#include <vector>

namespace pyflame_vision::transforms {

/// Two values, or one that stands for both.
template <class T>
struct OneOrTwo {
  T first = {};
  T second = first;

  T operator[](int index) const { return index == 0 ? first : second; }
  std::array<T, 2> both() const { return {first, second}; }
  bool operator==(const OneOrTwo&) const = default;
};

/// A list of lengths in pixels. A list of one needs no braces.
struct Lengths : std::vector<int> {
  Lengths() = default;
  Lengths(int length) : vector{length} {}
  Lengths(std::initializer_list<int> lengths) : vector(lengths) {}
  Lengths(std::vector<int> lengths) : vector(std::move(lengths)) {}
};

}  // namespace pyflame_vision::transforms
