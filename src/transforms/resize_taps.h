#pragma once

#include <memory>

#include "pyflame_vision/core/image_tensor.h"
#include "pyflame_vision/graph/filter.h"

namespace pyflame_vision::transforms {

/// One axis of a resize, by any mode but the nearest ones.
struct AxisResize {
  int input;
  int output;
  InterpolationMode mode;
  bool antialias;
};

/// Weights for uint8 pixels, as torchvision's v2 rounds them. Cached.
std::shared_ptr<const graph::TapTable> fixed_resize_taps(const AxisResize& axis);
/// Weights for float32 pixels, computed in float32 as torch does. Cached.
std::shared_ptr<const graph::TapTable> float_resize_taps(const AxisResize& axis);

}  // namespace pyflame_vision::transforms
