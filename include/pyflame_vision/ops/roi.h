#pragma once

// Pooling regions of floating-point [N, C, H, W] features into [K, C, height, width]. Regions are
// [K, 5]: (batch index, x1, y1, x2, y2), in coordinates that `spatial_scale` brings to the
// features'.

#include <span>

#include "pyflame_vision/core/geometry.h"
#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::ops {

struct ROI {
  int64_t batch_index = 0;
  double x1 = 0;
  double y1 = 0;
  double x2 = 0;
  double y2 = 0;
};

Tensor rois_from(std::span<const ROI> rois);
/// From the [L, 4] boxes of each image in turn.
Tensor rois_from(std::span<const Tensor> boxes_by_image);

/// The mean of bilinear samples in each bin.
struct ROIAlign {
  Size output_size;
  double spatial_scale = 1;
  /// Samples along each side of a bin. If it is not positive, about one for each pixel.
  int sampling_ratio = -1;
  /// Whether a pixel's centre is at +0.5, as it should be. False is the older rule.
  bool aligned = false;

  Dims get_output_shape(const Dims& input, const Dims& rois) const;
  Tensor operator()(const Tensor& input, const Tensor& rois) const;
};

/// The largest value in each bin.
struct ROIPool {
  Size output_size;
  double spatial_scale = 1;

  Dims get_output_shape(const Dims& input, const Dims& rois) const;
  Tensor operator()(const Tensor& input, const Tensor& rois) const;
};

}  // namespace pyflame_vision::ops
