#pragma once

#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// All of the steps, with probability `p`.
struct RandomApply {
  std::vector<Transform> transforms;
  double p = 0.5;

  static constexpr const char* kName = "RandomApply";
  static constexpr auto fields() {
    return std::tuple{field("transforms", &RandomApply::transforms), field("p", &RandomApply::p)};
  }
  void check() const;

  using Draws = NoDraws;
  double chance() const { return p; }
  std::span<const Transform> with(Draws /*draws*/) const { return transforms; }
};

/// One of the steps, with a probability in proportion to its weight in `p`.
struct RandomChoice {
  std::vector<Transform> transforms;
  /// Equal by default.
  std::vector<double> p = std::vector<double>(transforms.size(), 1.0 / transforms.size());

  static constexpr const char* kName = "RandomChoice";
  static constexpr auto fields() {
    return std::tuple{field("transforms", &RandomChoice::transforms), field("p", &RandomChoice::p)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

struct RandomOrder {
  std::vector<Transform> transforms;

  static constexpr const char* kName = "RandomOrder";
  static constexpr auto fields() {
    return std::tuple{field("transforms", &RandomOrder::transforms)};
  }
  void apply(Sample& sample, const Call& call) const;
};

/// Steps in order, under choices that change their pixels.
struct WithOptions {
  std::vector<Transform> transforms;
  /// Resizes uint8 with Pillow's own arithmetic and order, whatever the kind of image.
  bool pillow_exact = false;
  /// Joins neighbouring resizes into one, and neighbouring affine warps into one.
  bool merge_resamples = false;
  /// If given, what every interpolating resize uses in place of its mode.
  double kernel_radius = 0;
  std::vector<double> kernel = {};

  static constexpr const char* kName = "WithOptions";
  static constexpr auto fields() {
    using Self = WithOptions;
    return std::tuple{field("transforms", &Self::transforms),
                      field("pillow_exact", &Self::pillow_exact),
                      field("merge_resamples", &Self::merge_resamples),
                      field("kernel_radius", &Self::kernel_radius), field("kernel", &Self::kernel)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

}  // namespace pyflame_vision::transforms
