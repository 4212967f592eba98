#pragma once

#include <array>
#include <optional>
#include <vector>

#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::utils {

struct GridOptions {
  int images_per_row = 8;
  int padding = 2;
  /// Maps `value_range` to [0, 1]. Without one, the range is that of the values.
  bool normalize = false;
  std::optional<std::array<double, 2>> value_range = {};
  /// Whether each image has its own range.
  bool scale_each = false;
  double pad_value = 0;
};

/// Tiles [C, H, W] images of one shape. One channel becomes three; a lone image gets no padding.
Tensor make_grid(const std::vector<Tensor>& images, const GridOptions& options = {});

/// A [C, H, W] view in which a single channel appears three times.
Tensor with_colour_channels(const Tensor& image);

/// [C, H, W] floats in [0, 1] as the nearest 8-bit levels, [H, W, C]. uint8 keeps its values.
Tensor to_levels(const Tensor& image);

}  // namespace pyflame_vision::utils
