#pragma once

#include <array>
#include <optional>

#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

struct Erase {
  Rect rect;
  /// Broadcast to [C, height, width].
  std::optional<Tensor> value;

  static constexpr const char* kName = "Erase";
  static constexpr auto fields() {
    return std::tuple{field("rect", &Erase::rect), field("value", &Erase::value)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

/// Zhong et al. (2020).
struct RandomErasing {
  double p = 0.5;
  std::array<double, 2> scale = {0.02, 0.33};
  std::array<double, 2> ratio = {0.3, 3.3};
  /// One value, one per channel, or none for standard normal noise.
  std::vector<double> value = {0};

  static constexpr const char* kName = "RandomErasing";
  static constexpr auto fields() {
    using Self = RandomErasing;
    return std::tuple{field("p", &Self::p), field("scale", &Self::scale),
                      field("ratio", &Self::ratio), field("value", &Self::value)};
  }
  void check() const;

  struct Draws {
    int i = 0;
    int j = 0;
    int h = 0;
    int w = 0;
    std::optional<Tensor> v = {};

    static constexpr auto fields() {
      return std::tuple{field("i", &Draws::i), field("j", &Draws::j), field("h", &Draws::h),
                        field("w", &Draws::w), field("v", &Draws::v)};
    }
  };
  double chance() const { return p; }
  std::optional<Draws> draw(Sample& sample, const Call& call) const;
  Erase with(const Draws& draws) const;
};

/// Adds normal noise, on a scale where white is 1.
struct GaussianNoise {
  double mean = 0;
  double sigma = 0.1;
  bool clip = true;

  static constexpr const char* kName = "GaussianNoise";
  static constexpr auto fields() {
    return std::tuple{field("mean", &GaussianNoise::mean), field("sigma", &GaussianNoise::sigma),
                      field("clip", &GaussianNoise::clip)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

}  // namespace pyflame_vision::transforms
