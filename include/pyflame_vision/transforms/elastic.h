#pragma once

#include "pyflame_vision/transforms/arguments.h"
#include "pyflame_vision/transforms/sampling.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

struct Elastic {
  /// [1, H, W, 2]: each pixel's (x, y) offset to its source, where 2 is the whole width or height.
  std::optional<Tensor> displacement;
  InterpolationMode interpolation = InterpolationMode::bilinear;
  WarpFill fill = {};
  /// Nothing will edit the displacement, so a lazy result needs no copy of it.
  bool owns_displacement = false;

  static constexpr const char* kName = "Elastic";
  static constexpr auto fields() {
    return std::tuple{field("displacement", &Elastic::displacement),
                      field("interpolation", &Elastic::interpolation),
                      field("fill", &Elastic::fill)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

/// Displaces pixels by smoothed noise (Simard et al., 2003). Pairs are (x, y).
struct ElasticTransform {
  OneOrTwo<double> alpha = {50, 50};
  OneOrTwo<double> sigma = {5, 5};
  InterpolationMode interpolation = InterpolationMode::bilinear;
  WarpFill fill = Fill{};

  static constexpr const char* kName = "ElasticTransform";
  static constexpr auto fields() {
    using Self = ElasticTransform;
    return std::tuple{field("alpha", &Self::alpha), field("sigma", &Self::sigma),
                      field("interpolation", &Self::interpolation), field("fill", &Self::fill)};
  }
  void check() const;

  struct Draws {
    std::optional<Tensor> displacement;

    static constexpr auto fields() {
      return std::tuple{field("displacement", &Draws::displacement)};
    }
  };
  Draws draw(Sample& sample, const Call& call) const;
  Elastic with(const Draws& draws) const;
};

}  // namespace pyflame_vision::transforms
