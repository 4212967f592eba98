#pragma once

#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

struct HorizontalFlip {
  static constexpr const char* kName = "HorizontalFlip";
  static constexpr auto fields() { return std::tuple{}; }
  void apply(Sample& sample, const Call& call) const;
};

struct VerticalFlip {
  static constexpr const char* kName = "VerticalFlip";
  static constexpr auto fields() { return std::tuple{}; }
  void apply(Sample& sample, const Call& call) const;
};

struct RandomHorizontalFlip {
  double p = 0.5;

  static constexpr const char* kName = "RandomHorizontalFlip";
  static constexpr auto fields() { return std::tuple{field("p", &RandomHorizontalFlip::p)}; }
  void check() const;

  using Draws = NoDraws;
  double chance() const { return p; }
  HorizontalFlip with(Draws /*draws*/) const { return {}; }
};

struct RandomVerticalFlip {
  double p = 0.5;

  static constexpr const char* kName = "RandomVerticalFlip";
  static constexpr auto fields() { return std::tuple{field("p", &RandomVerticalFlip::p)}; }
  void check() const;

  using Draws = NoDraws;
  double chance() const { return p; }
  VerticalFlip with(Draws /*draws*/) const { return {}; }
};

}  // namespace pyflame_vision::transforms
