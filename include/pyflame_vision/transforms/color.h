#pragma once

#include <array>
#include <optional>

#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// What `Adjust` changes. For all but hue, a factor of 1 changes nothing.
enum class Quality : uint8_t { brightness, contrast, saturation, hue, sharpness };

struct Adjust {
  Quality quality;
  /// For hue, the shift in turns, from -0.5 to 0.5.
  double factor;

  static constexpr const char* kName = "Adjust";
  static constexpr auto fields() {
    return std::tuple{field("quality", &Adjust::quality), field("factor", &Adjust::factor)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

using Bounds = std::array<double, 2>;

/// Brightness, contrast, saturation and hue, each by a random factor and in a random order.
struct ColorJitter {
  std::optional<Bounds> brightness = {};
  std::optional<Bounds> contrast = {};
  std::optional<Bounds> saturation = {};
  std::optional<Bounds> hue = {};

  struct Draws {
    std::vector<int64_t> order;
    std::array<std::optional<double>, 4> factors;
  };

  static constexpr const char* kName = "ColorJitter";
  static constexpr auto fields() {
    using Self = ColorJitter;
    return std::tuple{field("brightness", &Self::brightness), field("contrast", &Self::contrast),
                      field("saturation", &Self::saturation), field("hue", &Self::hue)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
  Draws draw(Random& random) const;
};

/// SSD's colour augmentation: each change, and a shuffle of the channels, with probability `p`.
struct RandomPhotometricDistort {
  Bounds brightness = {0.875, 1.125};
  Bounds contrast = {0.5, 1.5};
  Bounds saturation = {0.5, 1.5};
  Bounds hue = {-0.05, 0.05};
  double p = 0.5;

  struct Draws {
    std::array<std::optional<double>, 4> factors;
    bool contrast_first;
    std::optional<std::vector<int64_t>> channels;
  };

  static constexpr const char* kName = "RandomPhotometricDistort";
  static constexpr auto fields() {
    using Self = RandomPhotometricDistort;
    return std::tuple{field("brightness", &Self::brightness), field("contrast", &Self::contrast),
                      field("saturation", &Self::saturation), field("hue", &Self::hue),
                      field("p", &Self::p)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
  Draws draw(int channels, Random& random) const;
};

}  // namespace pyflame_vision::transforms
