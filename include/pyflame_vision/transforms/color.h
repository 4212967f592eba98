#pragma once

#include <array>
#include <optional>

#include "pyflame_vision/transforms/channels.h"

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

  static constexpr const char* kName = "ColorJitter";
  static constexpr auto fields() {
    using Self = ColorJitter;
    return std::tuple{field("brightness", &Self::brightness), field("contrast", &Self::contrast),
                      field("saturation", &Self::saturation), field("hue", &Self::hue)};
  }
  void check() const;

  struct Draws {
    /// The order of the four.
    std::vector<int64_t> fn_idx;
    std::optional<double> brightness_factor = {};
    std::optional<double> contrast_factor = {};
    std::optional<double> saturation_factor = {};
    std::optional<double> hue_factor = {};

    static constexpr auto fields() {
      return std::tuple{field("fn_idx", &Draws::fn_idx),
                        field("brightness_factor", &Draws::brightness_factor),
                        field("contrast_factor", &Draws::contrast_factor),
                        field("saturation_factor", &Draws::saturation_factor),
                        field("hue_factor", &Draws::hue_factor)};
    }
  };
  Draws draw(Sample& sample, const Call& call) const;
  std::vector<Adjust> with(const Draws& draws) const;
};

/// SSD's colour augmentation: each change, and a shuffle of the channels, with probability `p`.
struct RandomPhotometricDistort {
  Bounds brightness = {0.875, 1.125};
  Bounds contrast = {0.5, 1.5};
  Bounds saturation = {0.5, 1.5};
  Bounds hue = {-0.05, 0.05};
  double p = 0.5;

  static constexpr const char* kName = "RandomPhotometricDistort";
  static constexpr auto fields() {
    using Self = RandomPhotometricDistort;
    return std::tuple{field("brightness", &Self::brightness), field("contrast", &Self::contrast),
                      field("saturation", &Self::saturation), field("hue", &Self::hue),
                      field("p", &Self::p)};
  }
  void check() const;

  struct Draws {
    std::optional<double> brightness_factor = {};
    std::optional<double> contrast_factor = {};
    std::optional<double> saturation_factor = {};
    std::optional<double> hue_factor = {};
    bool contrast_before = false;
    std::optional<std::vector<int64_t>> channel_permutation = {};

    static constexpr auto fields() {
      return std::tuple{field("brightness_factor", &Draws::brightness_factor),
                        field("contrast_factor", &Draws::contrast_factor),
                        field("saturation_factor", &Draws::saturation_factor),
                        field("hue_factor", &Draws::hue_factor),
                        field("contrast_before", &Draws::contrast_before),
                        field("channel_permutation", &Draws::channel_permutation)};
    }
  };
  Draws draw(Sample& sample, const Call& call) const;
  std::pair<std::vector<Adjust>, std::optional<PermuteChannels>> with(const Draws& draws) const;
};

}  // namespace pyflame_vision::transforms
