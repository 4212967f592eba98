#pragma once

#include "pyflame_vision/core/tensor.h"
#include "pyflame_vision/graph/grid_rule.h"

namespace pyflame_vision::ops {

/// Samples floating-point [N, C, H, W] at the (x, y) of a [N, H', W', 2] grid, on which the image
/// spans -1 to 1.
struct GridSample {
  using Mode = graph::Warp::Sampling;
  using Padding = graph::GridRule::Padding;

  Mode mode = Mode::bilinear;
  Padding padding = Padding::zeros;
  /// Whether -1 and 1 are the centres of the outer pixels, rather than their outer edges.
  bool align_corners = false;

  graph::GridRule rule() const { return {mode, padding, align_corners}; }
  Dims get_output_shape(const Dims& input, const Dims& grid) const;
  Tensor operator()(const Tensor& input, const Tensor& grid) const;
};

/// The [N, H, W, 2] grid that [N, 2, 3] matrices make of an output of `size`: [N, C, H, W].
Tensor affine_grid(const Tensor& theta, const Dims& size, bool align_corners = false);

}  // namespace pyflame_vision::ops
