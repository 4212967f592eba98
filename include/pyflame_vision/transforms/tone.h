#pragma once

// Curves of each channel's levels. On uint8, neighbouring ones fold into one table.

#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// gain * x ^ gamma, on values from 0 to 1.
struct AdjustGamma {
  double gamma;
  double gain = 1;

  static constexpr const char* kName = "AdjustGamma";
  static constexpr auto fields() {
    return std::tuple{field("gamma", &AdjustGamma::gamma), field("gain", &AdjustGamma::gain)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

struct Invert {
  static constexpr const char* kName = "Invert";
  static constexpr auto fields() { return std::tuple{}; }
  void apply(Sample& sample, const Call& call) const;
};

/// Inverts the values from `threshold` up.
struct Solarize {
  double threshold;

  static constexpr const char* kName = "Solarize";
  static constexpr auto fields() { return std::tuple{field("threshold", &Solarize::threshold)}; }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

/// Keeps the highest `bits` bits.
struct Posterize {
  int bits;

  static constexpr const char* kName = "Posterize";
  static constexpr auto fields() { return std::tuple{field("bits", &Posterize::bits)}; }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

/// Stretches each channel's range to the dtype's.
struct Autocontrast {
  static constexpr const char* kName = "Autocontrast";
  static constexpr auto fields() { return std::tuple{}; }
  void apply(Sample& sample, const Call& call) const;
};

/// Flattens each channel's histogram of 256 levels.
struct Equalize {
  static constexpr const char* kName = "Equalize";
  static constexpr auto fields() { return std::tuple{}; }
  void apply(Sample& sample, const Call& call) const;
};

/// A curve of your own for uint8 images: 256 levels for all channels, or 256 for each in turn.
struct ToneCurve {
  std::vector<int> levels;

  static constexpr const char* kName = "ToneCurve";
  static constexpr auto fields() { return std::tuple{field("levels", &ToneCurve::levels)}; }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

}  // namespace pyflame_vision::transforms
