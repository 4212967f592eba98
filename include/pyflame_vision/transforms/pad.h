#pragma once

#include <array>

#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

enum class PaddingMode : uint8_t { constant, edge, reflect, symmetric };

/// Pixels added on each side. A negative number crops.
struct Padding {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  Padding() = default;
  Padding(int all) : Padding(all, all) {}
  Padding(int left_and_right, int top_and_bottom)
      : Padding(left_and_right, top_and_bottom, left_and_right, top_and_bottom) {}
  Padding(int on_left, int on_top, int on_right, int on_bottom)
      : left(on_left), top(on_top), right(on_right), bottom(on_bottom) {}

  static Padding of(const std::array<int, 4>& sides) {
    return {sides[0], sides[1], sides[2], sides[3]};
  }
  std::array<int, 4> sides() const { return {left, top, right, bottom}; }
  Padding operator+(const Padding& more) const {
    return {left + more.left, top + more.top, right + more.right, bottom + more.bottom};
  }
  bool operator==(const Padding&) const = default;
};

struct Pad {
  Padding padding;
  Fill fill = {};
  PaddingMode padding_mode = PaddingMode::constant;

  static constexpr const char* kName = "Pad";
  static constexpr auto fields() {
    return std::tuple{field("padding", &Pad::padding), field("fill", &Pad::fill),
                      field("padding_mode", &Pad::padding_mode)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
  void apply_to(Image& image) const;
};

}  // namespace pyflame_vision::transforms
