#pragma once

#include <array>
#include <tuple>
#include <vector>

#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// Combines each value with a constant: one for all channels, or one for each. Integer images
/// become float32 first, so nothing wraps.
template <graph::Arithmetic::Operator kOperator>
struct WithConstant {
  std::vector<double> values;

  static constexpr const char* kName =
      std::array{"Add", "Sub", "Mul", "Div"}[static_cast<int>(kOperator)];
  static constexpr auto fields() { return std::tuple{field("values", &WithConstant::values)}; }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

using Add = WithConstant<graph::Arithmetic::Operator::add>;
using Sub = WithConstant<graph::Arithmetic::Operator::subtract>;
using Mul = WithConstant<graph::Arithmetic::Operator::multiply>;
using Div = WithConstant<graph::Arithmetic::Operator::divide>;

/// Changes the dtype and keeps the values' scale.
struct CastTo {
  DType dtype = DType::float32;
  /// Round to nearest and clamp to an integer dtype's range, instead of truncating and wrapping.
  bool saturate = false;

  static constexpr const char* kName = "CastTo";
  static constexpr auto fields() {
    return std::tuple{field("dtype", &CastTo::dtype), field("saturate", &CastTo::saturate)};
  }
  void apply(Sample& sample, const Call& call) const;
};

/// Any image as a [..., C, H, W] tensor with the same values.
struct ToPlanar {
  static constexpr const char* kName = "ToPlanar";
  static constexpr auto fields() { return std::tuple{}; }
  void apply(Sample& sample, const Call& call) const;
};

/// Images as [..., patches, C * P * P], as `ops::im2patch` gives them. It only changes where rows
/// are stored. A later step gets the computed patches, as if they had been passed in.
struct Patchify {
  int patch_size = 0;

  static constexpr const char* kName = "Patchify";
  static constexpr auto fields() { return std::tuple{field("patch_size", &Patchify::patch_size)}; }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

/// The steps that `pipe` and `ops` add to torchvision's.
using PipeSteps = std::tuple<Add, CastTo, Div, Mul, Patchify, Sub, ToPlanar>;

}  // namespace pyflame_vision::transforms
