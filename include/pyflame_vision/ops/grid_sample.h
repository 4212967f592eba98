#pragma once

#include "pyflame_vision/core/tensor.h"
#include "pyflame_vision/graph/warp.h"

namespace pyflame_vision::ops {

/// Samples floating-point [N, C, H, W] at the (x, y) of a [N, H', W', 2] grid, on which the image
/// spans -1 to 1.
struct GridSample {
  using Mode = graph::Warp::Sampling;
  enum class Padding : uint8_t { zeros, border, reflection };

  Mode mode = Mode::bilinear;
  Padding padding = Padding::zeros;
  /// Whether -1 and 1 are the centres of the outer pixels, rather than their outer edges.
  bool align_corners = false;

  Dims get_output_shape(const Dims& input, const Dims& grid) const;
  Tensor operator()(const Tensor& input, const Tensor& grid) const;
};

/// The [N, H, W, 2] grid that [N, 2, 3] matrices make of an output of `size`: [N, C, H, W].
Tensor affine_grid(const Tensor& theta, const Dims& size, bool align_corners = false);

}  // namespace pyflame_vision::ops
