#pragma once

#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// (x - mean) / std, with one value for all channels or one for each.
struct Normalize {
  std::vector<double> mean;
  std::vector<double> std;

  static constexpr const char* kName = "Normalize";
  static constexpr auto fields() {
    return std::tuple{field("mean", &Normalize::mean), field("std", &Normalize::std)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

/// The same with a mean and a std that vary over the image. Each is broadcast to [C, H, W].
struct NormalizeByPixel {
  std::optional<Tensor> mean;
  std::optional<Tensor> std;

  static constexpr const char* kName = "NormalizeByPixel";
  static constexpr auto fields() {
    return std::tuple{field("mean", &NormalizeByPixel::mean), field("std", &NormalizeByPixel::std)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

}  // namespace pyflame_vision::transforms
