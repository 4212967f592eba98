#pragma once

#include <array>

#include "pyflame_vision/transforms/arguments.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// A Gaussian blur with reflected edges. Pairs are (x, y).
struct Blur {
  OneOrTwo<int> kernel_size;
  OneOrTwo<double> sigma;

  static constexpr const char* kName = "Blur";
  static constexpr auto fields() {
    return std::tuple{field("kernel_size", &Blur::kernel_size), field("sigma", &Blur::sigma)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
  void apply_to(Image& image) const;
};

/// The same, with sigma drawn from (min, max).
struct GaussianBlur {
  OneOrTwo<int> kernel_size;
  OneOrTwo<double> sigma = {0.1, 2.0};

  static constexpr const char* kName = "GaussianBlur";
  static constexpr auto fields() {
    return std::tuple{field("kernel_size", &GaussianBlur::kernel_size),
                      field("sigma", &GaussianBlur::sigma)};
  }
  void check() const;

  struct Draws {
    std::array<double, 2> sigma = {};

    static constexpr auto fields() { return std::tuple{field("sigma", &Draws::sigma)}; }
  };
  Draws draw(Sample& sample, const Call& call) const;
  Blur with(const Draws& draws) const;
};

}  // namespace pyflame_vision::transforms
