#pragma once

#include <array>
#include <vector>

#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::utils {

/// Blends a colour, in 8-bit levels, into a [3, H, W] uint8 or float image under each of the
/// [N, H, W] boolean masks. Where masks overlap, the colour is black.
Tensor overlay_masks(const Tensor& image, const Tensor& masks,
                     const std::vector<std::array<double, 3>>& colours, double alpha);

}  // namespace pyflame_vision::utils
