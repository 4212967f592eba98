#pragma once

#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::utils {

/// Optical flow, float32 [2, H, W] or [N, 2, H, W], as uint8 RGB. The hue is a vector's direction,
/// and the saturation its length against the longest of all.
Tensor flow_to_image(const Tensor& flow);

}  // namespace pyflame_vision::utils
